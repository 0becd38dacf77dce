"""Where a workspace keeps what the desk decided."""

from pathlib import Path
from typing import NamedTuple


class DecisionFiles(NamedTuple):
    """The folders of `decide`'s and of `backtest`'s records, and the journal."""

    decided: Path
    backtested: Path
    journal: Path
