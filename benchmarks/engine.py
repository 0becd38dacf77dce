"""Times one workload on our engine, stock Outlines and llama-server in turn, beside llama.cpp's limit.

The runners take turns at each wave of calls, from an empty cache. llama-server is built from the source that
llama-cpp-python bundles, with the same flags, and has 48 slots and prompt caching.

On the 135M model the limit is 28,575 tokens read and 2,390 decoded, at llama.cpp's raw rates in the same
round, and the engine computes 31,488. With `--reasoning` it is 4,989 read and 6,052 decoded, at the depth of
the evidence, and the engine computes 11,141. On a Xeon, half of such a decoding step goes to llama.cpp's
attention, and about 1% to our own code.
"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from joblib import cpu_count

from benchmarks.limit import RawRates, distinct_tokens, raw_rates
from benchmarks.random_weights import QWEN3_4B, write_random_model
from benchmarks.rivals import Answer, Bench, llama_server, stock_outlines
from benchmarks.server_build import server_binary
from benchmarks.workload import Waves, load_workload, reasoning_workload
from local_agents.app.workspace import Workspace
from local_agents.llm.backends.llama_cpp.engine import Engine
from local_agents.llm.backends.llama_cpp.loading import read_vocabulary
from local_agents.llm.cache import CachedModel, CallCache
from local_agents.llm.model import Call, Generate, Reply
from local_agents.llm.model_files.library import ModelFile
from local_agents.llm.model_files.profiles import ModelSettings, Profile, choose_profile
from local_agents.report.terminal import table
from tests.scripted import results

_OURS, _LIMIT, _HARDER_LIMIT = "our engine", "the limit", "the limit, short prompts batched"
_CALLS_A_SAMPLE = 75


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", help="a name, a GGUF path or random-4b; by default the quick model")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--slots", type=int, default=48, help="of llama-server")
    parser.add_argument("--skip", nargs="+", default=[], choices=["inexact", "outlines", "server"])
    parser.add_argument(
        "--reasoning", action="store_true", help="long shared evidence, and 200-token thoughts"
    )
    options, profile = parser.parse_args(), choose_profile(ModelSettings())
    waves = reasoning_workload() if options.reasoning else load_workload()
    options.skip += ["server"] * options.reasoning
    if "server" not in options.skip:
        server_binary(profile.gpu)
    with TemporaryDirectory() as folder:
        file = _model_file(options.model or profile.quick, waves, Path(folder))
        vocabulary = read_vocabulary(file)
        bench = Bench(file, vocabulary, waves, cpu_count(only_physical_cores=True), profile.gpu)
        print(f"{sum(map(len, waves))} calls on {file.name}, with {bench.threads} threads", flush=True)
        _report(_race(bench, file, profile, options))


def _model_file(name: str, waves: Waves, folder: Path) -> ModelFile:
    if name == "random-4b":
        text = " ".join(call.prompt for wave in waves for call in wave)
        write_random_model(folder / f"{name}.gguf", QWEN3_4B, re.findall("[A-Za-z]+", text))
        name = str(folder / f"{name}.gguf")
    return Workspace.from_environment().library.resolve(name)


def _race(bench: Bench, file: ModelFile, profile: Profile, options: Namespace) -> dict[str, list[float]]:
    replies: list[Reply] = []
    runners: dict[str, Callable[[], AbstractContextManager[Answer]]] = {
        _OURS: partial(_our_engine, file, profile, replies)
    }
    if profile.exact and "inexact" not in options.skip:
        runners["our engine, inexact"] = partial(
            _our_engine, file, profile.model_copy(update={"exact": False}), []
        )
    if "server" not in options.skip:
        runners["llama-server"] = partial(llama_server, bench, options.slots)
    if "outlines" not in options.skip:
        runners["stock Outlines"] = partial(stock_outlines, bench)
    seconds: dict[str, list[float]] = {name: [] for name in (_LIMIT, _HARDER_LIMIT, *runners)}
    for _ in range(options.rounds):
        with ExitStack() as opened:
            rates = opened.enter_context(raw_rates(bench))
            answers = {name: opened.enter_context(runner()) for name, runner in runners.items()}
            for name, taken in _round(bench.waves, answers, rates).items():
                seconds[name].append(taken)
        prompt_rate, decode_rate = rates.prompt, rates.decode
        tokens = distinct_tokens(bench, replies)
        seconds[_LIMIT].append(tokens.read / prompt_rate + tokens.decoded / decode_rate)
        seconds[_HARDER_LIMIT].append(tokens.read / rates.batched_prompt + tokens.decoded / decode_rate)
        print(
            f"{_LIMIT}: {tokens.read:,} tokens at {prompt_rate:.0f} a second, and {tokens.decoded:,} at "
            f"{decode_rate:.0f}. We computed {sum(r.prompt_tokens + r.generated_tokens for r in replies):,}.",
            flush=True,
        )
    return seconds


def _round(waves: Waves, answers: dict[str, Answer], rates: RawRates) -> dict[str, float]:
    """They take turns at each wave, so that a slow spell of the machine falls on all alike."""
    seconds, written, unsampled = dict.fromkeys(answers, 0.0), dict.fromkeys(answers, 0), 0
    for wave in waves:
        samples, unsampled = divmod(unsampled + len(wave), _CALLS_A_SAMPLE)
        for _ in range(samples):
            rates.sample()
        for name, answer in answers.items():
            if len(waves) == 1:
                rates.sample()
            started = perf_counter()
            written[name] += sum(map(len, answer(wave)))
            seconds[name] += perf_counter() - started
    if len(waves) == 1:
        rates.sample()
    for name in answers:
        print(f"{name}: {seconds[name]:.1f} s, and {written[name]:,} characters written", flush=True)
    return seconds


@contextmanager
def _our_engine(file: ModelFile, profile: Profile, replies: list[Reply]) -> Iterator[Answer]:
    """Behind an empty cache, whose writes are timed too, as is compiling each grammar."""
    engine = Engine(file, profile)
    results(engine, [Generate("", '{"type": "boolean"}')])  # loads the model, which no runner is timed for
    replies.clear()

    def answer(wave: list[Call]) -> list[str]:
        for result in results(model, wave):
            if not isinstance(result, Reply):
                raise RuntimeError(f"A call of the workload failed: {result.cause}")
            replies.append(result)
        return [reply.thought + reply.text for reply in replies[-len(wave) :]]

    with TemporaryDirectory() as folder:
        model = CachedModel(engine, CallCache(Path(folder) / "calls.sqlite"))
        yield answer


def _report(seconds: dict[str, list[float]]) -> None:
    ours = median(seconds[_OURS])
    rows = [
        (name, median(times), min(times), max(times), median(times) / ours) for name, times in seconds.items()
    ]
    print(table(("", "median seconds", "least", "most", "times ours"), rows))


if __name__ == "__main__":
    main()
