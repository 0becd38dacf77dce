"""Macro series whose past is written long after the fact, so that no release lag makes them safe."""

import re

import pandas as pd

_IN_HINDSIGHT = re.compile(
    r"""
    [A-Z0-9]{2,}REC[DQ]?[MP]?   # recessions as the NBER and the OECD date them: USREC, USRECDM, EUROREC
    | .*RECESSION.*             # the same under a name of the user's
    | JHDUSRGDPBR | RECPROUSM156N   # dated or smoothed by a model that has seen the later data
    | N?GDPPOT | NROU(ST)?      # potential output and the natural rate of unemployment: trends fitted later
    """,
    re.VERBOSE,
)

NO_LAG_IS_SAFE = "its past values were decided long after their dates, so no release lag makes them safe"


def is_dated_in_hindsight(series_id: str) -> bool:
    return _IN_HINDSIGHT.fullmatch(series_id) is not None


def without_hindsight(series_id: str, rows: pd.DataFrame) -> pd.DataFrame:
    """Of such a series, only the values that have a real release date were known when they seem to be."""
    return rows[~rows["estimated"]] if is_dated_in_hindsight(series_id) else rows
