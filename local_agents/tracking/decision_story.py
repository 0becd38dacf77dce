"""A decision in plain sentences, stage by stage from its evidence to its order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from local_agents.desk.decision import Decision, Failed, Outcome, Revision, ScoredAnswer, Step, ToolUse
from local_agents.desk.roles import Stage, label
from local_agents.desk.statements import Statement
from local_agents.evidence.facts import Fact
from local_agents.risk.entry import Status
from local_agents.risk.order import Order, Side
from local_agents.risk.sizing import SizedOrder

_MOST_DRIVERS = 3
_CHECKS = {
    Status.PASS: "It passes a hard limit",
    Status.HOLD_FOR_REVIEW: "A hard limit flags it for review",
    Status.FAIL: "It fails a hard limit",
}
_WITHOUT_AN_ORDER = {
    Outcome.HOLD: "No order: the desk holds.",
    Outcome.VETO: "No order: the trade was vetoed.",
    Outcome.NO_CONSENSUS: "No order: there was no consensus.",
    Outcome.FAILED: "No order: the decision failed.",
}


@dataclass(frozen=True)
class StageStory:
    """A stage, or one round of it. Its `summary` leaves the minor answers out."""

    title: str
    summary: list[str]
    in_full: list[str]
    steps: Sequence[Step]


def leading_evidence(decision: Decision) -> list[str]:
    facts = {fact.id: fact for each in gathered(decision).values() for fact in each}
    if not facts:
        return ["The analysts have no facts."]
    drivers = [each for each in decision.drivers if each.id in facts][:_MOST_DRIVERS]
    count = f"The analysts have {len(facts):,} {'fact' if len(facts) == 1 else 'facts'}."
    return [
        count + " These move the lean most, on its scale from 0 (down) to 1 (up):" * bool(drivers),
        *(f"{each.id} by {each.effect:+.3f}: “{each.text}”" for each in drivers),
    ]


def gathered(decision: Decision) -> dict[str, tuple[Fact, ...]]:
    """The facts of each analyst, with those that it found for a round of the debate apart."""
    return {
        key: each.facts
        for key, each in decision.evidence.items()
        if Stage.of(key.partition(",")[0]) is Stage.ANALYSTS or key == "memory"
    }


def fact_sentence(fact: Fact) -> str:
    if fact.strength is None:
        return f"{fact.id}: “{fact.text}”"
    return f"{fact.id} points {_way((1 + fact.strength) / 2)}: “{fact.text}”"


def stages(decision: Decision) -> Iterator[StageStory]:
    own = [step for step in decision.steps if step.stage is Stage.ANALYSTS]
    if own or decision.stances:
        views = [*_views(decision)]
        said = [*_spoken([step for step in own if not step.is_reading])]
        yield StageStory("Analysts", [*_spoken(_main(own)), *views], said + views, own)
    later = (step for step in decision.steps if step.stage is not Stage.ANALYSTS)
    for title, group in groupby(later, _title):
        steps = [*group]
        yield StageStory(
            title,
            [*_spoken(_main(steps), decision), *_result(decision, steps[-1], all_limits=False)],
            [
                *_spoken([step for step in steps if not step.is_reading], decision),
                *_result(decision, steps[-1], all_limits=True),
            ],
            steps,
        )


def ruling(decision: Decision, sized: SizedOrder | None, *, ranked: bool) -> list[str]:
    """The order comes first. In a `ranked` book a ticker's place decides it, and not the trader's terms."""
    if ranked:
        place = (
            sized.note if sized and sized.note else "Its lean's place among the tickers sets the position."
        )
        said = [f"The book is ranked. {place}"]
    elif decision.order:
        said = [f"{_terms(decision.order).capitalize()}."]
    else:
        closes = f" Any {decision.closes} position is closed." * bool(decision.closes)
        said = [_WITHOUT_AN_ORDER[decision.outcome] + closes]
    if sized and sized.shares_to_trade:
        said.append(
            f"{'Sell' if sized.shares_to_trade < 0 else 'Buy'} {abs(sized.shares_to_trade):,.4f} shares at "
            f"about {sized.price:,.6g}: from {sized.weight_before:.1%} to {sized.weight_after:.1%} of equity."
        )
    cuts = [cut.why for cut in sized.cuts] if sized else []
    return [*said, *cuts, *filter(None, [decision.reason]), *decision.notes]


def answer_sentence(step: Step) -> str:
    who = f"The {label(step.role)}"
    match step.output:
        case ScoredAnswer(probability=probability, answers=(_, answer), reasoning=said):
            reasons = f" reasons, “{said.flagged}”, and" if said else ""
            return f"{who}{reasons} gives {probability:.0%} to “{answer}”."
        case Statement() as said:
            return f"{who} says: “{said.flagged}”"
        case ToolUse(call=call):
            return f"{who} calls the tool {call}." if call else f"{who} needs no more tools."
        case Failed(error=error):
            return f"{who} gives no answer: {error}"


def _title(step: Step) -> str:
    if step.round:
        return f"{step.stage.capitalize()}, round {step.round}"
    return "Proposal" if step.stage is Stage.TRADER else "Sign-off"


def _main(steps: Sequence[Step]) -> list[Step]:
    """Words, failures, and the scores that a stage turns on. An analyst's are summed up in its stance."""
    return [
        step
        for step in steps
        if isinstance(step.output, Statement | Failed)
        or (step.is_forecast and Stage.of(step.role) is not Stage.ANALYSTS)
    ]


def _spoken(steps: Sequence[Step], decision: Decision | None = None) -> Iterator[str]:
    """With the `decision`, a debater's words are followed by the facts that it cites."""
    facts = {fact.id: fact for each in gathered(decision).values() for fact in each} if decision else {}
    for (_, task), group in groupby(steps, lambda step: (step.role, step.task)):
        match [*group]:
            case [Step(output=ScoredAnswer()) as bare, Step(output=ScoredAnswer() as heard)] if (
                task == "approval" and not heard.reasoning
            ):
                yield f"{answer_sentence(bare)[:-1]}, and {heard.probability:.0%} once it has heard the case."
            case same:
                for step in same:
                    yield answer_sentence(step)
                    if step.stage is Stage.DEBATE and isinstance(step.output, Statement):
                        yield from (fact_sentence(facts[each]) for each in step.output.cites if each in facts)


def _views(decision: Decision) -> Iterator[str]:
    total = sum(decision.weights.values())
    for role, evidence in decision.evidence.items():
        if total and decision.weights.get(role):
            share = decision.weights[role] / total
            yield f"The {label(role)} leans {_way(decision.stances[role])}, with {share:.0%} of the vote."
        elif Stage.of(role) is Stage.ANALYSTS:
            yield f"The {label(role)} has no vote. {evidence.note}"
    yield from (f"Together they lean {_way(lean)}." for lean in decision.leans[:1])


def _result(decision: Decision, last: Step, *, all_limits: bool) -> Iterator[str]:
    if last.stage is Stage.DEBATE:
        if last.round < len(decision.leans):
            before, after = decision.leans[last.round - 1 : last.round + 1]
            yield f"The desk's lean goes from {before:.2f} to {after:.2f}."
    elif last.stage is Stage.TRADER:
        for each in decision.revisions[:1]:
            yield f"It proposes to {_terms(each.order)}."
            yield from _limits(each, all_limits)
    else:
        for each in decision.revisions[1:]:
            if each.round == last.round:
                yield f"With the {each.change}, the proposal is to {_terms(each.order)}."
                yield from _limits(each, all_limits)


def _limits(revision: Revision, all_limits: bool) -> Iterator[str]:
    for check in revision.limits:
        if all_limits or check.status is not Status.PASS:
            yield f"{_CHECKS[check.status]}: {check.detail}"


def _terms(order: Order) -> str:
    if order.side is Side.FLAT:
        return "close any position at the next open"
    entry = "between {:.6g} and {:.6g}".format(*order.zone) if order.zone else "at the next open"
    prices = {"stop at": order.stop, "trailing by": order.trail, "target at": order.target}
    exits = "".join(f", {name} {price:.6g}" for name, price in prices.items() if price is not None)
    held = f", for at most {order.horizon} bars" * bool(order.horizon)
    return f"go {order.side} with {order.size:.0%} of the ticker's allowance {entry}{exits}{held}"


def _way(score: float) -> str:
    shown = round(score, 2)
    return f"{'up' if shown > 0.5 else 'down' if shown < 0.5 else 'neither way'} ({shown:.2f})"
