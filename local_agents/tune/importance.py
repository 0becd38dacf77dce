"""Which of a study's settings mattered."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from enum import StrEnum

import optuna

from local_agents.tune.definition import Params, StudyDefinition
from local_agents.tune.search import scratch_study
from local_agents.tune.trial import Trial

# What each decision came to, by ticker and instant: None where that would take a new model call.
Rulings = Mapping[Hashable, Hashable | None]

_MIN_TRIALS = 4


class Effect(StrEnum):
    CHANGED = "changed"
    NONE = "none"
    UNKNOWN = "unknown"


def importance(definition: StudyDefinition, trials: Sequence[Trial]) -> dict[str, float]:
    """Each setting's share of what a random forest explains of the trials' Sharpe ratios, largest first."""
    if len(trials) < _MIN_TRIALS or len({trial.metrics.sharpe or 0 for trial in trials}) < 2:
        return {}
    shares = optuna.importance.get_param_importances(
        scratch_study(definition, trials),
        evaluator=optuna.importance.MeanDecreaseImpurityImportanceEvaluator(seed=definition.seed % 2**32),
        target=lambda trial: trial.values[0],
    )
    return {key: float(share) for key, share in shares.items()}


def effects(
    definition: StudyDefinition, chosen: Params, rule: Callable[[Params], Rulings | None]
) -> dict[str, Effect]:
    """Gives the choice every other value of one setting at a time. `rule` is None for invalid settings.

    A setting with no other valid value is left out.
    """
    before, found = rule(chosen) or {}, {}
    for key, choices in definition.space.items():
        for after in filter(None, (rule(chosen | {key: each}) for each in choices if each != chosen[key])):
            known = [at for at in after if after[at] is not None and before.get(at) is not None]
            if after.keys() != before.keys() or any(after[at] != before[at] for at in known):
                found[key] = Effect.CHANGED
                break
            found[key] = found.get(key, Effect.NONE) if len(known) == len(after) else Effect.UNKNOWN
    return found
