"""Charts of a study's trials, and of its coordinator's learning."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from local_agents.backtest.statistics import ConfidenceInterval
from local_agents.learning.coordinator.training import CurvePoint
from local_agents.report.charts.drawing import INK, MUTED, OWN, SELL, Chart, Key, Width, canvas, short, svg_of
from local_agents.tune.definition import Choice
from local_agents.tune.trial import Trial, TrialState

_FRONT = "#0891b2"
_LABEL_CHARACTERS = 34  # that fit across a setting's chart
_MOST_LABELS = 7
_STYLES: dict[Key, dict[str, Any]] = {
    Key("✕", MUTED, "infeasible"): {"marker": "x", "markeredgewidth": 1.3},
    Key("●", MUTED, "feasible"): {"marker": "o", "markeredgecolor": "white", "markersize": 7},
    Key("●", _FRONT, "Pareto front"): {"marker": "o", "markeredgecolor": "white", "markersize": 8},
    Key("★", OWN, "chosen"): {"marker": "*", "markeredgecolor": "white", "markersize": 15},
}


class TrialCharts:
    """In each chart, the height of a trial's mark is its Sharpe ratio."""

    def __init__(self, trials: Sequence[Trial], front: Sequence[Trial], chosen: Trial | None) -> None:
        self._trials, self._front = trials, front
        on_front = {trial.number for trial in self._front}

        def standing(trial: Trial) -> int:
            picked = chosen is not None and trial.number == chosen.number
            return (trial.state is TrialState.COMPLETE) + (trial.number in on_front) + picked

        groups = {key: [each for each in trials if standing(each) == at] for at, key in enumerate(_STYLES)}
        self._groups = {key: group for key, group in groups.items() if group}
        self._keys = [*reversed(self._groups)]

    def pareto(self) -> Chart:
        with canvas(Width.HALF, 190, x_label="Calmar objective") as (axes,):
            front = sorted(self._front, key=lambda trial: trial.calmar)
            axes.plot([each.calmar for each in front], [*map(_sharpe, front)], color=_FRONT, linewidth=1)
            self._scatter(axes, lambda trial: trial.calmar)
            _numbers(axes, "Sharpe")
            return Chart("Pareto front", svg_of(axes), Width.HALF, self._keys)

    def tokens(self) -> Chart:
        with canvas(Width.HALF, 190, x_label="tokens asked for, cached or not") as (axes,):
            self._scatter(axes, lambda trial: trial.nominal_tokens)
            _numbers(axes, "Sharpe")
            return Chart("Sharpe against tokens", svg_of(axes), Width.HALF, self._keys)

    def setting(self, key: str, choices: Sequence[Choice], remark: str) -> Chart:
        def place(trial: Trial) -> float:  # spread sideways, since many trials score the same
            return choices.index(trial.params[key]) + (trial.number * 0.618 % 1 - 0.5) * 0.4

        with canvas(Width.THIRD, 100) as (axes,):
            for at, choice in enumerate(choices):
                if sharpes := [_sharpe(each) for each in self._trials if each.params[key] == choice]:
                    axes.plot([at - 0.33, at + 0.33], [fmean(sharpes)] * 2, color=INK, linewidth=1.5)
            self._scatter(axes, place)
            labelled = range(0, len(choices), -(-len(choices) // _MOST_LABELS))
            room = _LABEL_CHARACTERS // len(labelled)
            axes.set_xticks(labelled, [_label(choices[at], room) for at in labelled])
            axes.set_xlim(-0.5, len(choices) - 0.5)
            return Chart(key, svg_of(axes), Width.THIRD, remark=remark)

    def shrinkage(self, folds: Sequence[tuple[float, float]], interval: ConfidenceInterval | None) -> Chart:
        """`folds` has each choice's Sharpe ratio in its search and after it. `interval` is the holdout's."""
        keys = [Key("●", SELL, "holdout" if len(folds) == 1 else "each fold, unseen")]
        with canvas(Width.HALF, 190) as (axes,):
            if interval:
                axes.plot([1, 1], interval, color=SELL, alpha=0.25, linewidth=9, solid_capstyle="butt")
                keys.append(Key("band", SELL, "the holdout's 90% interval"))
            for pair in folds:
                axes.plot([0, 1], pair, color=OWN, linewidth=1.2)
                axes.plot(1, pair[1], color=SELL, marker="o", markersize=7)
            self._scatter(axes, lambda _: 0)
            axes.axhline(0, color=MUTED, linewidth=0.8, zorder=1)
            axes.set_xticks([0, 1], ["search", "holdout"])
            axes.set_xlim(-0.4, 1.4)
            return Chart("Sharpe", svg_of(axes), Width.HALF, [*self._keys[:1], *keys])

    def _scatter(self, axes: Axes, place: Callable[[Trial], float]) -> None:
        for key, group in self._groups.items():
            axes.plot([*map(place, group)], [*map(_sharpe, group)], " ", color=key.colour, **_STYLES[key])


def learning_chart(curve: Sequence[CurvePoint]) -> Chart:
    keys = [Key("solid", MUTED, "on those decisions"), Key("solid", OWN, "on the window's last quarter")]
    with canvas(Width.WHOLE, 130, x_label="decisions learned from") as (axes,):
        counts = [point.decisions for point in curve]
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.plot(counts, [point.fitted for point in curve], color=MUTED, marker="o", markersize=4)
        axes.plot(counts, [point.later for point in curve], color=OWN, marker="o", markersize=4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return Chart("Mean reward over that of the chosen settings", svg_of(axes), Width.WHOLE, keys)


def _sharpe(trial: Trial) -> float:
    """Leaving out the trials with none would flatter a value that mostly stops the desk from trading."""
    return trial.metrics.sharpe or 0


def _numbers(axes: Axes, y_label: str) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(short))
    axes.set_xmargin(0.08)
    axes.set_ylabel(y_label)


def _label(choice: Choice, room: int) -> str:
    """Paths and lists differ at their ends."""
    text = ",".join(choice) if isinstance(choice, tuple) else str(choice)
    return text if len(text) <= room else "…" + text[1 - room :]
