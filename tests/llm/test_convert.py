import json
import shutil

import gguf
import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
from llama_cpp import Llama
from safetensors.numpy import load_file, save_file

from local_agents.errors import LocalAgentsError
from local_agents.llm.model_files.convert import convert
from local_agents.llm.model_files.download import pull
from local_agents.llm.model_files.library import ModelLibrary
from tests.llm.test_library import files_in

SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
TOKENS = [*SPECIAL, "a", "b", "ab", "1", "11", "Ċ"]
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}"
CONFIG = {
    "model_type": "llama",
    "vocab_size": len(TOKENS),
    "max_position_embeddings": 64,
    "num_hidden_layers": 1,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rope_theta": 10000,
    "rms_norm_eps": 1e-5,
}
SHAPES = {
    "embed_tokens": (len(TOKENS), 32),
    "norm": (32,),
    "layers.0.input_layernorm": (32,),
    "layers.0.post_attention_layernorm": (32,),
    "layers.0.self_attn.q_proj": (32, 32),
    "layers.0.self_attn.k_proj": (16, 32),
    "layers.0.self_attn.v_proj": (16, 32),
    "layers.0.self_attn.o_proj": (32, 32),
    "layers.0.mlp.gate_proj": (64, 32),
    "layers.0.mlp.up_proj": (64, 32),
    "layers.0.mlp.down_proj": (32, 64),
}


@pytest.fixture
def checkpoint(tmp_path):
    """A one-layer Llama in which every weight is the number of its row."""
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    files = {
        "config.json": CONFIG,
        "tokenizer.json": {
            "added_tokens": [{"id": i, "content": text, "special": True} for i, text in enumerate(SPECIAL)],
            "model": {"vocab": {text: i for i, text in enumerate(TOKENS)}, "merges": ["a b", ["1", "1"]]},
        },
        "tokenizer_config.json": {
            "unk_token": SPECIAL[0],
            "bos_token": SPECIAL[1],
            "eos_token": SPECIAL[2],
            "pad_token": SPECIAL[2],
            "chat_template": TEMPLATE,
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    tensors = {
        f"model.{name}.weight": np.indices(shape)[0].astype(ml_dtypes.bfloat16)
        for name, shape in SHAPES.items()
    }
    save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.fixture
def converted(checkpoint, tmp_path):
    convert(checkpoint, tmp_path / "tiny.gguf", "tiny")
    return tmp_path / "tiny.gguf"


@pytest.fixture
def hub(checkpoint, monkeypatch):
    def download(repository, filename, local_dir, tqdm_class):
        shutil.copy(checkpoint / filename, local_dir)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)


def test_llama_cpp_reads_the_template_and_the_tokens(converted):
    model = Llama(str(converted), n_ctx=64, n_gpu_layers=0, verbose=False)
    assert model.metadata["tokenizer.chat_template"] == TEMPLATE
    assert model.token_eos() == 2
    assert model.tokenize(b"<|im_start|>ab11<|im_end|>", special=True) == [1, 5, 6, 6, 2]  # digits stay apart


def test_matrices_are_quantised_and_only_rotary_rows_move(converted):
    tensors = {tensor.name: tensor for tensor in gguf.GGUFReader(converted).tensors}

    def rows(name):
        return gguf.dequantize(tensors[name].data, tensors[name].tensor_type)[:16, 0].round().tolist()

    interleaved = [0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15]
    assert rows("blk.0.attn_q.weight") == rows("blk.0.attn_k.weight") == interleaved
    assert rows("blk.0.attn_v.weight") == list(range(16))
    assert {(len(each.shape), each.tensor_type.name) for each in tensors.values()} == {
        (1, "F32"),
        (2, "Q8_0"),
    }


def test_the_same_checkpoint_gives_the_same_bytes(checkpoint, converted, tmp_path):
    convert(shutil.copytree(checkpoint, tmp_path / "elsewhere"), tmp_path / "again.gguf", "tiny")
    assert (tmp_path / "again.gguf").read_bytes() == converted.read_bytes()


def test_pull_converts_safetensors_and_keeps_only_the_result(hub, tmp_path):
    library = ModelLibrary(tmp_path / "models")
    assert [pull(library, "smollm2-135m")] == library.installed()
    assert files_in(library.folder) == ["index.json", "smollm2-135m.gguf", "smollm2-135m.sha256"]


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", json.dumps(CONFIG | {"model_type": "gpt2"}), "only the Llama architecture"),
        ("tokenizer_config.json", "{}", "it has no 'bos_token'"),
        ("model.safetensors", "cut", "cannot be converted"),
    ],
)
def test_a_bad_checkpoint_leaves_nothing_behind(checkpoint, hub, tmp_path, filename, content, message):
    (checkpoint / filename).write_text(content)
    library = ModelLibrary(tmp_path / "models")
    with pytest.raises(LocalAgentsError, match=message):
        pull(library, "smollm2-135m")
    assert files_in(library.folder) == []


def test_smollm3_comes_in_shards_with_its_template_apart_and_gets_four_bits(checkpoint, hub, tmp_path):
    tensors = load_file(checkpoint / "model.safetensors")
    shards = {name: f"model-{number % 2}.safetensors" for number, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: each for name, each in tensors.items() if shards[name] == shard}, checkpoint / shard)
    files = {
        "config.json": CONFIG | {"model_type": "smollm3", "bos_token_id": 0},
        "tokenizer_config.json": {"bos_token": None, "eos_token": SPECIAL[2], "pad_token": SPECIAL[2]},
        "model.safetensors.index.json": {"weight_map": shards},
    }
    for name, content in files.items():
        (checkpoint / name).write_text(json.dumps(content))
    (checkpoint / "chat_template.jinja").write_text(TEMPLATE)
    path = pull(ModelLibrary(tmp_path / "models"), "smollm3-3b").path
    metadata = Llama(str(path), n_ctx=64, n_gpu_layers=0, verbose=False).metadata
    assert (metadata["general.architecture"], metadata["tokenizer.chat_template"]) == ("smollm3", TEMPLATE)
    kinds = {each.name: each.tensor_type.name for each in gguf.GGUFReader(path).tensors}
    assert (len(kinds), kinds["token_embd.weight"], kinds["blk.0.ffn_up.weight"]) == (11, "Q8_0", "Q4_0")
