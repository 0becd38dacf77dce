"""Why a search chose its trial, in words that need no glossary."""

from local_agents.tune.result import Search
from local_agents.tune.trial import Trial, TrialState

_OBJECTIVES = "Sharpe (return over volatility) and Calmar (return over drawdown)"
_STEADINESS = "Steadiness is the mean Sharpe ratio over equal parts of the search, less its spread"


def why_chosen(search: Search) -> str:
    """Follows `trial.choose` step by step. It is empty if nothing was chosen."""
    if search.chosen is None:
        return ""
    best, count = search.chosen.trial, len(search.trials)
    feasible = sum(each.state is TrialState.COMPLETE for each in search.trials)
    if count == 1:
        return f"Trial {best.number} was the only trial, so it won no comparison."
    if feasible == 1:
        return f"Of {count:,} trials, only trial {best.number} met the study's constraints."
    among = f"Of {count:,} trials, {'all' if feasible == count else feasible} met the study's constraints"
    rivals = [each for each in search.front if each.number != best.number]
    if not rivals:
        return f"{among}, and trial {best.number} was the best of those on both {_OBJECTIVES}."
    front = f"{len(search.front):,} of those were the best trade-offs of {_OBJECTIVES}"
    return f"{among}, and {front}. {_among_the_front(best, rivals)}"


def _among_the_front(best: Trial, rivals: list[Trial]) -> str:
    steadiness = round(best.steadiness, 1)
    tied = [each for each in rivals if round(each.steadiness, 1) == steadiness]
    if not tied:
        runner_up = max(each.steadiness for each in rivals)
        return (
            f"Trial {best.number} was the steadiest of them. {_STEADINESS}: {steadiness:.1f}, against "
            f"{runner_up:.1f} for the next."
        )
    least = min(each.nominal_tokens for each in tied)
    edge = (
        f"asked for the fewest tokens ({best.nominal_tokens:,} against {least:,})"
        if best.nominal_tokens < least
        else "came first of those with the fewest tokens"
    )
    return f"Trial {best.number} tied as the steadiest of them, and {edge}. {_STEADINESS}: {steadiness:.1f}."
