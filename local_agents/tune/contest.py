"""Whether one desk beat another, and the desks that are set against the analysts' plain vote."""

from enum import StrEnum

from local_agents.backtest.result import Simulation
from local_agents.backtest.verdict import MIN_DAYS, MIN_DECISIONS
from local_agents.config import Table
from local_agents.desk.roles import Stage, Tier
from local_agents.desk.settings import DeskSettings
from local_agents.frozen import Frozen
from local_agents.tune.significance import Interval, sharpe_lead


class Answer(StrEnum):
    YES = "yes"
    NO = "no"
    NO_EVIDENCE = "no_evidence"
    TOO_LITTLE_DATA = "too_little_data"


class Contest(Frozen):
    """`lead` is the Sharpe ratio less the rival's, where a run in cash counts as 0."""

    answer: Answer
    lead: float
    interval: Interval | None


def quick_debate(settings: DeskSettings) -> Table:
    """The changes that make a desk hold a round at least, with no call to the deep model."""
    return {
        **{
            f"routing.{seat}": Tier.QUICK
            for seat in (*Stage, *(f"roles.{r}" for r in settings.routing.roles))
        },
        "coordinator.escalate": False,
        **_debating(settings),
    }


def deep_debate(settings: DeskSettings) -> Table:
    """The other stages stay as they are, so that most of this desk's calls have been made already."""
    debaters = (role for role in settings.routing.roles if Stage.of(role) is Stage.DEBATE)
    seats = (Stage.DEBATE, *(f"roles.{role}" for role in debaters))
    return {f"routing.{seat}": Tier.DEEP for seat in seats} | _debating(settings)


def hold_contest(
    own: Simulation, rival: Simulation, decisions: int, days_per_year: int, risk_free_rate: float
) -> Contest:
    """Sharpe ratios are compared, since in a rising market returns would favour whoever holds more."""
    interval = sharpe_lead(own, rival, days_per_year, risk_free_rate)
    low, high = interval or (0, 0)
    if own.trading_days < MIN_DAYS or decisions < MIN_DECISIONS:
        answer = Answer.TOO_LITTLE_DATA
    else:
        answer = Answer.YES if low > 0 else Answer.NO if high < 0 else Answer.NO_EVIDENCE
    lead = (own.metrics.sharpe or 0) - (rival.metrics.sharpe or 0)
    return Contest(answer=answer, lead=lead, interval=interval)


def _debating(settings: DeskSettings) -> Table:
    debate = settings.debate
    rounds = {"debate.rounds": max(debate.rounds, 1), "debate.min_rounds": max(debate.min_rounds, 1)}
    return {**rounds, "coordinator.policy": None}
