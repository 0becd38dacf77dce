"""What a study gives back."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from local_agents.backtest.provenance import Provenance
from local_agents.backtest.run import Backtest
from local_agents.backtest.statistics import SharpeComparison
from local_agents.backtest.verdict import Judgement
from local_agents.learning.coordinator.learn import Learned
from local_agents.llm.model import Usage
from local_agents.market.simulated.market import Signal
from local_agents.settings import Settings
from local_agents.strategies.assessment import Assessment
from local_agents.strategies.diagnostics import Diagnostics
from local_agents.strategies.memory_probe import MemoryProbe
from local_agents.strategies.named import NamedStrategy
from local_agents.tune.comparisons import Comparison
from local_agents.tune.cost import Cost
from local_agents.tune.definition import Split
from local_agents.tune.importance import Effect
from local_agents.tune.plan import StudyPlan
from local_agents.tune.power import Power
from local_agents.tune.trial import Trial, pareto_front


@dataclass(frozen=True)
class Chosen:
    trial: Trial
    settings: Settings
    config: Path


@dataclass(frozen=True)
class Search:
    """`chosen` is None when no trial is feasible. `cut_short` is by the budget."""

    split: Split
    trials: list[Trial]
    chosen: Chosen | None
    cut_short: bool

    @cached_property
    def front(self) -> list[Trial]:
        return pareto_front(self.trials)


@dataclass(frozen=True)
class Holdout(Assessment):
    """The choice on unseen days. Its `baselines` include the `rivals`, which are other desks.

    `beats_vote` sets the rivals that debate against the same desk with no debate. Each of the `comparisons`
    changes one thing, and is None where the budget left no time for it.
    """

    spec: NamedStrategy
    rivals: dict[str, NamedStrategy]
    diagnostics: Diagnostics
    beats_vote: dict[str, SharpeComparison]
    comparisons: dict[str, Comparison | None]

    @property
    def skipped(self) -> list[str]:
        """The rivals and comparisons that the budget left no time for."""
        rivals = [name for name in self.rivals if name not in self.baselines]
        return [*dict.fromkeys(rivals + [name for name, found in self.comparisons.items() if not found])]


@dataclass(frozen=True)
class Insight:
    """What a search shows besides its choice. `diagnostics` and `effects` are of the chosen trial."""

    importance: dict[str, float]
    pbo: float | None
    deflated_sharpe: float | None = None
    diagnostics: Diagnostics | None = None
    effects: dict[str, Effect] | None = None

    @property
    def idle_settings(self) -> list[str]:
        return [key for key, found in (self.effects or {}).items() if found is Effect.NONE]


@dataclass(frozen=True)
class LearnedCoordinator:
    """The last fold's policy, and the holdout under all folds' policies, against the chosen settings.

    `net` and `fixed_net` are the two runs' scores less the price of their tokens.
    """

    learned: Learned
    config: Path
    spec: NamedStrategy
    run: Backtest
    net: float
    fixed_net: float
    comparison: SharpeComparison


@dataclass(frozen=True)
class StudyResult:
    """A walk forward has a search for each fold. `search` is the last that chose, and `insight` is of that.

    `holdout` is None when nothing was chosen or the budget ran out in it: it then stays unseen.
    `holdout_uses` counts this study's too. `simulation` is the signal of a simulated market.
    """

    plan: StudyPlan
    provenance: Provenance
    coverage: dict[str, dict[str, float]]
    cost: Cost
    power: Power
    simulation: Signal | None
    searches: list[Search]
    search: Search
    insight: Insight
    holdout: Holdout | None
    holdout_uses: int | None
    judgement: Judgement
    flags: list[str]
    usage: Usage
    notice: str | None
    run_id: str
    report: Path
    coordinator: LearnedCoordinator | None = None
    memory: MemoryProbe | None = None

    @property
    def stopped_by_budget(self) -> bool:
        unfinished = bool(self.holdout.skipped) if self.holdout else self.search.chosen is not None
        return unfinished or any(each.cut_short for each in self.searches)
