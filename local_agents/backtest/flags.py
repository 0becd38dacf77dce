"""What a reader of a run's returns should know about its account, its decisions, its fills and its data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from local_agents.backtest.doubts import days_text, flag_data, tickers_text
from local_agents.backtest.result import Cut, CutReason, Fill, FillReason, Simulation
from local_agents.backtest.run import Backtest
from local_agents.backtest.window import Window
from local_agents.desk.decision import Outcome
from local_agents.market.view import Market

_ONE_SIDED = 0.9


def flag_margin_calls(simulation: Simulation) -> list[str]:
    """It comes before all else, since it changes what every figure means."""
    calls = [fill for fill in simulation.fills if fill.reason is FillReason.MARGIN_CALL]
    sentences = [f"A margin call closed {_when(calls)}."] if calls else []
    if simulation.is_ruined:
        day = simulation.days[simulation.equity.to_numpy() <= 0][0].date()
        sentences.append(f"The account had lost all its equity on {day}, so it has no Sharpe ratio or alpha.")
    return [" ".join(sentences)] if sentences else []


def flag_doubts(market: Market, window: Window, runs: Iterable[Backtest], *, reads_text: bool) -> list[str]:
    """`runs` are all that the result shows, its baselines included."""
    return [*flag_data(market, window, reads_text=reads_text), *_of_fills([run.simulation for run in runs])]


def flag_outcomes(outcomes: Mapping[Outcome, int]) -> list[str]:
    """What a reader of the returns should know about the decisions behind them."""
    total, flags = sum(outcomes.values()), []
    if failed := outcomes[Outcome.FAILED]:
        flags.append(f"{failed} of {total} decisions failed. They are not holds, and placed no order.")
    commonest = max(outcomes, key=lambda outcome: outcomes[outcome])
    if total > 1 and outcomes[commonest] / total >= _ONE_SIDED:
        flags.append(
            f"One outcome, {commonest}, makes up {outcomes[commonest] / total:.0%} of the {total} decisions, "
            "so the result may say more about the settings than about the evidence."
        )
    return flags


def _of_fills(runs: list[Simulation]) -> Iterator[str]:
    if locked := [cut for run in runs for cut in run.cuts if cut.reason is CutReason.LOCKED_BAR]:
        yield (
            "Bars with a single price filled no more than their volume, in this run or a baseline, and the "
            f"rest of the order waited: {_when(locked)}."
        )
    if cashed := [fill for run in runs for fill in run.fills if fill.reason is FillReason.DELISTED]:
        yield (
            "Holdings were cashed as delisted at their last close, in this run or a baseline: "
            f"{_when(cashed)}. A real delisting may have paid more or less."
        )


def _when(events: Iterable[Fill | Cut]) -> str:
    days = defaultdict(list)
    for event in events:
        days[event.ticker].append(event.date)
    return tickers_text({ticker: days_text(pd.DatetimeIndex(days[ticker])) for ticker in sorted(days)})
