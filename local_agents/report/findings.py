"""The sentences on a result's size, its costs and the desk's process."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING

from local_agents.report.blocks import Table

if TYPE_CHECKING:
    from local_agents.backtest.result import Simulation
    from local_agents.backtest.statistics import ConfidenceInterval, Estimates
    from local_agents.desk.decision import Outcome
    from local_agents.strategies.diagnostics import Diagnostics, Rounds


def estimate_lines(estimates: "Estimates | None") -> list[str]:
    if estimates is None or estimates.alpha is None:
        return []
    span = estimates.sharpe_interval
    sharpe = " Sharpe's 90% interval is {:.2f} to {:.2f}.".format(*span) if span else ""
    return [
        f"Against buy-and-hold: beta {estimates.beta:.2f}, alpha {estimates.alpha:.1f}% a year"
        f"{interval_text(estimates.alpha_interval) or ', which may be luck: it has no interval'}.{sharpe}"
    ]


def interval_text(interval: "ConfidenceInterval | None") -> str:
    return " (90% interval {:.2f} to {:.2f})".format(*interval) if interval else ""


def cost_lines(simulation: "Simulation") -> list[str]:
    borrow = f" and borrow cost {simulation.borrow_cost:,.2f}" if simulation.borrow_cost else ""
    cuts = Counter(cut.reason for cut in simulation.cuts)
    return [
        f"Fees {simulation.fees:,.2f}{borrow} on a turnover of {simulation.turnover:.2f} times equity; "
        f"average exposure {simulation.exposure:.0%}. Slippage is in the fill prices, not in the fees.",
        *([f"Cash earned {simulation.interest:,.2f} of interest."] if round(simulation.interest, 2) else []),
        f"Orders cut: {', '.join(f'{count} {reason}' for reason, count in cuts.items()) or 'none'}.",
    ]


def outcomes_text(outcomes: Mapping["Outcome", int]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())


def process_lines(process: "Diagnostics") -> list[str]:
    vetoes, swayed = process.vetoes, process.persuasion
    lines = [
        f"Decisions: {outcomes_text(process.outcomes)}; {process.tokens_per_decision or 0:,.0f} tokens each."
    ]
    if vetoes.by_limits + vetoes.by_manager:
        lines.append(
            f"Vetoes: {vetoes.by_limits} by the limits and {vetoes.by_manager} by the manager, which "
            f"{'cost' if vetoes.saved < 0 else 'saved'} {abs(vetoes.saved):.2f} points of CR."
        )
    if swayed.debated:
        lines.append(
            f"Debate: {_consensus(process.debate)}. It changed the view in {swayed.changed}: "
            f"{swayed.better} for the better, {swayed.worse} for the worse."
        )
    if process.review.held:
        lines.append(f"Review: {_consensus(process.review)}.")
    return lines


def lean_lines(process: "Diagnostics", whose: str = "The desk's") -> list[str]:
    spread = "ran from {min:.2f} to {max:.2f}, and 80% of it from {p10:.2f} to {p90:.2f}"
    return [f"{whose} lean (over 0.5 points up) {spread.format(**process.lean)}."] if process.lean else []


def roles_table(process: "Diagnostics") -> Table:
    rows = [
        [role.replace("_", " "), skill.forecasts, skill.hit_rate, skill.brier]
        for role, skill in process.roles.items()
    ]
    return Table(("", "forecasts", "hit rate", "Brier"), rows)


def roles_note(process: "Diagnostics") -> str:
    """Only for a process in which some role made a forecast."""
    return f"Always saying up would hit {process.share_up:.2f}, and saying a half scores a Brier of 0.25."


def _consensus(rounds: "Rounds") -> str:
    mean = f", after {rounds.mean_rounds:.1f} rounds on average" if rounds.agreed else ""
    return f"consensus in {rounds.agreed} of {rounds.held}{mean}"
