"""Turn a SmolLM checkpoint, in safetensors, into a quantised GGUF file, without torch."""

import json
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 in which checkpoints are stored)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from local_agents.errors import LocalAgentsError
from local_agents.progress.reporting import under_way
from local_agents.progress.work import BYTES, Work

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
# By architecture: how text is split before merging, as in training.
_PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}
_SHARD_INDEX, _TEMPLATE = "model.safetensors.index.json", "chat_template.jinja"


def checkpoint_files(checkpoint: Path) -> Iterator[str]:
    """Each must be in the folder before the next is asked for, since some of them name the rest."""
    yield from ("config.json", "tokenizer.json", "tokenizer_config.json")
    if b'"smollm3"' not in (checkpoint / "config.json").read_bytes():
        yield "model.safetensors"
        return
    yield from (_TEMPLATE, _SHARD_INDEX)
    yield from sorted(
        {Path(shard).name for shard in _read_json(checkpoint / _SHARD_INDEX)["weight_map"].values()}
    )


def convert(checkpoint: Path, target: Path, name: str, quantisation: str = "Q8_0") -> None:
    """Write `target` from the `checkpoint_files` in a folder. The same input gives the same bytes."""
    try:
        config = _read_json(checkpoint / "config.json")
        if config["model_type"] not in _PRE_TOKENIZERS or config.get("rope_scaling"):
            raise ValueError("only the Llama architecture and SmolLM3, without RoPE scaling, are supported")
        size = sum(shard.stat().st_size for shard in checkpoint.glob("*.safetensors"))
        with (
            under_way(Work(f"Converting {name} to GGUF", size, BYTES)) as work,
            closing(gguf.GGUFWriter(target, config["model_type"])) as writer,
        ):
            writer.add_name(name)
            writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantisation}"])
            _add_architecture(writer, config)
            _add_tokenizer(writer, checkpoint, config)
            _add_tensors(writer, checkpoint, config, gguf.GGMLQuantizationType[quantisation], work)
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_tensors_to_file()
    except (KeyError, ValueError, SafetensorError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise LocalAgentsError(
            f"The checkpoint of {name} cannot be converted: {cause}. "
            "Pull it again, or register a GGUF file of it with `local-agents models add PATH`."
        ) from error


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    options = _read_json(checkpoint / "tokenizer_config.json")
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    added_types = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([added_types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[options["bos_token"]] if options["bos_token"] else config["bos_token_id"])
    writer.add_eos_token_id(ids[options["eos_token"]])
    if "unk_token" in options:
        writer.add_unk_token_id(ids[options["unk_token"]])
    writer.add_pad_token_id(ids[options["pad_token"]])
    writer.add_add_bos_token(False)  # the chat template writes it
    writer.add_chat_template(options.get("chat_template") or (checkpoint / _TEMPLATE).read_text("utf-8"))


def _add_tensors(
    writer: gguf.GGUFWriter,
    checkpoint: Path,
    config: dict[str, Any],
    kind: gguf.GGMLQuantizationType,
    work: Work,
) -> None:
    """Tied embeddings need nothing: llama.cpp uses the input embedding when there is no output matrix."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for source, tensor in _tensors(checkpoint, work):
        name = names.get_name(source, try_suffixes=(".weight",))
        if name is None:
            raise ValueError(f"the tensor {source} is unknown")
        if name.endswith("attn_q.weight"):
            tensor = _interleave_rotary_halves(tensor, config["num_attention_heads"])
        elif name.endswith("attn_k.weight"):
            tensor = _interleave_rotary_halves(tensor, config["num_key_value_heads"])
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            own = kind if name.startswith("blk.") else _Q8_0  # every score is read off the embeddings
            writer.add_tensor(name, gguf.quantize(tensor, own), raw_dtype=own)


def _tensors(checkpoint: Path, work: Work) -> Iterator[tuple[str, NDArray[np.float32]]]:
    """A shard is opened anew for each, since the pages that were read stay in memory while it is open."""
    for shard in sorted(checkpoint.glob("*.safetensors")):
        with safe_open(shard, framework="numpy") as tensors:
            sources = sorted(tensors.keys())
        for source in sources:
            with safe_open(shard, framework="numpy") as tensors:
                tensor = tensors.get_tensor(source)
                size, tensor = tensor.nbytes, tensor.astype(np.float32)
            yield source, tensor
            work.done += size


def _interleave_rotary_halves(matrix: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)
