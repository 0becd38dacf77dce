"""The minutes of a decision: what each role read and said, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from local_agents.desk.decision import Decision, Revision, Step
from local_agents.desk.roles import Role, Stage, label
from local_agents.desk.statements import Statement
from local_agents.evidence.facts import Evidence, Fact
from local_agents.llm.tool_loop import ToolCall
from local_agents.risk.entry import Status
from local_agents.risk.order import Order, Side

SCALE = "Scores run from 0 to 1; a stance or a lean over 0.5 points up."

_FIGURES_IN_BRIEF = 3
_SCALES = {"trillion": 1e12, "billion": 1e9, "million": 1e6}
_WHEN_ASKED_AGAIN = {"lean": " (in the reverse order)", "approval": " (after hearing the others)"}


@dataclass(frozen=True)
class Cited:
    """A fact, with an analyst's reading of it where there was one."""

    id: str
    score: float | None
    text: str
    figures: str


@dataclass(frozen=True)
class Said:
    step: Step
    remark: str = ""

    @property
    def speaker(self) -> str:
        return label(self.step.role)

    @property
    def words(self) -> str:
        return _words(self.step) + self.remark


@dataclass(frozen=True)
class Remark:
    text: str
    details: Sequence[str] = ()


Entry = Cited | Said | Remark


class Item(NamedTuple):
    heading: str
    entries: Sequence[Entry] = ()


def minutes(decision: Decision, *, in_full: bool = False) -> Iterator[Item]:
    """`in_full` adds every reading and figure, and the rows that each role's evidence came from."""
    analysts = [role for role in decision.evidence if Stage.of(role) is Stage.ANALYSTS]
    yield from (_analyst(decision, role, in_full) for role in analysts)
    if decision.memory:
        yield Item(f"Memory: {len(decision.memory)} matured situations", [*_memory(decision, in_full)])
    yield from (Item(f"The analysts' weighted view is {view:.2f}.") for view in decision.leans[:1])
    later = [step for step in decision.steps if step.role not in analysts]
    for heading, group in groupby(later, key=_heading):
        yield Item(heading, [*_stage(decision, list(group), in_full)])
    for role, evidence in decision.evidence.items():
        if in_full and Stage.of(role) in (Stage.TRADER, Stage.REVIEW):
            facts = (_fact(fact, None, in_full) for fact in evidence.facts)
            yield Item(f"Evidence of the {label(role)}", [*facts, *_sources(evidence)])
    yield from map(Item, decision.notes)


def outcome_line(decision: Decision) -> str:
    return f"Outcome: {decision.outcome}. {decision.reason}"


def order_text(decision: Decision) -> str:
    if decision.order:
        return _terms(decision.order)
    return "no order" + (f", but any {decision.closes} position is closed" if decision.closes else "")


def spoken(step: Step) -> str:
    return f"{label(step.role)}: {_words(step)}"


def _words(step: Step) -> str:
    match step.output:
        case {"probability": float(probability)}:
            return f"{step.task} {probability:.2f}"
        case {"tool": _}:
            call = ToolCall.parse(step.output)
            return f"calls {call}" if call else "needs no more tools"
        case {"text": _}:
            statement = Statement.model_validate(step.output)
            return statement.flagged + (f" [{', '.join(statement.cites)}]" if statement.cites else "")
        case _:
            return f"failed: {step.output['error']}"


def _analyst(decision: Decision, role: str, in_full: bool) -> Item:
    evidence, steps = decision.evidence[role], [step for step in decision.steps if step.role == role]
    heading = label(role).capitalize()
    if role in decision.weights:
        heading += (
            f" ({steps[0].model}): stance {decision.stances[role]:.2f}, weight {decision.weights[role]:.3g}"
        )
    readings = iter(step for step in steps if step.task == "reading")
    entries: list[Entry] = [_fact(fact, next(readings, None), in_full) for fact in evidence.facts]
    if evidence.cut:
        entries.append(Remark(f"({evidence.cut} more left out, by rank)"))
    if evidence.note:
        entries.append(Remark(f"({evidence.note})"))
    if in_full:
        entries += _sources(evidence)
    entries += [Said(step) for step in steps if in_full or step.task != "reading"]
    return Item(heading if evidence.facts else f"{heading}: abstains", entries)


def _fact(fact: Fact, reading: Step | None, in_full: bool) -> Cited:
    score = reading.output.get("probability") if reading else None
    figures = (
        f"{name} {_figure(value)}"
        for name, value in fact.figures.items()
        if in_full or 0 < len(str(value)) <= 32  # not the unmasked copy of a headline
    )
    shown = "; ".join(islice(figures, None if in_full else _FIGURES_IN_BRIEF))
    return Cited(fact.id, score if isinstance(score, float) else None, fact.text, shown)


def _figure(value: float | str) -> str:
    if isinstance(value, str):
        return value or "-"
    scaled = (f"{value / size:,.6g} {word}" for word, size in _SCALES.items() if abs(value) >= size)
    return next(scaled, f"{value:,.6g}")


def _sources(evidence: Evidence) -> Iterator[Remark]:
    for source in evidence.sources:
        window = (
            f", known {source.first:%Y-%m-%d %H:%M} to {source.last:%Y-%m-%d %H:%M}" if source.rows else ""
        )
        yield Remark(f"read {source.rows:,} rows of {source.kind}{window}, sha256 {source.sha256[:12]}")


def _memory(decision: Decision, in_full: bool) -> Iterator[Entry]:
    for past in decision.memory if in_full else ():
        stances = ", ".join(f"{label(role)} {stance:.2f}" for role, stance in past.stances.items())
        yield Remark(f"{past.as_of:%Y-%m-%d %H:%M}: {stances}; then {past.outcome:+.2%}")
    yield from (_fact(fact, None, in_full) for fact in decision.evidence.get("memory", Evidence()).facts)


def _heading(step: Step) -> str:
    if Stage.of(step.role) is Stage.DEBATE:
        return f"Debate, round {step.round} ({step.model})"
    if step.round:
        return f"Risk review, round {step.round}"
    return f"{'Proposal' if step.role == Role.TRADER else 'Sign-off'} ({step.model})"


def _stage(decision: Decision, steps: Sequence[Step], in_full: bool) -> Iterator[Entry]:
    for number, step in enumerate(steps):
        again = any((each.role, each.task) == (step.role, step.task) for each in steps[:number])
        yield Said(step, _WHEN_ASKED_AGAIN.get(step.task, "") if again else "")
    last = steps[-1]
    if Stage.of(last.role) is Stage.DEBATE:
        if last.role == Role.FACILITATOR and last.round < len(decision.leans):
            before, after = decision.leans[last.round - 1 : last.round + 1]
            yield Remark(f"the desk's lean goes from {before:.2f} to {after:.2f}")
    elif last.role == Role.TRADER and not last.round:
        yield from (_revision(each, all_limits=True) for each in decision.revisions[:1])
    else:
        revised = (each for each in decision.revisions[1:] if each.round == last.round)
        yield from (_revision(each, all_limits=in_full) for each in revised)


def _revision(revision: Revision, *, all_limits: bool) -> Remark:
    checks = (check for check in revision.limits if all_limits or check.status is Status.FAIL)
    return Remark(
        f"{revision.change}: {_terms(revision.order)}", [f"{each.status}: {each.detail}" for each in checks]
    )


def _terms(order: Order) -> str:
    if order.side is Side.FLAT:
        return "flat: close any position at the next open"
    entry = "from {:.6g} to {:.6g}".format(*order.zone) if order.zone else "at the next open"
    prices = {"stop": order.stop, "trailing by": order.trail, "target": order.target}
    exits = "".join(f", {name} {price:.6g}" for name, price in prices.items() if price is not None)
    return f"{order.side} {order.size:.0%} of its allowance {entry}{exits}, for at most {order.horizon} bars"
