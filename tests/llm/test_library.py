import errno
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import gguf
import huggingface_hub
import numpy as np
import pytest
from huggingface_hub.errors import LocalEntryNotFoundError

from local_agents.errors import BadInputError, LocalAgentsError
from local_agents.llm.model_files.download import pull
from local_agents.llm.model_files.library import ModelLibrary


def write_gguf(path, fill=1.0, template="{{ messages }}", parts=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list(["a", "b"])
    writer.add_token_types([1, 1])
    writer.add_uint16("split.count", parts)
    if template:
        writer.add_chat_template(template)
    writer.add_tensor("first", np.full((2, 8), fill, dtype=np.float32))
    writer.add_tensor("last", np.full((2, 16), fill, dtype=np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def files_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".lock")


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def library(tmp_path):
    return ModelLibrary(tmp_path / "models")


def test_a_name_and_a_path_give_the_same_weights(library):
    path = write_gguf(library.folder / "tiny.gguf")
    file = library.resolve("tiny")
    assert (file.name, file.path) == ("tiny", path)
    assert (file.sha256, file.size) == (sha256(path), path.stat().st_size)
    assert library.resolve(str(path)) == file


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("smollm2-135m", "is missing. Run `local-agents models pull smollm2-135m`"),
        ("smolm", "no model 'smolm'.*smollm2-135m"),
        ("nowhere/mine.gguf", "mine.gguf is missing"),
        ("maker/Big-GGUF:Q8_0", "is missing. Run `local-agents models pull maker/Big-GGUF:Q8_0`"),
        ("./", "cannot be read"),
    ],
)
def test_a_missing_model_is_explained(library, wanted, message):
    with pytest.raises(BadInputError, match=message):
        library.resolve(wanted)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "not a GGUF"), (b"<html>Not found</html>", "not a GGUF"), (b"GGUF\x09\0\0\0", "version 9")],
)
def test_another_kind_of_file_is_refused(library, tmp_path, content, message):
    (tmp_path / "other.gguf").write_bytes(content)
    with pytest.raises(BadInputError, match=message):
        library.resolve(tmp_path / "other.gguf")


def test_a_file_cut_at_any_byte_is_refused(library, tmp_path):
    path = write_gguf(tmp_path / "cut.gguf")
    for size in range(path.stat().st_size - 1, 3, -1):
        os.truncate(path, size)
        with pytest.raises(BadInputError, match="is cut off"):
            library.resolve(path)


@pytest.mark.parametrize(
    ("options", "message"), [({"template": None}, "no chat template"), ({"parts": 3}, "split model")]
)
def test_a_whole_file_may_still_be_unusable(library, tmp_path, options, message):
    with pytest.raises(BadInputError, match=message):
        library.resolve(write_gguf(tmp_path / "odd.gguf", **options))


def test_the_hash_is_remembered_until_the_file_changes(library):
    path = write_gguf(library.folder / "tiny.gguf")
    first, written = library.resolve("tiny").sha256, path.stat().st_mtime_ns
    write_gguf(path, fill=2.0)
    os.utime(path, ns=(written, written))
    assert ModelLibrary(library.folder).resolve("tiny").sha256 == first
    os.utime(path, ns=(written, written + 10**9))
    assert ModelLibrary(library.folder).resolve("tiny").sha256 == sha256(path) != first


@pytest.mark.parametrize("index", ["{broken", '{"format": 2, "files": {}}'])
def test_an_unreadable_index_is_rebuilt(library, index):
    path = write_gguf(library.folder / "tiny.gguf")
    (library.folder / "index.json").write_text(index)
    assert library.resolve("tiny").sha256 == sha256(path)
    assert json.loads((library.folder / "index.json").read_text())["format"] == 1


def test_a_read_only_folder_works(library, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    path = write_gguf(library.folder / "tiny.gguf")
    monkeypatch.setattr(Path, "write_text", refuse)  # permissions would not stop root
    assert library.resolve("tiny").sha256 == sha256(path)
    assert list(library.folder.glob("[!.]*")) == [path]


def test_a_warm_pull_imports_nothing_heavy(library):
    write_gguf(library.folder / "smollm2-135m.gguf")
    library.resolve("smollm2-135m")
    program = (
        "import sys; from local_agents.llm.model_files.download import ModelLibrary, pull;"
        "pull(ModelLibrary(sys.argv[1]), 'smollm2-135m');"
        "print({'numpy', 'llama_cpp', 'huggingface_hub'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", program, library.folder]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True) == "set()\n"


def test_an_added_file_stays_where_it_is(library, tmp_path):
    path = write_gguf(tmp_path / "My Model (Q8).gguf")
    added = library.add(path)
    assert (added.name, added.path) == ("My-Model-Q8", path)
    assert ModelLibrary(library.folder).installed() == [added]
    assert library.add(path) == added


def test_adding_never_replaces_another_model(library, tmp_path):
    first = library.add(write_gguf(tmp_path / "a.gguf"), "mine")
    with pytest.raises(BadInputError, match="'mine' is taken"):
        library.add(write_gguf(tmp_path / "b.gguf", fill=2.0), "mine")
    assert library.resolve("mine") == first


@pytest.mark.parametrize("name", ["", "../up", "mine.gguf"])
def test_a_name_must_not_look_like_a_path(library, tmp_path, name):
    with pytest.raises(BadInputError, match="cannot name a model"):
        library.add(write_gguf(tmp_path / "a.gguf"), name)


def test_a_moved_file_is_reported_and_can_be_added_again(library, tmp_path):
    moved = library.add(write_gguf(tmp_path / "a.gguf"), "mine").path.rename(tmp_path / "b.gguf")
    with pytest.raises(BadInputError, match=r"a\.gguf is missing.*models add"):
        library.resolve("mine")
    assert library.installed() == []
    assert library.add(moved, "mine").path == moved


REPOSITORY = ["README.md", "mmproj-Big-Q8_0.gguf", "Big-Q8_0.gguf", "Big-Q4_K_M.gguf", "Big-UD-Q4_K_M.gguf"]
REPOSITORY += ["Big.IQ4_XS.gguf", "Big-a-F16.gguf", "Big-b-F16.gguf"]
REPOSITORY += [f"BF16/Big-BF16-0000{number}-of-00002.gguf" for number in (2, 1)]


@pytest.fixture
def hub(monkeypatch):
    """A hub that serves a tiny GGUF under any name; the list of what it was asked for."""
    requests = []

    def download(repository, filename, local_dir, tqdm_class):
        requests.append((repository, filename))
        write_gguf(local_dir / filename, parts=2 if "-of-" in filename else 1)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda name: REPOSITORY * ("GGUF" in name))
    return requests


@pytest.fixture
def messages(monkeypatch):
    said = []
    monkeypatch.setattr("local_agents.llm.model_files.download._log.info", said.append)
    return said


def test_a_gguf_repository_is_downloaded_once(library, hub, messages):
    file = pull(library, "qwen3-8b")
    messages.clear()
    assert pull(library, "qwen3-8b") == file
    assert hub == [("unsloth/Qwen3-8B-GGUF", "Qwen3-8B-Q4_K_M.gguf")]
    assert messages == []
    assert files_in(library.folder) == ["index.json", "qwen3-8b.gguf", "qwen3-8b.sha256"]


def test_a_damaged_file_is_pulled_again(library, hub, messages):
    whole = pull(library, "qwen3-8b")
    os.truncate(whole.path, whole.size - 1)
    assert pull(library, "qwen3-8b") == whole
    assert any("damaged" in message for message in messages)


def test_a_pulled_file_with_damaged_weights_is_refused_and_pulled_again(library, hub):
    whole = pull(library, "qwen3-8b")
    whole.path.write_bytes(whole.path.read_bytes()[:-8] + bytes(8))
    os.utime(whole.path, (0, 0))
    with pytest.raises(BadInputError, match=r"is damaged.*models pull qwen3-8b"):
        library.resolve("qwen3-8b")
    changed = whole.path.read_bytes()
    assert pull(library, "qwen3-8b") == whole
    assert (library.folder / "qwen3-8b.gguf.changed").read_bytes() == changed


def test_an_unknown_name_is_not_looked_up(library, hub):
    with pytest.raises(BadInputError, match="no model 'gpt'"):
        pull(library, "gpt")
    assert hub == []


def test_a_refused_download_names_the_refusal(library, monkeypatch):
    def download(repository, filename, local_dir, tqdm_class):
        raise LocalEntryNotFoundError("Make sure your connection is on.") from OSError("403 Forbidden")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(LocalAgentsError, match="Qwen3-8B-GGUF: 403 Forbidden\n"):
        pull(library, "qwen3-8b")


@pytest.mark.parametrize(
    ("failure", "message"), [(ConnectionError("reset by peer"), "reset by peer"), (None, "arrived damaged")]
)
def test_a_failed_download_leaves_no_model(library, monkeypatch, failure, message):
    def download(repository, filename, local_dir, tqdm_class):
        (local_dir / filename).write_bytes(b"GGUF")
        if failure:
            raise failure

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    with pytest.raises(LocalAgentsError, match=message) as caught:
        pull(library, "qwen3-8b")
    assert not isinstance(caught.value, BadInputError)
    assert list(library.folder.glob("*.gguf")) == []


@pytest.mark.parametrize(
    ("wanted", "files"),
    [
        ("maker/Big-GGUF", ["Big-Q4_K_M.gguf"]),
        ("hf.co/maker/Big-GGUF:q8_0", ["Big-Q8_0.gguf"]),
        ("maker/Big-GGUF:UD-Q4_K_M", ["Big-UD-Q4_K_M.gguf"]),
        ("maker/Big-GGUF:IQ4_XS", ["Big.IQ4_XS.gguf"]),
        ("maker/Big-GGUF:Big-b-F16", ["Big-b-F16.gguf"]),
        ("maker/Big-GGUF:BF16", sorted(REPOSITORY[-2:])),
    ],
)
def test_any_gguf_is_pulled_by_repository_and_quantisation(library, hub, wanted, files):
    file = pull(library, wanted)
    assert pull(library, wanted) == library.resolve(wanted) == library.resolve(file.name) == file
    assert hub == [("maker/Big-GGUF", each) for each in files]
    assert library.installed() == [file]


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("maker/Big-GGUF:Q4_K", "no files of Q4_K.*BF16, F16, IQ4_XS, Q4_K_M, Q8_0, UD-Q4_K_M"),
        ("maker/Big-GGUF:F16", "2 files of F16.*Big-a-F16, Big-b-F16"),
        ("maker/Big", "holds no GGUF file"),
    ],
)
def test_a_quantisation_that_is_not_there_lists_those_that_are(library, hub, wanted, message):
    with pytest.raises(BadInputError, match=message):
        pull(library, wanted)
    assert (hub, files_in(library.folder)) == ([], [])


def test_every_part_of_a_split_model_is_checked_and_hashed(library, hub):
    whole = pull(library, wanted := "maker/Big-GGUF:BF16")
    second = write_gguf(whole.path.with_name("Big-BF16-00002-of-00002.gguf"), fill=2.0, parts=2)
    os.utime(second, (0, 0))
    with pytest.raises(BadInputError, match="is damaged"):
        library.resolve(wanted)
    second.unlink()
    with pytest.raises(BadInputError, match=r"00002-of-00002\.gguf is missing"):
        library.resolve(wanted)
    assert pull(library, wanted) == whole


def test_parts_keep_their_names_behind_the_links_of_hugging_faces_cache(library, tmp_path):
    for number in (1, 2):
        (tmp_path / f"m-0000{number}-of-00002.gguf").symlink_to(
            write_gguf(tmp_path / f"blob{number}", parts=2)
        )
    assert library.add(first := tmp_path / "m-00001-of-00002.gguf").path == first
