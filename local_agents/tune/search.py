"""The Optuna study. Only finished trials are stored, so a kill leaves nothing half done."""

import itertools
import json
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial
from pydantic_core import to_jsonable_python

from local_agents.errors import BadInputError
from local_agents.storage import Format, damaged, explained, locked, require_format
from local_agents.tune.definition import Choice, Params, StudyDefinition
from local_agents.tune.trial import Trial, new_study

_RANDOM_TRIALS = 8
_REDRAWS = 200
_IF_DAMAGED = "Delete it, and its trials will be replayed from the call cache."


def planned_trials(definition: StudyDefinition) -> int:
    """No settings are evaluated twice, so a small space ends a study early."""
    return min(definition.trials, math.prod(map(len, definition.space.values())))


def search(
    definition: StudyDefinition,
    folder: Path,
    evaluate: Callable[[int, Params], Trial | None],
    on_trial: Callable[[Trial], None],
    allowed: Callable[[Params], bool] = lambda params: True,
) -> list[Trial]:
    """Resumes the study in `folder`. `on_trial` also hears of the trials that were stored earlier.

    `evaluate` gives None to stop early. Values that are not `allowed` together are never proposed.
    """
    with locked(folder / ".lock", f"the study in {folder}", wait=False):
        database = _Database(folder / "study.db")
        stored = database.trials()
        trials: list[Trial] = []
        history = scratch_study(definition, ())
        for number in range(planned_trials(definition)):
            if number < len(stored):
                trial = stored[number]
            else:
                tried = {tuple(each.params.values()) for each in trials}
                fresh = (
                    each
                    for each in _proposals(definition, history, number)
                    if tuple(each.values()) not in tried
                )
                if (params := next(filter(allowed, fresh), None)) is None:
                    break
                if (evaluated := evaluate(number, params)) is None:
                    break
                trial = evaluated
                database.add(trial, definition)
            trials.append(trial)
            history.add_trial(_for_optuna(trial, definition))
            on_trial(trial)
    return trials


def scratch_study(definition: StudyDefinition, trials: Sequence[Trial]) -> optuna.Study:
    """In memory, and without the trials' records, which Optuna would copy at every turn."""
    study = new_study()
    study.add_trials(_for_optuna(trial, definition) for trial in trials)
    return study


def _proposals(definition: StudyDefinition, history: optuna.Study, number: int) -> Iterator[Params]:
    """They depend on the seed and history alone, so a resumed study goes the same way.

    TPE often repeats itself on a small space, so a repeat has one value redrawn at a time until it is new.
    Every combination comes last, so that a space is searched to its end.
    """
    space, random = definition.space, np.random.default_rng([definition.seed, number])
    history.sampler = optuna.samplers.TPESampler(
        seed=int(random.integers(2**32)), n_startup_trials=_RANDOM_TRIALS
    )
    labels = (asked := history.ask(_distributions(definition))).params
    history.tell(asked, state=optuna.trial.TrialState.FAIL)  # ignored from here on: it may yet be redrawn
    params = {key: next(each for each in space[key] if _label(each) == labels[key]) for key in space}
    yield params
    for key in random.choice(list(space), _REDRAWS).tolist() if space else ():
        params = params | {key: space[key][random.integers(len(space[key]))]}
        yield params
    for values in itertools.product(*space.values()):
        yield dict(zip(space, values, strict=True))


def _label(choice: Choice) -> bool | float | str:
    return json.dumps(choice) if isinstance(choice, tuple) else choice


def _distributions(definition: StudyDefinition) -> dict[str, BaseDistribution]:
    return {key: CategoricalDistribution([*map(_label, each)]) for key, each in definition.space.items()}


def _for_optuna(scored: Trial, definition: StudyDefinition, **attributes: object) -> FrozenTrial:
    return optuna.trial.create_trial(
        # A trial that never traded has no Sharpe. It breaks a constraint, so TPE ranks it by that alone.
        values=scored.objectives or (0.0, 0.0),
        params={key: _label(value) for key, value in scored.params.items()},
        distributions=_distributions(definition),
        constraints=scored.violations,
        user_attrs=attributes,
    )


class _Database:
    def __init__(self, path: Path) -> None:
        self._subject = f"the study {path}"
        with self._explained():
            self._study = new_study(
                storage=f"sqlite:///{quote(str(path))}", study_name="desk", load_if_exists=True
            )
            found = self._study.user_attrs.get("format_version")
            require_format(self._subject, found, Format.STUDY)
            if found is None:
                self._study.set_user_attr("format_version", Format.STUDY)

    def trials(self) -> list[Trial]:
        with self._explained():
            return [Trial.model_validate(each.user_attrs["trial"]) for each in self._study.trials]

    def add(self, trial: Trial, definition: StudyDefinition) -> None:
        record = trial.model_dump(mode="json") | {"wall_time": to_jsonable_python(trial.wall_time)}
        frozen = _for_optuna(trial, definition, trial=record)
        with explained(self._subject, _IF_DAMAGED):
            self._study.add_trial(frozen)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with explained(self._subject, _IF_DAMAGED):
                yield
        except RuntimeError as error:  # Optuna's word for another version of its tables
            raise BadInputError(
                f"Cannot use {self._subject}: another version of Optuna wrote it. {_IF_DAMAGED}"
            ) from error
        except (ValueError, LookupError, TypeError) as error:  # SQLite checks its structure alone
            raise damaged(self._subject, "a record cannot be read", _IF_DAMAGED) from error
