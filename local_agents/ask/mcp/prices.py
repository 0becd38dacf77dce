"""A day's price and a period's statistics, from a view."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from local_agents.ask.mcp.results import Amount, DayMove, DayPrice, PeriodStatistics
from local_agents.ask.parse.periods import rolling
from local_agents.ask.wording import joined
from local_agents.backtest.metrics import annual_return, cumulative_return, period_return, sharpe
from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import exchange_of, local_day
from local_agents.market.calendar.open_days import missing_sessions
from local_agents.market.returns import bar_returns
from local_agents.market.view import MarketView

LONGEST_CLOSURE = timedelta(days=10)
_FEWEST_FOR_VOLATILITY = 3


def _require_past(day: date, today: date) -> None:
    if day > today:
        raise BadInputError(f"Nothing is known about {day} as of {today}. Ask about an earlier day.")


def period_end(start: date | None, end: date | None, today: date) -> date:
    """Today at the latest. Refuses a period that has not begun, or that runs backwards."""
    _require_past(start or today, today)
    end = min(end or today, today)
    if start and start > end:
        raise BadInputError(f"The period starts on {start}, after its end on {end}. Swap the two.")
    return end


def bars_until(view: MarketView, day: date) -> pd.DataFrame:
    """The bars up to a day, the last of them recent enough to stand for it."""
    _require_past(day, local_day(view.ticker, view.at))
    known = view.prices()
    bars = known[known.index.date <= day]
    if bars.empty:
        first = f"its prices begin on {known.index[0].date()}" if len(known) else "none was known by then"
        raise BadInputError(f"{view.ticker} has no price for {day}: {first}. Import earlier prices.")
    if day - (last := bars.index[-1].date()) > LONGEST_CLOSURE:
        raise BadInputError(
            f"{view.ticker} has no price for {day}: the latest before it is from {last}, which is stale. "
            f"Run `local-agents data fetch {view.ticker}`, or import prices."
        )
    return bars


def day_price(view: MarketView, day: date | None) -> DayPrice:
    today = local_day(view.ticker, view.at)
    bars = bars_until(view, day or today)
    bar, session = bars.iloc[-1], bars.index[-1].date()
    view.require_explained(session, session, lookback=1)
    return DayPrice(
        ticker=view.ticker,
        as_of=today,
        note=joined([_no_close(day, session), _split_after(view, session)]),
        currency=view.currency,
        date=session,
        **bar[["open", "high", "low", "close"]],
        volume=_volume(bar["volume"]),
        change_percent=_percent(bar["close"] / bars["close"].iloc[-2]) if len(bars) > 1 else None,
    )


def period_bars(view: MarketView, start: date | None, end: date | None) -> tuple[pd.DataFrame, date, date]:
    """From the close before the period, with the period's first and last day. By default it is a year."""
    end = period_end(start, end, local_day(view.ticker, view.at))
    history = bars_until(view, end)
    start = start or rolling(end, "year").first
    if len(history) < 2:
        raise BadInputError(
            f"{view.ticker} has no price before {end} to measure from. Import earlier prices."
        )
    earlier = int((history.index.date < start).sum())
    bars = history.iloc[min(max(earlier, 1), len(history) - 1) - 1 :]
    view.require_explained(bars.index[0].date(), bars.index[-1].date())
    return bars, start, end


def period_statistics(
    view: MarketView,
    start: date | None,
    end: date | None,
    risk_free_rate: float = 0.0,
    invested: float | None = None,
) -> PeriodStatistics:
    bars, start, end = period_bars(view, start, end)
    inside, close, days = bars.iloc[1:], bars["close"], bars.index.date
    changes = (close / close.shift()).to_numpy()[1:]
    returns = bar_returns(bars)[1:]
    # As in a backtest, a session with no bar has passed all the same.
    elapsed = np.append(returns, np.zeros(len(missing_sessions(exchange_of(view.ticker), bars.index))))
    excess = elapsed - period_return(risk_free_rate, view.days_per_year)
    high, low, total = inside["high"].max(), inside["low"].min(), cumulative_return(returns)
    volatile = len(returns) >= _FEWEST_FOR_VOLATILITY

    def move(at: np.intp) -> DayMove:
        return DayMove(previous=days[at], date=days[at + 1], change_percent=_percent(changes[at]))

    return PeriodStatistics(
        ticker=view.ticker,
        as_of=local_day(view.ticker, view.at),
        note=joined(
            [
                f"{view.ticker}'s stored prices begin only on {days[0]}." * (start <= days[0]),
                f"The close of {days[0]} is the last one stored before the period."
                if start - days[0] > LONGEST_CLOSURE
                else "",
                _no_close(end, days[-1]) if days[-1] < start else "",
                _split_after(view, days[0]),
            ]
        ),
        currency=view.currency,
        base_date=days[0],
        base_close=close.iloc[0],
        last_date=days[-1],
        last_close=close.iloc[-1],
        change_percent=_percent(close.iloc[-1] / close.iloc[0]),
        total_return_percent=100 * total,
        high=high,
        high_date=inside["high"].idxmax().date(),
        low=low,
        low_date=inside["low"].idxmin().date(),
        average_close=inside["close"].mean(),
        average_volume=_volume(inside["volume"].mean()),
        volatility_percent=100 * returns.std(ddof=1) * np.sqrt(view.days_per_year) if volatile else None,
        max_drawdown_percent=-_percent((close / close.cummax()).min()),
        best_day=move(changes.argmax()),
        worst_day=move(changes.argmin()),
        annual_return_percent=100 * annual_return(elapsed, view.days_per_year),
        sharpe=sharpe(excess, view.days_per_year) if volatile else None,
        risk_free_percent=100 * risk_free_rate,
        highest_close=inside["close"].max(),
        highest_close_date=inside["close"].idxmax().date(),
        lowest_close=inside["close"].min(),
        lowest_close_date=inside["close"].idxmin().date(),
        below_high_percent=-_percent(close.iloc[-1] / high),
        below_highest_close_percent=-_percent(close.iloc[-1] / inside["close"].max()),
        above_low_percent=_percent(close.iloc[-1] / low),
        total_volume=_volume(inside["volume"].sum()),
        invested=Amount.of(invested) if invested else None,
        grew_to=Amount.of(invested * (1 + total)) if invested else None,
    )


def _percent(factor: float) -> float:
    return 100 * (factor - 1)


def _volume(shares: float) -> Amount | None:
    return Amount.of(round(shares)) if shares > 0 else None


def _no_close(asked: date | None, session: date) -> str:
    return "" if asked in (None, session) else f"There is no close for {asked}, so this is the one before."


def _split_after(view: MarketView, day: date) -> str:
    bars = view.prices()
    later = bars.index[(bars["split"] != 1) & (bars.index.date > day)]
    return f"Prices are adjusted for the split of {later[-1].date()}." if len(later) else ""
