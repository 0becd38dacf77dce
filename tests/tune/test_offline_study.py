"""A whole study on real weights, in processes that can open no network socket."""

import json
import signal
import subprocess
import sys

# Ends the process at any look-up or connection, so that a library cannot swallow the refusal.
OFFLINE = """
import gc, os, socket, sys

def guard(event, arguments):
    if event == "socket.__new__" and arguments[1] not in (socket.AF_UNIX, -1):
        raise OSError("sockets are blocked")
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("network use:", event, arguments, file=sys.stderr, flush=True)
        os._exit(99)

sys.addaudithook(guard)
gc.disable()
from local_agents.cli.main import main
from local_agents.app import exam
exam._SCREENING_PAIRS = 1  # five would be a quarter of this test's time
status = main()
print("llama.cpp loaded:", "llama_cpp" in sys.modules, file=sys.stderr)
sys.exit(status)
"""
STUDY = """
tickers = ["SIM-A"]
from = 2024-05-28
to = 2024-06-24
holdout = 0.15
min_entries = 1

[settings]
models.deep = "smollm2-135m"
trader.horizon = 3
review.rounds = 0
review.weights = { risky = 0, safe = 0 }
analysts.weights = { fundamental = 0, sentiment = 0, technical = 0 }
analysts.tool_steps = 0
analysts.evidence_tokens = 30
desk.max_characters = 20

[space]
debate.rounds = [0, 1]
"""


def command(line):
    return [sys.executable, "-c", OFFLINE, *line.split(), "--json"]


def run(line):
    done = subprocess.run(command(line), capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_a_killed_offline_study_resumes_repeats_and_agrees_with_a_backtest(
    home, monkeypatch, cli, use_model, quick_engine
):
    # MLflow keeps quiet under these, which would hide a call that users' runs make.
    for name in ("MLFLOW_DISABLE_TELEMETRY", "MLFLOW_MODEL_CATALOG_URI", "CI", "PYTEST_CURRENT_TEST"):
        monkeypatch.delenv(name, raising=False)
    (home / "small.toml").write_text(STUDY)
    with subprocess.Popen(command("tune small.toml"), stderr=subprocess.PIPE, text=True) as killed:
        next(line for line in killed.stderr if line.startswith("[1/2]"))
        killed.kill()
    assert killed.returncode == -signal.SIGKILL

    study, log = run("tune small.toml")
    assert "(from an earlier run)" in log
    assert [trial["outcomes"]["failed"] for trial in study["trials"]] == [0, 0]
    assert study["usage"]["computed_calls"] > 0

    again, log = run("tune small.toml")
    assert (again["usage"]["computed_calls"], again["best"]) == (0, study["best"])
    assert "llama.cpp loaded: False" in log

    for file in (home / "data").glob("calls.sqlite*"):
        file.unlink()
    use_model(lambda name: quick_engine)
    window = f"--from {study['search']['from']} --to {study['search']['to']}"
    alone = cli(f"backtest SIM-A {window} --json --config", study["best"]["config"]).json
    assert alone["metrics"]["sharpe"] == study["best"]["sharpe"]
    assert alone["metrics"] == study["best"]["metrics"]
    assert alone["usage"]["computed_calls"] > 0
