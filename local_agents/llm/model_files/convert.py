"""Turn a SmolLM2 checkpoint (the Llama architecture, in safetensors) into a Q8_0 GGUF file, without torch."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 in which checkpoints are stored)
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from local_agents.errors import LocalAgentsError

CHECKPOINT_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")

_Q8_0 = gguf.GGMLQuantizationType.Q8_0


def convert(checkpoint: Path, target: Path, name: str) -> None:
    """Write `target` from the CHECKPOINT_FILES in a folder. The same input gives the same bytes."""
    writer = gguf.GGUFWriter(target, "llama")
    try:
        config = _read_json(checkpoint / "config.json")
        if config["model_type"] != "llama" or config.get("rope_scaling"):
            raise ValueError("only the Llama architecture without RoPE scaling is supported")
        writer.add_name(name)
        _add_architecture(writer, config)
        _add_tokenizer(writer, checkpoint)
        _add_tensors(writer, checkpoint / "model.safetensors", config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except (KeyError, ValueError, SafetensorError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise LocalAgentsError(
            f"The checkpoint of {name} cannot be converted: {cause}. "
            "Pull it again, or register a GGUF file of it with `local-agents models add PATH`."
        ) from error
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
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


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = _read_json(checkpoint / "tokenizer.json")
    options = _read_json(checkpoint / "tokenizer_config.json")
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    added_types = {
        token["content"]: gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        for token in tokenizer["added_tokens"]
    }
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")  # splits numbers into single digits, as in training
    writer.add_token_list(tokens)
    writer.add_token_types([added_types.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(
        [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(ids[options["bos_token"]])
    writer.add_eos_token_id(ids[options["eos_token"]])
    writer.add_unk_token_id(ids[options["unk_token"]])
    writer.add_pad_token_id(ids[options["pad_token"]])
    writer.add_add_bos_token(False)  # the chat template writes it
    writer.add_chat_template(options["chat_template"])


def _add_tensors(writer: gguf.GGUFWriter, path: Path, config: dict[str, Any]) -> None:
    """Tied embeddings need nothing: llama.cpp uses the input embedding when there is no output matrix."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(path, framework="numpy") as tensors:
        for source in sorted(tensors.keys()):
            name = names.get_name(source, try_suffixes=(".weight",))
            if name is None:
                raise ValueError(f"the tensor {source} is unknown")
            tensor = tensors.get_tensor(source).astype(np.float32)
            if name.endswith("attn_q.weight"):
                tensor = _interleave_rotary_halves(tensor, config["num_attention_heads"])
            elif name.endswith("attn_k.weight"):
                tensor = _interleave_rotary_halves(tensor, config["num_key_value_heads"])
            if tensor.ndim == 1:
                writer.add_tensor(name, tensor)
            else:
                writer.add_tensor(name, gguf.quantize(tensor, _Q8_0), raw_dtype=_Q8_0)


def _interleave_rotary_halves(matrix: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)
