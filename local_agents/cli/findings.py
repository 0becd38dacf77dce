"""The verdict and the roles' record, as a backtest and a study print them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from local_agents.report.findings import estimate_lines, roles_note, roles_table
from local_agents.report.terminal import table

if TYPE_CHECKING:
    from local_agents.backtest.statistics import Estimates
    from local_agents.backtest.verdict import Judgement
    from local_agents.strategies.diagnostics import Diagnostics


def verdict_text(judgement: "Judgement", estimates: "Estimates | None", flags: Sequence[str]) -> str:
    verdict = f"Verdict: {judgement.verdict}. {judgement.reason}"
    return "\n".join([verdict, *estimate_lines(estimates), *(f"Note: {flag}" for flag in flags)])


def roles_text(process: "Diagnostics") -> str | None:
    return f"{table(*roles_table(process))}\n{roles_note(process)}" if process.roles else None
