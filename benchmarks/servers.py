"""The same decisions on the engine, llama-server and Ollama, with one GGUF: how far the leans differ."""

from argparse import ArgumentParser
from contextlib import closing
from datetime import date
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from local_agents.app.workspace import Workspace
from local_agents.config import with_values
from local_agents.desk.runner import DeskRunner
from local_agents.llm.model_files.profiles import CPU, ModelSettings
from local_agents.market.simulated.market import Signal, simulate
from local_agents.report.terminal import table
from local_agents.settings import Settings
from tests.llm.servers import PROGRAMS, serving

_DESKS = {"the vote": {"debate.rounds": 0, "debate.min_rounds": 0}, "the default desk": {}}
_FOUR_WEEKS = (date(2024, 1, 2), date(2024, 1, 29))


def main() -> None:
    parser = ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--model", default=CPU.quick)
    parser.add_argument("--servers", nargs="*", default=PROGRAMS, choices=PROGRAMS)
    options, workspace = parser.parse_args(), Workspace.from_environment()
    engine = ModelSettings(profile=CPU.name, quick=options.model, deep=options.model)
    ours, rows = _leans(workspace, engine), []
    # The engine's own inexact mode shows what rounding alone does.
    others = {"the engine, inexact": _leans(workspace, engine.model_copy(update={"exact": False}))}
    for name in options.servers:
        weights = workspace.library.resolve(options.model).path
        with TemporaryDirectory() as folder, serving(name, weights, Path(folder)) as address:
            served = ModelSettings(profile=CPU.name, server=address, quick="server:tiny", deep="server:tiny")
            others[name] = _leans(workspace, served)
    for (name, theirs), desk in product(others.items(), _DESKS):
        gaps = [abs(one - other) for one, other in zip(ours[desk], theirs[desk], strict=True)]
        over = sum(gap > 0.05 for gap in gaps)
        rows.append((name, desk, len(gaps), f"{fmean(gaps):.3f}", f"{max(gaps):.3f}", over))
    print(table(("server", "lean of", "decisions", "mean gap", "largest", "over 0.05"), rows))


def _leans(workspace: Workspace, models: ModelSettings) -> dict[str, list[float]]:
    market, leans = simulate(Signal.PLANTED, seed=0).market(), {}
    with closing(DeskRunner(workspace.open_models(models))) as runner:
        for desk, changes in _DESKS.items():
            settings = with_values(Settings(), changes)
            decisions = runner.deliberate(runner.views(market, *_FOUR_WEEKS, settings.schedule), settings)
            if failed := [each.reason for each in decisions if each.outcome == "failed"]:
                raise RuntimeError(failed[0])
            leans[desk] = [each.lean for each in decisions]
    return leans


if __name__ == "__main__":
    main()
