"""Build the wheel, install it in a new environment, and run a tiny study with it from an empty folder."""

import json
import os
import subprocess
import sys
import tempfile
import zipfile
from importlib.metadata import distribution
from pathlib import Path

from local_agents.app.workspace import Workspace
from scripts.llama_build import PACKAGE

ROOT = Path(__file__).resolve().parent.parent
STUDY = """
tickers = ["SIM-A"]
trials = 1
from = 2024-05-28
to = 2024-06-24
holdout = 0.15
min_entries = 1

[settings]
models = { profile = "cpu", deep = "smollm2-135m" }
trader.horizon = 3
schedule.every = 2
review.rounds = 0
review.weights = { risky = 0, safe = 0 }
analysts.weights = { fundamental = 0, sentiment = 0, technical = 0 }
analysts.tool_steps = 0
analysts.evidence_tokens = 30
desk.max_characters = 20

[space]
debate.rounds = [0]
"""


def build(folder: Path) -> Path:
    _uv("build", "--wheel", "--out-dir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    files = (path for path in (ROOT / "local_agents").rglob("[!.]*") if path.is_file())
    wanted = {path.relative_to(ROOT).as_posix() for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        if missing := sorted(wanted - set(archive.namelist())):
            sys.exit(f"The wheel lacks {', '.join(missing)}.")
    return wheel


def install(wheel: Path, environment: Path) -> Path:
    """Only what the wheel declares, at the locked versions, and the llama.cpp that set-up compiled."""
    compiled = json.loads(distribution(PACKAGE).read_text("direct_url.json") or "")["url"]
    _uv("venv", "--python", sys.executable, environment)
    _uv("pip", "install", "--python", environment, "--constraints", "requirements.lock", wheel, compiled)
    return environment / "bin" / "local-agents"


def tune(program: Path, study: Path, folder: Path) -> None:
    variables = {"LOCAL_AGENTS_HOME": "", "LOCAL_AGENTS_MODELS": str(Workspace.from_environment().models)}
    printed = subprocess.check_output(
        [program, "tune", study, "--json"], cwd=folder, env=os.environ | variables | {"PYTHONPATH": ""}
    )
    result = json.loads(printed)
    if result["holdout"]["metrics"] is None or not result["usage"]["computed_calls"]:
        sys.exit(f"The study did not run to its end: {result['verdict_reason']}")


def _uv(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], cwd=ROOT, check=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (study := scratch / "tiny.toml").write_text(STUDY)
        (empty := scratch / "empty").mkdir()
        wheel = build(scratch / "dist")
        tune(install(wheel, scratch / "environment"), study, empty)
    print(f"{wheel.name} installs and runs a study.")


if __name__ == "__main__":
    main()
