"""A decision's report: what each role read and said, in order, for the terminal and the HTML page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from local_agents.desk.decision import Decision, Failed, Revision, ScoredAnswer, Step, ToolUse, evidence_key
from local_agents.desk.roles import Stage, label
from local_agents.desk.statements import Statement
from local_agents.evidence.facts import Evidence, Fact
from local_agents.report.terminal import one_line, simulated_mark
from local_agents.risk.entry import Status
from local_agents.risk.order import Order, Side
from local_agents.risk.sizing import SizedOrder

SCALE = "Scores run from 0 to 1. For a stance or a lean, 0 is down and 1 is up."

_FIGURES_IN_SHORT = 4
_SCALES = {"trillion": 1e12, "billion": 1e9, "million": 1e6}
_FACTS_IN_SHORT = 8
_LATER_STAGES = (Stage.TRADER, Stage.REVIEW)


@dataclass(frozen=True)
class Cited:
    """A fact, with its score where it has one."""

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

    @property
    def gloss(self) -> str:
        """What a score is the chance of."""
        output = self.step.output
        return f"the chance of “{output.answers[1]}”" if isinstance(output, ScoredAnswer) else ""


@dataclass(frozen=True)
class Remark:
    text: str
    details: Sequence[str] = ()


@dataclass(frozen=True)
class Shown:
    """Lines of a prompt, word for word."""

    to: str
    lines: Sequence[str]


Entry = Cited | Said | Remark | Shown


class Item(NamedTuple):
    heading: str
    entries: Sequence[Entry] = ()


def decision_report(
    decision: Decision, *, in_full: bool = False, with_briefs: bool = False
) -> Iterator[Item]:
    """`in_full` adds every reading and figure, and the rows that each role's evidence came from.

    `with_briefs` adds what the reviewers and the manager were shown, for a page that has no prompts.
    """
    analysts = [role for role in decision.evidence if Stage.of(role) is Stage.ANALYSTS]
    yield from (_analyst(decision, role, in_full) for role in analysts)
    if decision.memory:
        yield Item(f"Memory: {len(decision.memory)} matured situations", [*_memory(decision, in_full)])
    yield from (Item(f"The analysts' weighted view is {view:.2f}.") for view in decision.leans[:1])
    later = [step for step in decision.steps if step.stage is not Stage.ANALYSTS]
    for heading, group in groupby(later, key=partial(_heading, decision)):
        steps = list(group)
        yield Item(heading, [*(_briefs(steps) if with_briefs else ()), *_stage(decision, steps, in_full)])
    for role, evidence in decision.evidence.items():
        if in_full and Stage.of(role) in _LATER_STAGES:
            facts = (_fact(fact, in_full) for fact in evidence.facts)
            yield Item(f"Evidence of the {label(role)}", [*facts, *_sources(evidence)])
        elif with_briefs and Stage.of(role) is Stage.REVIEW:
            yield Item(f"What the {label(role)} measured", [_fact(fact, in_full) for fact in evidence.facts])
    yield from map(Item, decision.notes)


def outcome_line(decision: Decision) -> str:
    flat = " (flat: close any position)" if decision.order and decision.order.side is Side.FLAT else ""
    return f"Outcome: {decision.outcome}{flat}. {decision.reason}"


def order_text(decision: Decision) -> str:
    if decision.order:
        return _terms(decision.order)
    return "no order" + (f", but any {decision.closes} position is closed" if decision.closes else "")


def spoken(step: Step) -> str:
    return f"{label(step.role)}: {_words(step)}"


def describe(decision: Decision, *, in_full: bool = False) -> str:
    """`in_full` adds every prompt and figure, and the rows that each role's evidence came from."""
    when = f"{decision.as_of:%Y-%m-%d %H:%M}"
    lines = [f"{decision.ticker}{simulated_mark(decision.simulated)} as of {when} UTC", SCALE, ""]
    for heading, entries in decision_report(decision, in_full=in_full):
        lines += [heading, *(line for entry in entries for line in _lines(entry, in_full))]
    return "\n".join(map(one_line, [*lines, "", outcome_line(decision)]))


def describe_orders(
    decisions: Sequence[Decision], sizing: Sequence[SizedOrder], *, ranked: bool = False
) -> str:
    """In a `ranked` book a ticker's place decides its order, and not the terms that the trader proposed."""
    sized, lines = {each.ticker: each for each in sizing}, ["Orders"]
    for decision in decisions:
        size, ruling = sized.get(decision.ticker), f"{decision.outcome}, {order_text(decision)}"
        if size and decision.order and decision.order.side is Side.FLAT and not size.shares_held:
            ruling = "no trade: the verdict is down, and there is no position to close"
        if ranked and size and size.note:
            ruling = size.note[0].lower() + size.note[1:-1]
        lines += [f"  {decision.ticker}: {ruling}.", f"    Why: {decision.reason}"]
        if (words := _traders_words(decision)) and words != decision.reason:
            lines.append(f"    The trader: {words}")
        if size and (size.shares_to_trade or size.cuts):
            lines.append(
                f"    {'Sell' if size.shares_to_trade < 0 else 'Buy'} {abs(size.shares_to_trade):,.4f} "
                f"shares at about {size.price:,.6g}: "
                f"from {size.weight_before:.1%} to {size.weight_after:.1%} of equity."
            )
            lines += [f"    {cut.why}" for cut in size.cuts]
        if size and size.note and not ranked:
            lines.append(f"    {size.note}")
    return "\n".join(map(one_line, lines))


def _traders_words(decision: Decision) -> str:
    """It has any only on a model that writes faithful prose."""
    for step in decision.steps:
        if step.stage is Stage.TRADER and isinstance(step.output, Statement):
            return step.output.flagged
    return ""


def _lines(entry: Entry, in_full: bool) -> Iterator[str]:
    match entry:
        case Cited(name, score, text, figures):
            yield f"  {name} {'    ' if score is None else format(score, '.2f')}  {text}"
            if figures:
                yield " " * 11 + figures
        case Remark(text, details):
            yield f"  {text}"
            yield from (f"    {detail}" for detail in details)
        case Said(step):
            yield f"  {entry.speaker}: {entry.words}"
            if in_full:
                output = step.output
                raw = (
                    f', raw log-odds {output.log_odds:.3f} for "{output.answers[1]}"'
                    if isinstance(output, ScoredAnswer)
                    else ""
                )
                yield f"      {step.model}, {step.tokens} tokens{raw}"
                yield from (f"      | {line}" for line in step.prompt.splitlines())


def _words(step: Step) -> str:
    match step.output:
        case ScoredAnswer(probability=probability, reasoning=said):
            return (f"{_sentence(said)} Then " if said else "") + f"{step.task} {probability:.2f}"
        case ToolUse(call=call):
            return f"calls {call}" if call else "needs no more tools"
        case Statement() as said:
            return _sentence(said)
        case Failed(error=error):
            return f"failed: {error}"


def _sentence(said: Statement) -> str:
    cited = "" if said.worded_by_code else "; ".join(map(str, said.claims)) or ", ".join(said.cites)
    return said.flagged + f" [{cited}]" * bool(cited)


def _analyst(decision: Decision, role: str, in_full: bool) -> Item:
    evidence = decision.evidence[role]
    steps = [step for step in decision.steps if step.role == role and not step.round]
    heading = label(role).capitalize()
    if role in decision.weights:
        heading += f" ({steps[0].model})" if steps else ""
        heading += f": stance {decision.stances[role]:.2f}, weight {decision.weights[role]:.3g}"
    facts = sorted(evidence.facts, key=lambda fact: -fact.weight)
    entries: list[Entry] = [_fact(fact, in_full) for fact in facts[: None if in_full else _FACTS_IN_SHORT]]
    if lighter := len(facts) - len(entries):
        entries.append(Remark(f"({lighter} more with less weight)"))
    if evidence.cut:
        entries.append(Remark(f"({evidence.cut} more left out, by rank)"))
    if evidence.note:
        entries.append(Remark(f"({evidence.note})"))
    if in_full:
        entries += _sources(evidence)
    entries += [Said(step) for step in steps if in_full or not step.is_reading]
    abstains = not any(fact.weight for fact in facts)
    return Item(f"{heading}: abstains" if abstains else heading, entries)


def _fact(fact: Fact, in_full: bool) -> Cited:
    score = None if fact.strength is None else (1 + fact.strength) / 2
    weighed = {} if score is None else {"weight": float(f"{fact.weight:.2g}")}
    figures = (
        f"{name} {_figure(value)}"
        for name, value in (weighed | fact.figures).items()
        if in_full
        or (0 < len(str(value)) <= 32 and name != "freshness")  # not the unmasked copy of a headline
    )
    shown = "; ".join(islice(figures, None if in_full else _FIGURES_IN_SHORT))
    return Cited(fact.id, score, fact.text, shown)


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
    yield from (_fact(fact, in_full) for fact in decision.evidence.get("memory", Evidence()).facts)


def _heading(decision: Decision, step: Step) -> str:
    if step.stage is Stage.DEBATE:
        debaters = (each for each in decision.steps if Stage.of(each.role) is Stage.DEBATE)
        return f"Debate, round {step.round}" + next(
            (f" ({each.model})" for each in debaters if each.round == step.round), ""
        )
    if step.round:
        return f"Risk review, round {step.round}"
    return f"{'Proposal' if step.stage is Stage.TRADER else 'Sign-off'} ({step.model})"


def _stage(decision: Decision, steps: Sequence[Step], in_full: bool) -> Iterator[Entry]:
    last = steps[-1]
    for role in dict.fromkeys(step.role for step in steps if step.task == "reading"):
        skimmed = decision.evidence.get(evidence_key(role, last.round), Evidence())
        yield Remark(f"the {label(role)} skims more stories")
        yield from (_fact(fact, in_full) for fact in skimmed.facts)
        yield from _sources(skimmed) if in_full else ()
    for number, step in enumerate(steps):
        if in_full or not step.is_reading:
            yield Said(step, _asked_again(step, steps[:number]))
        if step.stage is Stage.DEBATE and isinstance(step.output, Statement) and not in_full:
            yield from _put_forward(decision, step.output)
    if last.stage is Stage.DEBATE:
        if last.is_forecast and last.round < len(decision.leans):
            before, after = decision.leans[last.round - 1 : last.round + 1]
            yield Remark(f"the desk's lean goes from {before:.2f} to {after:.2f}")
    elif last.stage is Stage.TRADER:
        yield from (_revision(each, all_limits=True) for each in decision.revisions[:1])
    else:
        revised = (each for each in decision.revisions[1:] if each.round == last.round)
        yield from (_revision(each, all_limits=in_full) for each in revised)


def _briefs(steps: Sequence[Step]) -> Iterator[Shown]:
    """A role's last question on approval has all that it saw. Lines that every role saw are given once."""
    seen = {step.role: [*filter(None, step.prompt.splitlines())] for step in steps if step.task == "approval"}
    shared = [line for line in next(iter(seen.values()), ()) if all(line in own for own in seen.values())]
    if shared:
        yield Shown("all saw" if len(seen) > 1 else f"{label(next(iter(seen)))} saw", shared)
    for role, lines in seen.items():
        if own := [line for line in lines if line not in shared]:
            yield Shown(f"{label(role)} {'also ' * bool(shared)}saw", own)


def _put_forward(decision: Decision, said: Statement) -> Iterator[Cited]:
    """A debater's facts are mostly too light to be among the few that are shown for an analyst."""
    gathered = (each for role, each in decision.evidence.items() if Stage.of(role) not in _LATER_STAGES)
    facts = (fact for each in gathered for fact in each.facts if fact.id in said.cites)
    return (replace(_fact(fact, in_full=False), figures="") for fact in facts)


def _asked_again(step: Step, earlier: Sequence[Step]) -> str:
    reasoned = isinstance(step.output, ScoredAnswer) and step.output.reasoning
    again = (
        step.is_forecast
        and not reasoned
        and any(each.is_forecast and each.role == step.role for each in earlier)
    )
    return " (with the thesis, and any words of the others)" * (again and step.stage is Stage.REVIEW)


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
