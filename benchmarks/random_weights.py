"""A GGUF file of a real shape with random weights, so that a GPU can be timed with no download."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import gguf
import numpy as np

_Q8_0 = gguf.GGMLQuantizationType.Q8_0
_BLOCK = np.dtype([("scale", np.float16), ("steps", np.int8, 32)])


@dataclass(frozen=True)
class Shape:
    """A decoder with normed queries and keys and tied embeddings: `qwen3`, or `gemma3` with its `window`."""

    layers: int
    width: int
    hidden: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    window: int = 0


QWEN3_4B = Shape(layers=36, width=2560, hidden=9728, heads=32, kv_heads=8, head_size=128, vocabulary=151_936)

CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}<|im_start|>assistant\n"
)


def write_random_model(
    path: Path, shape: Shape, words: list[str], template: str = CHAT_TEMPLATE, added: tuple[str, ...] = ()
) -> None:
    """Each of `words` is one token, so that prompts are about as long as with a real vocabulary."""
    writer = gguf.GGUFWriter(path, "gemma3" if shape.window else "qwen3")
    writer.add_context_length(32_768)
    writer.add_block_count(shape.layers)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_size)
    writer.add_value_length(shape.head_size)
    writer.add_layer_norm_rms_eps(1e-6)
    if shape.window:
        writer.add_sliding_window(shape.window)
    add_tokenizer(writer, words, shape.vocabulary, template, added)
    _add_tensors(writer, shape)
    save(writer)


def save(writer: gguf.GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_tokenizer(
    writer: gguf.GGUFWriter, words: list[str], size: int, template: str, added: tuple[str, ...] = ()
) -> None:
    """SentencePiece joins neighbours while the result is a token, so every start of a word is one."""
    spelled = (start + word for word in words for start in ("", "▁"))
    pieces = sorted({"▁", *(word[:end] for word in spelled for end in range(1, len(word) + 1))})
    kinds = dict.fromkeys(["<unk>"], gguf.TokenType.UNKNOWN)
    kinds |= dict.fromkeys(["<|im_start|>", "<|im_end|>"], gguf.TokenType.CONTROL)
    kinds |= dict.fromkeys(added, gguf.TokenType.USER_DEFINED)
    kinds |= {f"<0x{byte:02X}>": gguf.TokenType.BYTE for byte in range(256)}
    kinds |= dict.fromkeys([*pieces, *map(chr, range(33, 127))], gguf.TokenType.NORMAL)
    kinds |= {f"<unused{number}>": gguf.TokenType.UNUSED for number in range(size - len(kinds))}
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(kinds))
    writer.add_token_types(list(kinds.values()))
    writer.add_token_scores([float(len(token)) for token in kinds])
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    writer.add_add_bos_token(False)
    writer.add_add_space_prefix(False)
    writer.add_chat_template(template)


def add_matrix(writer: gguf.GGUFWriter, random: np.random.Generator, name: str, *shape: int) -> None:
    blocks = np.empty((*shape[:-1], shape[-1] // 32), _BLOCK)
    blocks["scale"] = 1 / 74 / shape[-1] ** 0.5  # a uniform byte has a deviation of 74
    blocks["steps"] = random.integers(-127, 128, blocks["steps"].shape, np.int8)
    writer.add_tensor(f"{name}.weight", blocks.view(np.uint8), raw_dtype=_Q8_0)


def _add_tensors(writer: gguf.GGUFWriter, shape: Shape) -> None:
    matrix, width = partial(add_matrix, writer, np.random.default_rng(0)), shape.width
    queries, keys = shape.heads * shape.head_size, shape.kv_heads * shape.head_size
    matrices = {"attn_q": (queries, width), "attn_k": (keys, width), "attn_v": (keys, width)}
    matrices |= {"attn_output": (width, queries), "ffn_down": (width, shape.hidden)}
    matrices |= {"ffn_gate": (shape.hidden, width), "ffn_up": (shape.hidden, width)}
    norms = {"attn_norm": width, "ffn_norm": width}
    norms |= {"attn_q_norm": shape.head_size, "attn_k_norm": shape.head_size}
    if shape.window:
        norms |= {"post_attention_norm": width, "post_ffw_norm": width}
    matrix("token_embd", shape.vocabulary, width)
    writer.add_tensor("output_norm.weight", np.ones(width, np.float32))
    for layer in range(shape.layers):
        for name, size in matrices.items():
            matrix(f"blk.{layer}.{name}", *size)
        for name, length in norms.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", np.ones(length, np.float32))
