"""Models of real architectures with a few random weights: llama.cpp runs them in milliseconds."""

import gguf
import numpy as np

from benchmarks.random_weights import (
    CHAT_TEMPLATE,
    Shape,
    add_matrix,
    add_tokenizer,
    save,
    write_random_model,
)
from local_agents.llm.model_files.library import ModelLibrary

TINY = Shape(layers=2, width=64, hidden=128, heads=2, kv_heads=1, head_size=32, vocabulary=512)
WORDS = ["sales", "rose", "fell", "again", "good", "bad"]


def tiny_model_file(path, shape=TINY, template=CHAT_TEMPLATE, added=()):
    write_random_model(path, shape, WORDS, template, added)
    return ModelLibrary(path.parent).resolve(path)


WIDTH = 64
_FEED_FORWARD = {"ffn_gate": (128, WIDTH), "ffn_up": (128, WIDTH), "ffn_down": (WIDTH, 128)}
_ATTENTION = {"attn_q": (64, WIDTH), "attn_k": (32, WIDTH), "attn_v": (32, WIDTH), "attn_output": (WIDTH, 64)}
_ATTENTION |= {"attn_q_norm": (32,), "attn_k_norm": (32,)}
_NORMED = {"attn_norm": (WIDTH,), "ffn_norm": (WIDTH,)}
_MAMBA = {"attn_norm": (WIDTH,), "ssm_in": (256, WIDTH), "ssm_conv1d": (128, 4), "ssm_conv1d.bias": (128,)}
_MAMBA |= {
    "ssm_x": (64, 128),
    "ssm_dt": (128, 32),
    "ssm_dt.bias": (128,),
    "ssm_a": (128, 16),
    "ssm_d": (128,),
}
_MAMBA |= {"ssm_out": (WIDTH, 128)}
_CONVOLUTION = {
    "shortconv.conv": (WIDTH, 3),
    "shortconv.in_proj": (192, WIDTH),
    "shortconv.out_proj": (64, 64),
}
_QWEN35 = _FEED_FORWARD | {"attn_norm": (WIDTH,), "post_attention_norm": (WIDTH,)}
_DELTA_NET = {"attn_qkv": (128, WIDTH), "attn_gate": (64, WIDTH), "ssm_conv1d": (128, 4), "ssm_dt.bias": (2,)}
_DELTA_NET |= {"ssm_a": (2,), "ssm_beta": (2, WIDTH), "ssm_alpha": (2, WIDTH), "ssm_norm": (32,)}
_DELTA_NET |= {"ssm_out": (WIDTH, 64)}
_EXPERTS = {f"{name}_exps": (4, *shape) for name, shape in _FEED_FORWARD.items()} | {
    "ffn_gate_inp": (4, WIDTH)
}
_SSM = {"ssm.conv_kernel": 4, "ssm.inner_size": 128, "ssm.state_size": 16, "ssm.time_step_rank": 32}
_GATED = _SSM | {"ssm.inner_size": 64, "ssm.state_size": 32, "ssm.time_step_rank": 2, "ssm.group_count": 1}
_GATED |= {"full_attention_interval": 2, "rope.dimension_count": 16, "rope.dimension_sections": [3, 3, 2, 0]}

# Each has its own settings and the tensors of each layer.
ARCHITECTURES = {
    "mamba": (_SSM, [_MAMBA, _MAMBA]),
    "lfm2": (
        {"shortconv.l_cache": 3, "attention.head_count_kv": [0, 1]},
        [_NORMED | _FEED_FORWARD | _CONVOLUTION, _NORMED | _FEED_FORWARD | _ATTENTION],
    ),
    "qwen35": (_GATED, [_QWEN35 | _DELTA_NET, _QWEN35 | _ATTENTION | {"attn_q": (128, WIDTH)}]),
    "qwen3moe": (
        {"expert_count": 4, "expert_used_count": 2, "expert_feed_forward_length": 128},
        [_NORMED | _ATTENTION | _EXPERTS] * 2,
    ),
}


def tiny_of(architecture, path):
    own, layers = ARCHITECTURES[architecture]
    writer, random = gguf.GGUFWriter(path, architecture), np.random.default_rng(0)
    numbers = {
        "context_length": 4096,
        "block_count": 2,
        "embedding_length": WIDTH,
        "feed_forward_length": 128,
    }
    for key, value in (numbers | {"attention.head_count": 2, "attention.head_count_kv": 1} | own).items():
        (writer.add_array if isinstance(value, list) else writer.add_uint32)(f"{architecture}.{key}", value)
    writer.add_layer_norm_rms_eps(1e-5)
    add_tokenizer(writer, WORDS, 512, CHAT_TEMPLATE)
    shapes = {
        "token_embd": (512, WIDTH),
        "token_embd_norm" if architecture == "lfm2" else "output_norm": (64,),
    }
    shapes |= {f"blk.{n}.{name}": shape for n, layer in enumerate(layers) for name, shape in layer.items()}
    for name, shape in shapes.items():
        if len(shape) > 1 and shape[-1] % 32 == 0:
            add_matrix(writer, random, name, *shape)
        elif name.endswith("ssm_a"):  # a slow decay, so that a wrong state shows many tokens later
            writer.add_tensor(name, np.full(shape, -0.02, np.float32))
        else:
            whole = name if name.endswith((".bias", "ssm_d")) else f"{name}.weight"
            writer.add_tensor(whole, random.uniform(0.5, 1, shape).astype(np.float32))
    save(writer)
    return ModelLibrary(path.parent).resolve(path)


def split(path, target, tensors_each=9):
    reader = gguf.GGUFReader(path)
    writer = gguf.GGUFWriter(
        target, reader.fields["general.architecture"].contents(), split_max_tensors=tensors_each
    )
    for key, field in reader.fields.items():
        if not key.startswith("GGUF.") and key != "general.architecture":
            writer.add_key_value(key, field.contents(), field.types[0], field.types[-1])
    for tensor in reader.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    save(writer)
    return sorted(target.parent.glob(f"{target.stem}-*.gguf"))


def writing(vocabulary, text):
    """The logits of a model that writes `text`, and then has no preference."""
    tokens = vocabulary.tokenise(text.removesuffix("<|im_end|>")) + [2] * text.endswith("<|im_end|>")
    return [*np.eye(vocabulary.size, dtype=np.float32)[tokens], np.zeros(vocabulary.size, np.float32)]
