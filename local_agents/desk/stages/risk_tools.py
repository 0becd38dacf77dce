"""The reviewers' tools. They size up the order alone, as a share of its allowance: no portfolio is known."""

from local_agents.desk.stages.conditions import Conditions
from local_agents.desk.stages.trader import Proposal
from local_agents.desk.transcript import Offer
from local_agents.evidence.facts import Finding, in_words
from local_agents.risk import exposure

OFFERS = (
    Offer("value_at_risk", "The trade's loss on a bad day.", {}),
    Offer("volatility", "How much the trade's value swings.", {}),
    Offer("drawdown", "The trade's worst fall in the past.", {}),
)
_SIZES = ("small", "moderate", "large")


def measure(tool: str, proposal: Proposal, conditions: Conditions) -> Finding:
    view, returns, weight = conditions.view, conditions.returns, proposal.side.sign * proposal.size
    if tool == "value_at_risk":
        subject, edges = "The loss on a bad day", (0.015, 0.03)
        share = exposure.value_at_risk(returns, weight, view.periods_per_year / view.days_per_year)
    elif tool == "volatility":
        subject, edges = "The swing in the trade's value", (0.15, 0.3)
        share = exposure.volatility(returns, weight, view.periods_per_year)
    else:
        subject, edges = "The worst past fall", (0.1, 0.2)
        share = exposure.worst_drawdown(returns, weight)
    if share is None:
        return Finding(f"{subject} is unknown.", {})
    figures = {f"{tool}_percent_of_allowance": 100 * share}
    return Finding(f"{subject} is {in_words(share, edges, _SIZES)}.", figures)
