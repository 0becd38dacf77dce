"""Runs command lines in processes of their own, and strikes them at a chosen step.

A step is an SQL statement that writes, or a change to a file, and its place is the store that it is on.
Unlike a moment in time, the n-th step of a place is the same in every run.
"""

import json
import multiprocessing
import os
import re
import resource
import select
import shutil
import signal
import sqlite3
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from local_agents.cli import program
from tests.commands import Ran
from tests.llm.test_library import write_gguf
from tests.scripted import ScriptedOpener, WordCounter

FORKS = multiprocessing.get_context("forkserver")
PATIENCE_SECONDS = 300
TUNE = "tune tiny.toml --json"

_WRITES = re.compile(r"\s*(INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|COMMIT)\b")
_DATABASES = {
    "market.sqlite": "market",
    "calls.sqlite": "cache",
    "study.db": "study",
    "mlflow.db": "mlflow",
    ".draft-": "new mlflow",
}
_MOMENTS = {
    ("os.rename", "journal.jsonl"): "journal",
    ("os.rename", "*.incomplete"): "arrival",
    ("open", "*.gguf"): "conversion",
    ("open", "tuning/*/.draft-*"): "draft",
}


def furnish(home):
    """Gives a workspace the tiny study, and a file to stand for the scripted model's."""
    write_gguf(home / "models" / "smollm2-135m.gguf")
    shutil.copy(Path(__file__).with_name("tiny.toml"), home)
    return home


def kill(parent):
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt(parent):
    signal.raise_signal(signal.SIGINT)


def fill_disk(parent):
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def pause(parent):
    parent.send("paused")
    parent.recv()


@dataclass(frozen=True)
class Fault:
    """Strikes just before a step. Besides the stores, the places are `files`, `model` and the `_MOMENTS`."""

    strike: object
    place: str
    number: int = 1


class Command:
    """`steps` lists the places of all its steps, once it has ended by itself."""

    def __init__(self, home, line, fault=None):
        self._out = home.with_name(f"{home.name}-{os.urandom(4).hex()}.out")
        self._errors, errors = FORKS.Pipe(duplex=False)  # not a file, which a full disk would silence
        self._child, parent = FORKS.Pipe()
        self._err, self.steps = "", []
        arguments = (home, line.split(), fault, self._out, errors, parent)
        self.process = FORKS.Process(target=_run, args=arguments, daemon=True)
        self.process.start()
        errors.close()
        parent.close()

    def paused(self):
        assert self._child.poll(PATIENCE_SECONDS) and self._child.recv() == "paused", self._err
        return self

    def go_on(self):
        self._child.send("go")
        return self

    def saying(self, words):
        while words not in self._err:
            assert self._listen(), self._err
        return self

    def end(self):
        while self._listen():
            pass
        self.process.join()
        if (steps := self._out.with_suffix(".steps")).exists():
            self.steps = json.loads(steps.read_text())
        return Ran(self.process.exitcode, self._out.read_text(), self._err)

    def _listen(self):
        assert select.select([self._errors], [], [], PATIENCE_SECONDS)[0], self._err
        heard = os.read(self._errors.fileno(), 1 << 16)
        self._err += heard.decode()
        return heard


def run(home, line, fault=None):
    return Command(home, line, fault).end()


def _run(home, words, fault, out, errors, parent):
    os.dup2(os.open(out, os.O_WRONLY | os.O_CREAT), 1)
    os.dup2(errors.fileno(), 2)
    os.chdir(home)
    os.environ.update(LOCAL_AGENTS_HOME=str(home))
    sys.argv[1:], steps, counts = words, [], Counter()

    def step(place):
        steps.append(place)
        counts[place] += 1
        if fault and (place, counts[place]) == (fault.place, fault.number):
            fault.strike(parent)

    _watch_databases(step)
    _watch_files(home, step)
    try:
        program.run(opener=_watched_models(step))
    finally:
        if not fault:
            out.with_suffix(".steps").write_text(json.dumps(steps))


def _watch_databases(step):
    def connect(address, *arguments, connect=sqlite3.connect, **options):
        connection = connect(address, *arguments, **options)
        for name, place in _DATABASES.items():
            if name in str(address):
                connection.set_trace_callback(lambda sql, place=place: _WRITES.match(sql) and step(place))
        return connection

    sqlite3.connect = sqlite3.dbapi2.connect = connect


def _watch_files(home, step):
    def heard(event, arguments):
        if event == "socket.connect" and arguments[1][0] != "127.0.0.1":
            raise OSError("only the stand-in may be reached")
        writes = event == "open" and arguments[2] & os.O_WRONLY
        if (writes or event in ("os.rename", "shutil.rmtree")) and str(arguments[0]).startswith(f"{home}/"):
            step("files")
            for (kind, pattern), place in _MOMENTS.items():
                if event == kind and any(Path(str(each)).match(pattern) for each in arguments):
                    step(place)

    sys.addaudithook(heard)


def _watched_models(step):
    class Watched(WordCounter):
        def answer(self, call):
            step("model")
            return super().answer(call)

    return ScriptedOpener(Watched)
