"""What every layout of statements goes through on its way to the store."""

import numpy as np
import pandas as pd

from local_agents.errors import BadInputError
from local_agents.market.calendar.exchanges import Exchange
from local_agents.market.calendar.instants import YEARS

Statements = tuple[pd.DataFrame, pd.DataFrame, list[str]]
"""Statement rows, profile rows and warnings."""

BALANCES = ("assets", "liabilities", "equity", "debt", "cash", "shares_outstanding", "public_float")
# The latest usual deadline: four months for a foreign filer's annual report. A quarter gets the same,
# because a fourth quarter comes with the annual report and a table does not say which one that is.
FILING_LAG = pd.Timedelta(days=123)

_OUTFLOWS = ("capital_expenditure", "dividends_paid")
_COUNTS = ("shares_outstanding", "diluted_shares", "public_float")
_NEVER_NEGATIVE = ("assets", "liabilities", "debt", "cash")
_KEY = ["known_at", "metric", "end", "start"]


def statement_rows(figures: pd.DataFrame, exchange: Exchange) -> tuple[pd.DataFrame, list[str]]:
    """From `metric start end value form known_at`, with NaT for an unknown filing time."""
    metric, value, end = figures["metric"], figures["value"].astype("float64"), figures["end"]
    balance = metric.isin(BALANCES)
    filed = figures["known_at"].dt.tz_convert(exchange.zone).dt.tz_localize(None)
    faults = {
        "with no readable period": ~end.dt.year.isin(YEARS) | ~(balance | (figures["start"] < end)),
        "filed before the period ended": filed < end,
        "with an impossible value": ~np.isfinite(value)
        | (metric.isin(_NEVER_NEGATIVE) & (value < 0))
        | (metric.isin(_COUNTS) & (value <= 0)),
    }
    warnings = [
        f"{_counted(marked)} {fault} left out ({', '.join(metric[marked].unique()[:3])})"
        for fault, marked in faults.items()
        if marked.any()
    ]
    rows = figures.assign(
        start=figures["start"].mask(balance),
        value=value.mask(metric.isin(_OUTFLOWS), value.abs()),  # Vendors give these either sign.
        estimated=figures["known_at"].isna(),
    )[~pd.DataFrame(faults).any(axis=1)]
    if rows.empty:
        raise BadInputError(
            "; ".join(["it has no usable statement figure, such as revenue or net income", *warnings])
            + "; give the statements of an operating company"
        )
    if rows["estimated"].any():
        late = pd.Series(exchange.day_ends(pd.DatetimeIndex(rows["end"] + FILING_LAG)), index=rows.index)
        rows["known_at"] = rows["known_at"].fillna(late)
        warnings.append(
            f"{_counted(rows['estimated'])} with no filing date, known from {FILING_LAG.days} days after the "
            "period; figures must be as first filed, not restated or adjusted for later splits"
        )
    rows = rows.astype({"start": "M8[ns]", "end": "M8[ns]", "known_at": "datetime64[ns, UTC]"})
    rows = rows.drop_duplicates(_KEY, keep="last").sort_values(_KEY, ignore_index=True)
    return rows[["known_at", "estimated", "metric", "start", "end", "value", "form"]], warnings


def profile_rows(rows: pd.DataFrame, name: str, currency: str) -> pd.DataFrame:
    """The currency holds from the first filing. The name is today's, so it counts from the last."""
    profile = rows.iloc[[0, -1]][["known_at", "estimated"]].assign(
        name=["", " ".join(name.split())], sector="", industry="", country="", currency=currency
    )
    profile = profile[(profile["name"] != "") | (profile["currency"] != "")]
    return profile.drop_duplicates("known_at", keep="last").reset_index(drop=True)


def _counted(marked: pd.Series) -> str:
    return f"{marked.sum()} figure{'s' if marked.sum() > 1 else ''}"
