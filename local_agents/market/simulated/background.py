"""Invented filings, insider trades, order books and macro series. None is drawn from the tone or from a
later price, so none predicts anything: they are what a desk must learn to pass over."""

import numpy as np
import pandas as pd

from local_agents.market.calendar.exchanges import NEW_YORK

# Two years of statements and macro values come before the prices, for comparisons with a year ago.
_HISTORY = pd.DateOffset(years=2)
_PRICE_TO_EARNINGS = 15
_OF_QUARTERLY_REVENUE = {
    "gross_profit": 0.4,
    "operating_income": 0.13,
    "net_income": 0.1,
    "operating_cash_flow": 0.14,
    "capital_expenditure": 0.05,
}
_BALANCES_OF_QUARTERLY_REVENUE = {"liabilities": 2.6, "equity": 2.4, "debt": 1.6, "cash": 0.5}
_INSIDERS = {
    "Ilse Varnock": "Chief Executive Officer",
    "Tobiah Quill": "Chief Financial Officer",
    "Marit Oszlan": "Director",
    "Dov Penhallick": "Director",
}
_INSIDER_TRADES_PER_SESSION = 0.03


def draw_statements(bars: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """Three quarterly reports a year, and an annual one from which the fourth quarter must be derived."""
    quarters = pd.period_range(bars.index[0] - _HISTORY, bars.index[-1], freq="Q")
    shares = round(random.uniform(4e8, 8e8), -5)

    def wobble(size: float) -> np.ndarray:
        return np.exp(size * random.standard_normal(len(quarters)))

    usual_revenue = (
        bars["open"].iloc[0] * shares / _PRICE_TO_EARNINGS / _OF_QUARTERLY_REVENUE["net_income"] / 4
    )
    revenue = usual_revenue * wobble(0.015)
    flows, balances = (
        pd.DataFrame({name: revenue * share * wobble(0.02) for name, share in of.items()}, quarters).round(-3)
        for of in (_OF_QUARTERLY_REVENUE, _BALANCES_OF_QUARTERLY_REVENUE)
    )
    flows["revenue"] = revenue.round(-3)
    balances = balances.assign(assets=balances["liabilities"] + balances["equity"], shares_outstanding=shares)
    ends, annual = quarters.end_time.normalize(), quarters.quarter == 4
    delays = pd.to_timedelta(random.integers(28, 39, len(quarters)) + 20 * annual, unit="D")
    rows = []
    for n, filed in enumerate(_on_a_weekday(ends + delays, "16:30:00")):
        first, form = (n - 3, "10-K") if annual[n] else (n, "10-Q")
        period = dict(flows.iloc[first : n + 1].sum())
        period |= {"eps_diluted": round(period["net_income"] / shares, 2), "diluted_shares": shares}
        for start, figures in ((quarters[first].start_time, period), (pd.NaT, balances.iloc[n])):
            rows += [(filed, metric, start, ends[n], value, form) for metric, value in figures.items()]
    statements = pd.DataFrame(rows, columns=["known_at", "metric", "start", "end", "value", "form"])
    return statements[statements["known_at"] <= bars["known_at"].iloc[-1]]


def draw_insider_trades(bars: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """As many purchases as sales, each filed after the close two sessions later."""
    session = np.flatnonzero(random.random(len(bars) - 3) < _INSIDER_TRADES_PER_SESSION)
    insiders = random.choice(list(_INSIDERS), len(session)).tolist()
    return pd.DataFrame(
        {
            "known_at": pd.DatetimeIndex(bars["known_at"])[session + 2] + pd.Timedelta(hours=2),
            "traded_on": bars.index[session],
            "insider": insiders,
            "title": [_INSIDERS[name] for name in insiders],
            "code": random.choice(["P", "S"], len(session)),
            "shares": 100.0 * random.integers(2, 20, len(session)),
            "price": bars["close"].to_numpy()[session],
        }
    )


def draw_book(bars: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """One snapshot at each close."""
    half_spread = 0.01 * random.integers(1, 4, len(bars))
    sizes = 100 * np.ceil(random.lognormal(2.0, 0.3, (2, len(bars))))
    depths = sizes + 100 * np.ceil(random.lognormal(5.0, 0.08, (2, len(bars))))
    return bars[["known_at"]].assign(
        bid=(bars["close"] - half_spread).round(2),
        ask=(bars["close"] + half_spread).round(2),
        bid_size=sizes[0],
        ask_size=sizes[1],
        bid_depth=depths[0],
        ask_depth=depths[1],
    )


def draw_macro(closes: pd.Series, random: np.random.Generator) -> dict[str, pd.DataFrame]:
    """Monthly series of a calm economy, named after the real ones that they resemble."""
    months = pd.period_range(closes.index[0] - _HISTORY, closes.index[-1], freq="M")

    def released(values: np.ndarray, days_after: int) -> pd.DataFrame:
        known_at = _on_a_weekday(months.end_time.normalize() + pd.Timedelta(days=days_after), "08:30:00")
        rows = pd.DataFrame({"known_at": known_at, "period": months.start_time, "value": values.round(2)})
        return rows[rows["known_at"] <= closes.iloc[-1]]

    prices, jobless, revision, rate = random.standard_normal((4, len(months)))
    jobless = 4.5 + 0.05 * jobless.cumsum()
    return {
        "SIM-CPIAUCSL": released(100 * np.exp(np.cumsum(0.02 / 12 + 0.0005 * prices)), 12),
        "SIM-UNRATE": pd.concat([released(jobless, 5), released(jobless + 0.05 * revision, 35)]),
        "SIM-FEDFUNDS": released(2.5 + 0.05 * rate.cumsum(), 1),
    }


def _on_a_weekday(days: pd.DatetimeIndex, time: str) -> pd.DatetimeIndex:
    weekdays = pd.DatetimeIndex(np.busday_offset(days.to_numpy("M8[D]"), 0, "forward"))
    return NEW_YORK.to_utc(weekdays + pd.Timedelta(time))
