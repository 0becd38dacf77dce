"""What a reader of a run's returns should know about its account, its decisions, its fills and its data."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum

import numpy as np
import pandas as pd

from local_agents.backtest.result import Cut, CutReason, Fill, FillReason, Simulation
from local_agents.backtest.run import Backtest
from local_agents.backtest.simulator.prices import SESSIONS_TO_DELISTING, delisting_day
from local_agents.backtest.window import Window, sessions
from local_agents.desk.decision import Outcome
from local_agents.market.bar_status import BarStatus, session_bars, statuses
from local_agents.market.bar_times import days_of
from local_agents.market.calendar.exchanges import exchange_of
from local_agents.market.calendar.open_days import missing_sessions, open_days
from local_agents.market.kinds import Kind
from local_agents.market.share_basis import looks_like_split
from local_agents.market.symbols import is_simulated
from local_agents.market.view import Market

ONLY_SURVIVORS = (
    "This universe holds only survivors: no name leaves it or is delisted in the window. If its names were "
    "chosen later, returns are flattered. Give --universe FILE with dates, and the names that left."
)

_MOST_NAMED = 5
_ROUNDED_PRICE = 1e-4
_QUARTER = 60  # sessions; a shorter window mostly holds no dividend
_MONTH = pd.Timedelta(days=31)


_ONE_SIDED = 0.9


class Doubt(Enum):
    """Each is the sentence that tells of it."""

    JUMP = (
        "Prices jump overnight by over a factor of 1.4 with no split or payout to explain it: {}. "
        "The run takes that as a real move."
    )
    MENDED = (
        "A split, a payout or a unit is not taken as the source listed it, since its other figures show "
        "otherwise: {}. If a jump there was real, run `local-agents data split TICKER DATE=1`."
    )
    LATE_START = "Prices start after the window does: {}. Nothing is held before them."
    EARLY_END = (
        "Prices end before the window does: {}. A holding stays at its last close, and is cashed as delisted "
        "if the run goes on for five more sessions."
    )
    GAP = "Sessions are missing from the prices: {}. A holding is kept through a gap, and an order waits."
    HALT = "Bars with no volume are taken as a halt, in which nothing trades: {}."
    SHUT_DAY = "Rows for days on which the exchange was shut are left out: {}."
    SPECIAL_SESSION = "Bars on days that the exchange's calendar lacks show real trading, and are traded: {}."
    VOLUME_LOST = "Bars have no volume though their prices move, and are traded: {}."
    OUTSIDE_RANGE = "An open or a close lies outside its bar's range, so stops may fill wrongly: {}."
    NO_DIVIDENDS = (
        "The prices say nothing of dividends, so none is paid: {}. If there were any, import a file with "
        "dividends or an adjusted close."
    )
    ESTIMATED_TIMES = "Headlines or posts have no time of day, and count as known at their day's end: {}."


_OF_STATUS = {
    BarStatus.HALTED: Doubt.HALT,
    BarStatus.SHUT: Doubt.SHUT_DAY,
    BarStatus.SPECIAL_SESSION: Doubt.SPECIAL_SESSION,
    BarStatus.VOLUME_LOST: Doubt.VOLUME_LOST,
}


def flag_margin_calls(simulation: Simulation) -> list[str]:
    """It comes before all else, since it changes what every figure means."""
    calls = [fill for fill in simulation.fills if fill.reason is FillReason.MARGIN_CALL]
    sentences = [f"A margin call closed {_when(calls)}."] if calls else []
    if simulation.is_ruined:
        day = simulation.days[simulation.equity.to_numpy() <= 0][0].date()
        sentences.append(f"The account had lost all its equity on {day}, so it has no Sharpe ratio or alpha.")
    return [" ".join(sentences)] if sentences else []


def flag_outcomes(outcomes: Mapping[Outcome, int], *, is_ranked: bool = False) -> list[str]:
    """What a reader should know about the decisions behind the returns. A ranked book follows leans."""
    total, flags = sum(outcomes.values()), []
    if failed := outcomes[Outcome.FAILED]:
        flags.append(f"{failed} of {total} decisions failed. They are not holds, and placed no order.")
    commonest = max(outcomes, key=lambda outcome: outcomes[outcome])
    if total > 1 and not is_ranked and outcomes[commonest] / total >= _ONE_SIDED:
        flags.append(
            f"One outcome, {commonest}, makes up {outcomes[commonest] / total:.0%} of the {total} decisions, "
            "so the result may say more about the settings than about the evidence."
        )
    return flags


def flag_doubts(market: Market, window: Window, runs: Iterable[Backtest], *, reads_text: bool) -> list[str]:
    """`runs` are all that the result shows, its baselines included."""
    return [*flag_data(market, window, reads_text=reads_text), *_of_fills([run.simulation for run in runs])]


def flag_survivors(market: Market, window: Window) -> list[str]:
    """For a run on a universe, be it a file or a list of tickers, from which no name drops out."""
    if market.simulated or len(market.tickers) < 2:
        return []
    end = sessions(market, window)[-1]
    for ticker in market.tickers:
        spans = market.universe.of(ticker) if market.universe else []
        if any(each.last and window.first <= each.last < end.date() for each in spans):
            return []
        if pd.Timestamp(window.first) < delisting_day(market, ticker) <= end:
            return []
    return [ONLY_SURVIVORS]


def flag_data(market: Market, window: Window, *, reads_text: bool = False) -> list[str]:
    """A sentence for each kind of doubt. It is read from the bars, whenever they were stored."""
    found = _find(market, window, reads_text)
    return [doubt.value.format(_tickers_text(details)) for doubt, details in found.items() if details]


def obstacles(market: Market, window: Window) -> list[str]:
    """By name, what could hold back a ticker's fills in the window. Clean data has none."""
    found = _find(market, window, reads_text=False)
    kinds = (Doubt.EARLY_END, Doubt.GAP, Doubt.HALT, Doubt.SHUT_DAY)
    names = [f"{doubt.name} {ticker}" for doubt in kinds for ticker in found[doubt]]
    for ticker in sorted(market.tickers):
        locked = market.bars(ticker).index[statuses(market, ticker) == BarStatus.LOCKED]
        if window.covers(days_of(market, locked)).any():
            names.append(f"{BarStatus.LOCKED.name} {ticker}")
    return names


def _find(market: Market, window: Window, reads_text: bool) -> dict[Doubt, dict[str, str]]:
    """For each doubt, the tickers that it concerns, and when."""
    traded = sessions(market, window)
    found: dict[Doubt, dict[str, str]] = {doubt: {} for doubt in Doubt}
    for ticker in sorted(market.tickers):
        for doubt, days in _days_in_doubt(market, ticker, window, reads_text):
            if len(inside := days[window.covers(days)]):
                found[doubt][ticker] = _days_text(inside)
        for doubt, detail in _short_ends(market, ticker, window, traded):
            found[doubt][ticker] = detail
        if len(traded) >= _QUARTER and _may_pay(ticker) and not market.states_dividends(ticker):
            found[Doubt.NO_DIVIDENDS][ticker] = ""
    return found


def _days_text(days: pd.DatetimeIndex) -> str:
    first, last = days.min().date(), days.max().date()
    return f"on {first}" if first == last else f"on {days.nunique():,} days from {first} to {last}"


def _tickers_text(details: Mapping[str, str]) -> str:
    named = [f"{ticker} {detail}".strip() for ticker, detail in details.items()][:_MOST_NAMED]
    more = len(details) - len(named)
    return "; ".join(named) + (f"; and {more:,} more" if more else "")


def _days_in_doubt(
    market: Market, ticker: str, window: Window, reads_text: bool
) -> Iterator[tuple[Doubt, pd.DatetimeIndex]]:
    exchange, stored = exchange_of(ticker), days_of(market, market.bars(ticker).index)
    for status, doubt in _OF_STATUS.items():
        yield doubt, stored[statuses(market, ticker) == status]
    yield Doubt.MENDED, days_of(market, market.mended(ticker))
    bars = session_bars(market, ticker)
    days = days_of(market, bars.index)
    yield Doubt.GAP, missing_sessions(exchange, days.unique())
    opens, high, low, close, paid = (bars[name] for name in ("open", "high", "low", "close", "dividend"))
    # The move into the window's first bar is no part of the run.
    overnight = (opens + paid) / close.where(window.covers(days)).shift()
    yield Doubt.JUMP, days[looks_like_split(overnight)]
    outside = np.maximum(np.maximum(opens, close) / high, low / np.minimum(opens, close)) > 1 + _ROUNDED_PRICE
    yield Doubt.OUTSIDE_RANGE, days[outside]
    if reads_text:
        texts = (market.rows(ticker, kind) for kind in (Kind.NEWS, Kind.SOCIAL))
        estimated = pd.concat(each["known_at"][each["estimated"]] for each in texts)
        yield Doubt.ESTIMATED_TIMES, exchange.local_dates(estimated)


def _short_ends(
    market: Market, ticker: str, window: Window, traded: pd.DatetimeIndex
) -> Iterator[tuple[Doubt, str]]:
    """The run is `traded`, which a window may overshoot by some days, as one that ends today does."""
    first, last = days_of(market, session_bars(market, ticker).index[[0, -1]])
    around = open_days(exchange_of(ticker), first - _MONTH, last + _MONTH)
    around = around[window.covers(around)]
    if market.universe:  # prices are not missed on days when the ticker is no member
        around = around[np.array([market.is_member(ticker, day) for day in around.date], bool)]
    for doubt, day, lacking in (
        (Doubt.LATE_START, first, around[around < first]),
        (Doubt.EARLY_END, last, around[around > last]),
    ):
        if len(lacking) >= SESSIONS_TO_DELISTING or lacking.isin(traded).any():
            yield doubt, f"on {day.date()}"


def _may_pay(ticker: str) -> bool:
    """An index, a coin, a currency or a simulated company pays nothing."""
    return not (ticker.startswith("^") or exchange_of(ticker).round_the_clock or is_simulated(ticker))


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
    return _tickers_text({ticker: _days_text(pd.DatetimeIndex(days[ticker])) for ticker in sorted(days)})
