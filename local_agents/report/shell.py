"""A command line that works when it is pasted."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic_core import to_jsonable_python

from local_agents.report.blocks import Command

Words = Sequence[object]

_NAME = "local-agents"


def command(workspace: Path, *lines: Words) -> Command:
    """Each line is what follows the program's name."""
    here = Path.cwd()
    # A variable may have been set for one command only.
    variables = {"LOCAL_AGENTS_HOME": workspace} if workspace != here else {}
    if (models := os.environ.get("LOCAL_AGENTS_MODELS")) and Path(models) != workspace / "models":
        variables["LOCAL_AGENTS_MODELS"] = Path(models).expanduser().absolute()
    prefix = "".join(f"{name}={shlex.quote(str(path))} " for name, path in variables.items())
    program = _program()
    shared = program if isinstance(program, Path) and program.is_relative_to(workspace) else _NAME
    return Command(
        here=[prefix + _line([program, *words], here, private=False) for words in lines],
        in_workspace=[_line([shared, *words], workspace, private=True) for words in lines],
    )


def assignments(values: Mapping[str, object]) -> Iterator[str]:
    """JSON's scalars and lists are TOML too. A word that TOML does not know needs no quotes."""
    for key, value in to_jsonable_python(values).items():
        is_bare = (
            isinstance(value, str) and value[:1].isalpha() and value not in ("true", "false", "inf", "nan")
        )
        if value not in (None, {}):
            yield from ("--set", f"{key}={value if is_bare else json.dumps(value, ensure_ascii=False)}")


def _program() -> Path | str:
    """`make` runs it from a virtual environment that is not on the PATH."""
    beside, found = Path(sys.executable).with_name(_NAME), shutil.which(_NAME)
    return beside if beside.exists() and not (found and beside.samefile(found)) else _NAME


def _line(words: Words, folder: Path, *, private: bool) -> str:
    """A `private` line spells the user's home as ~, which the program expands itself."""
    texts = [_path_from(folder, word) if isinstance(word, Path) else str(word) for word in words]
    if private:
        texts = [text.replace(f"{folder}/", "").replace(f"{Path.home()}/", "~/") for text in texts]
    return shlex.join(texts)


def _path_from(folder: Path, path: Path) -> str:
    whole = path.absolute()
    text = str(whole.relative_to(folder) if whole.is_relative_to(folder) else whole)
    return f"./{text}" if text.startswith("-") else text
