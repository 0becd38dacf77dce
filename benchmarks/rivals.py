"""The usual ways to run the workload's calls, each set up as well as we know how.

Both get our engine's threads, flash attention, prompts and greedy decoding, and each wave sorted, which is
the best order for their prompt caches. Neither is timed while it loads or compiles a grammar.
"""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import requests

from benchmarks.server_build import server_binary
from benchmarks.workload import Waves
from local_agents.llm.backends.llama_cpp.placement import CONTEXT, CPU_CELLS
from local_agents.llm.backends.llama_cpp.vocabulary import Vocabulary
from local_agents.llm.model import Call, Generate
from local_agents.llm.model_files.library import ModelFile

Answer = Callable[[list[Call]], list[str]]  # a wave in; the text of each generate call out


@dataclass(frozen=True)
class Bench:
    file: ModelFile
    vocabulary: Vocabulary
    waves: Waves
    threads: int
    gpu: bool

    def prompt_of(self, call: Call) -> list[int]:
        lead = "" if call.think or isinstance(call, Generate) else call.lead
        return self.vocabulary.encode(call.prompt, lead, thinking=bool(call.think))


@contextmanager
def stock_outlines(bench: Bench) -> Iterator[Answer]:
    """With llguidance, its fastest back end. It has no score call, so those go straight to the `Llama`."""
    import llama_cpp
    import outlines

    threads = {"n_threads": bench.threads, "n_threads_batch": bench.threads}
    llama = llama_cpp.Llama(
        str(bench.file.path),
        n_ctx=CONTEXT,
        n_gpu_layers=-bench.gpu,
        flash_attn=True,
        verbose=False,
        **threads,
    )
    model = outlines.from_llamacpp(llama)
    schemas = {call.schema for wave in bench.waves for call in wave if isinstance(call, Generate)}
    generators = {
        schema: outlines.Generator(model, outlines.types.Regex(_pattern(schema)), backend="llguidance")
        for schema in schemas
    }

    def answer(call: Call) -> str:
        if isinstance(call, Generate):
            return str(generators[call.schema](call.prompt, max_tokens=call.max_tokens, temperature=0))
        tokens, thought = bench.prompt_of(call), ""
        if call.think:
            thought = str(model(call.prompt, max_tokens=call.think, temperature=0))
            tokens += bench.vocabulary.tokenise(thought) + bench.vocabulary.after_thought(thought, call.lead)
        next(llama.generate(tokens, temp=0))
        return thought

    with closing(llama):
        yield lambda wave: [answer(call) for call in _sorted(wave)]


@contextmanager
def llama_server(bench: Bench, slots: int) -> Iterator[Answer]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = {
        "--model": bench.file.path,
        "--host": "127.0.0.1",
        "--port": port,
        "--threads": bench.threads,
        "--n-gpu-layers": 999 * bench.gpu,
        "--flash-attn": "on",
        "--parallel": slots,
        "--ctx-size": CPU_CELLS,
        "--cache-ram": 0,  # copying slots to and from host memory gains nothing here
    }
    command = [str(part) for option in options.items() for part in option]
    command += ["--kv-unified", "--offline", "--log-disable"]
    address = f"http://127.0.0.1:{port}"
    with (
        subprocess.Popen([server_binary(bench.gpu), *command], stderr=subprocess.DEVNULL) as server,
        ThreadPoolExecutor(slots) as pool,
    ):
        try:
            _await_health(address, server)
            yield lambda wave: list(pool.map(partial(_complete, address, bench.vocabulary), _sorted(wave)))
        finally:
            server.terminate()


def _await_health(address: str, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with suppress(requests.ConnectionError):
            if requests.get(f"{address}/health", timeout=10).ok:
                return
        time.sleep(0.2)
    raise RuntimeError(f"llama-server stopped with status {server.returncode}")


def _complete(address: str, vocabulary: Vocabulary, call: Call) -> str:
    request: dict[str, Any] = {"temperature": 0, "samplers": ["temperature"], "cache_prompt": True}
    if isinstance(call, Generate):
        request |= {"prompt": vocabulary.encode(call.prompt), "n_predict": call.max_tokens}
        request["json_schema"] = json.loads(call.schema)
    else:
        request |= {"prompt": vocabulary.encode(call.prompt, call.lead), "n_predict": 1, "n_probs": 20}
    response = requests.post(f"{address}/completion", json=request, timeout=600)
    response.raise_for_status()
    return str(response.json()["content"]) if isinstance(call, Generate) else ""


def _pattern(schema: str) -> str:
    """The schema without optional whitespace, as ours has it: padding would only slow a rival."""
    from outlines_core.json_schema import build_regex_from_schema

    return str(build_regex_from_schema(schema, ""))


def _sorted(wave: list[Call]) -> list[Call]:
    return sorted(wave, key=attrgetter("prompt"))
