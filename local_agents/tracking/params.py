"""A run's parameters: what it ran on, and only those settings that its strategy read.

MLflow charts every run that has a parameter. A vote that carried `debate.rounds = 2` would be plotted as a
desk that debated, so a setting that a run never read is left out.
"""

from collections.abc import Mapping, Sequence

from local_agents.backtest.provenance import Provenance
from local_agents.backtest.window import Window
from local_agents.config import flattened
from local_agents.desk.desk import Mode
from local_agents.desk.roles import Stage
from local_agents.risk.allocation import BY_VOTE
from local_agents.settings import Settings
from local_agents.storage import digest
from local_agents.strategies.baselines import BASELINES, BUY_AND_HOLD
from local_agents.strategies.named import NamedStrategy
from local_agents.strategies.scores import ScoresFile
from local_agents.strategies.weights import WeightsFile
from local_agents.tracking.manifest import DecideTask, RunManifest
from local_agents.tracking.views import SPACE

Params = dict[str, object]

_READ_WITHOUT_A_DESK: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(BASELINES, ("limits.allow_short",)),
    BUY_AND_HOLD: (),
    "weights": ("limits.max_gross",),
    "scores": ("limits.", "portfolio.method", "portfolio.count"),
}
_STAGES_OF_A_MODE = {Mode.DESK: set(Stage), Mode.VOTE: {Stage.ANALYSTS}, Mode.SINGLE: {Stage.TRADER}}
# The first prefix that fits names the only stage that reads a setting.
_READ_BY = {
    **{f"{group}.{stage}": stage for group in ("routing", "reasoning") for stage in Stage},
    **dict.fromkeys(("analysts.tool_steps", "memory.", "coordinator.policy"), Stage.ANALYSTS),
    **dict.fromkeys(("debate.", "coordinator."), Stage.DEBATE),
    "review.": Stage.REVIEW,
}
_REPLACED_BY_A_POLICY = (
    *(f"debate.{name}" for name in ("rounds", "min_rounds", "consensus")),
    *(f"coordinator.{name}" for name in ("high_volatility", "disagreement", "extra_rounds", "escalate")),
)


def run_params(manifest: RunManifest) -> Params:
    params = ran_with(manifest) | source_params(manifest.strategy, manifest.provenance, manifest.window)
    if isinstance(manifest.task, ScoresFile):
        params["scores.sha256"] = "".join(manifest.files.values())
    return params


def ran_with(manifest: RunManifest) -> Params:
    task, strategy = manifest.task, manifest.strategy
    parts = task.parts if isinstance(task, NamedStrategy) else ()
    folds = [own for _, own in parts] or [manifest.settings]
    params = _across_folds(
        [settings_read(strategy, _as_run(strategy, each)) if each else {} for each in folds]
    )
    match task:
        case DecideTask():  # it fills no order and keeps no schedule
            params = without(params, "costs.", "schedule.")
        case WeightsFile():
            params["limits.allow_short"] = task.allow_short
    return params


def study_params(base: Settings, space: Mapping[str, Sequence[object]]) -> Params:
    """A study is no backtest, so no setting goes under its own key."""
    fixed = {f"base.{key}": value for key, value in _by_key(base).items() if key not in space}
    return fixed | {f"{SPACE}{key}": list(choices) for key, choices in space.items()}


def source_params(strategy: str, provenance: Provenance, window: Window) -> Params:
    return {
        **({"universe.sha256": digest(provenance.universe.model_dump_json())} if provenance.universe else {}),
        **{f"weights.{tier}.sha256": each for tier, each in provenance.digests.items()},
        "data.sha256": provenance.data_sha256,
        "data.simulated": provenance.simulated,
        "strategy": strategy,
        "tickers": " ".join(provenance.tickers),
        "interval": provenance.interval,
        "from": window.first,
        "to": window.last,
    }


def settings_read(strategy: str, settings: Settings) -> Params:
    """`learning` is never among them: it trains a coordinator, and changes no run."""
    values = without(_by_key(settings), "learning.")
    if strategy not in tuple(Mode):
        read = ("costs.", "account.", *_READ_WITHOUT_A_DESK.get(strategy, ("limits.",)))
        return {key: value for key, value in values.items() if key.startswith(read)}
    held = _STAGES_OF_A_MODE[Mode(strategy)] | (
        {Stage.ANALYSTS} if settings.portfolio.screen == BY_VOTE else set()
    )
    values = {key: value for key, value in values.items() if _reader(key) in (None, *held)}
    return without(values, *_REPLACED_BY_A_POLICY) if settings.coordinator.policy else values


def without(params: Params, *prefixes: str) -> Params:
    return {key: value for key, value in params.items() if not key.startswith(prefixes)}


def _as_run(strategy: str, settings: Settings) -> Settings:
    """A long-short book allows shorts by itself, but a rule keeps no such book."""
    return settings if strategy in BASELINES else settings.for_its_book()


def _across_folds(folds: Sequence[Params]) -> Params:
    """A setting on which the folds differ is given for each. A fold that stayed in cash has none."""
    ran = {number: own for number, own in enumerate(folds, start=1) if own}
    params: Params = {}
    for number, own in ran.items():
        for key, value in own.items():
            is_shared = all(key in other and other[key] == value for other in ran.values())
            params[key if is_shared else f"fold_{number}.{key}"] = value
    return params


def _reader(key: str) -> Stage | None:
    if key.startswith("routing.roles."):
        return Stage.of(key.removeprefix("routing.roles."))
    return next((stage for prefix, stage in _READ_BY.items() if key.startswith(prefix)), None)


def _by_key(settings: Settings) -> Params:
    values = settings.in_effect()
    values["desk"]["aliases"] = str(values["desk"]["aliases"])  # a ticker such as ^GSPC is no MLflow key
    return flattened(values)
