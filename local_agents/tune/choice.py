"""Why a search chose its trial, in words that need no glossary."""

from local_agents.tune.result import Search
from local_agents.tune.trial import Trial, TrialState

_FRONT = "no other trial beat on both Sharpe and Calmar (annual return over maximum drawdown)"
_STEADINESS = "the mean less the standard deviation of its Sharpe ratio over equal parts of the search"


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
    among = f"Of {count:,} trials, {'all' if feasible == count else f'{feasible:,}'} met the study's constraints"
    rivals = [each for each in search.front if each.number != best.number]
    if not rivals:
        return (
            f"{among}, and none of them did better than trial {best.number} on either Sharpe or Calmar "
            "(annual return over maximum drawdown)."
        )
    return f"{among}. There were {len(search.front):,} that {_FRONT}. {_among_the_front(best, rivals)}"


def _among_the_front(best: Trial, rivals: list[Trial]) -> str:
    steadiness = round(best.steadiness, 1)
    tied = [each for each in rivals if round(each.steadiness, 1) == steadiness]
    if not tied:
        runner_up = max(each.steadiness for each in rivals)
        return (
            f"Trial {best.number} was the steadiest of those: {_STEADINESS} is {steadiness:.1f}, against "
            f"{runner_up:.1f} for the next."
        )
    least = min(each.nominal_tokens for each in tied)
    edge = (
        f"it asked for the fewest tokens: {best.nominal_tokens:,}, against {least:,} for the next"
        if best.nominal_tokens < least
        else "none asked for fewer tokens, and it came first"
    )
    return (
        f"Trial {best.number} tied with {len(tied):,} of them as the steadiest ({_STEADINESS} is "
        f"{steadiness:.1f}), and {edge}."
    )
