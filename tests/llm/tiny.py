"""Models of real architectures with a few random weights: llama.cpp runs them in milliseconds."""

import gguf
import numpy as np

from benchmarks.random_weights import CHAT_TEMPLATE, Shape, add_tokenizer, save, write_random_model
from local_agents.llm.model_files.library import ModelLibrary

TINY = Shape(layers=2, width=64, hidden=128, heads=2, kv_heads=1, head_size=32, vocabulary=512)
WORDS = ["sales", "rose", "fell", "again", "good", "bad"]


def tiny_model_file(path, shape=TINY, template=CHAT_TEMPLATE):
    write_random_model(path, shape, WORDS, template)
    return ModelLibrary(path.parent).resolve(path)


def tiny_mamba(path):
    writer = gguf.GGUFWriter(path, "mamba")
    width, inner, state, rank, kernel = 32, 64, 8, 2, 4
    writer.add_context_length(4096)
    writer.add_block_count(1)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(0)
    writer.add_head_count(0)
    writer.add_ssm_conv_kernel(kernel)
    writer.add_ssm_inner_size(inner)
    writer.add_ssm_state_size(state)
    writer.add_ssm_time_step_rank(rank)
    writer.add_layer_norm_rms_eps(1e-5)
    add_tokenizer(writer, WORDS, 512, CHAT_TEMPLATE)
    shapes = {
        "token_embd.weight": (512, width),
        "output_norm.weight": (width,),
        "blk.0.attn_norm.weight": (width,),
        "blk.0.ssm_in.weight": (2 * inner, width),
        "blk.0.ssm_conv1d.weight": (inner, kernel),
        "blk.0.ssm_conv1d.bias": (inner,),
        "blk.0.ssm_x.weight": (rank + 2 * state, inner),
        "blk.0.ssm_dt.weight": (inner, rank),
        "blk.0.ssm_dt.bias": (inner,),
        "blk.0.ssm_a": (inner, state),
        "blk.0.ssm_d": (inner,),
        "blk.0.ssm_out.weight": (width, inner),
    }
    for name, shape in shapes.items():
        writer.add_tensor(name, np.ones(shape, np.float32))
    save(writer)
    return ModelLibrary(path.parent).resolve(path)
