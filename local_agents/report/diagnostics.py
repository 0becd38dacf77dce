"""What a desk did on the way to its returns: outcomes, vetoes, debate, and each role's record."""

from collections.abc import Iterator, Mapping

from local_agents.desk.decision import Outcome
from local_agents.desk.roles import label
from local_agents.report.blocks import Aside, Block, Prose, Table
from local_agents.strategies.diagnostics import Diagnostics, Rounds


def diagnostics_blocks(found: Diagnostics, *, roles_page_only: bool = False) -> Iterator[Block]:
    yield Prose([*_stage_lines(found), *lean_lines(found, "The desk's")])
    if found.lean:
        yield Aside("A decision's final lean is how far its evidence points up, from 0 to 1.")
    if found.roles:
        rows = [
            [label(role), skill.forecasts, skill.hit_rate, skill.brier] for role, skill in found.roles.items()
        ]
        note = f"Always saying up would hit {found.share_up:.2f}, and saying a half scores a Brier of 0.25."
        yield Table(("", "forecasts", "hit rate", "Brier"), rows, note, page_only=roles_page_only)


def outcomes_text(outcomes: Mapping[Outcome, int]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())


def lean_lines(found: Diagnostics, whose: str) -> list[str]:
    spread = "ran from {min:.2f} to {max:.2f}, and 80% of it from {p10:.2f} to {p90:.2f}"
    return [f"{whose} lean (0.5 is neutral) {spread.format(**found.lean)}."] if found.lean else []


def _stage_lines(found: Diagnostics) -> Iterator[str]:
    vetoes, swayed = found.vetoes, found.persuasion
    yield f"Decisions: {outcomes_text(found.outcomes)}; {found.tokens_per_decision or 0:,.0f} tokens each."
    if vetoes.by_limits + vetoes.by_manager:
        yield (
            f"Vetoes: {vetoes.by_limits} by the limits and {vetoes.by_manager} by the manager, which "
            f"{'cost' if vetoes.saved < 0 else 'saved'} {abs(vetoes.saved):.2f} points of CR."
        )
    if swayed.debated:
        yield (
            f"Debate: {_consensus(found.debate)}. It changed the view in {swayed.changed}: "
            f"{swayed.better} for the better, {swayed.worse} for the worse."
        )
    if found.review.held:
        yield f"Review: {_consensus(found.review)}."


def _consensus(rounds: Rounds) -> str:
    mean = f", after {rounds.mean_rounds:.1f} rounds on average" if rounds.agreed else ""
    return f"consensus in {rounds.agreed} of {rounds.held}{mean}"
