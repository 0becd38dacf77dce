"""A decision, laid out for the terminal."""

from collections.abc import Iterator, Sequence

from local_agents.desk.decision import Decision
from local_agents.report.decision import SCALE, Cited, Entry, Remark, Said, minutes, order_text, outcome_line
from local_agents.report.terminal import one_line, simulated_mark
from local_agents.risk.sizing import SizedOrder


def describe(decision: Decision, *, in_full: bool = False) -> str:
    """`in_full` adds every prompt and figure, and the rows that each role's evidence came from."""
    when = f"{decision.as_of:%Y-%m-%d %H:%M}"
    lines = [f"{decision.ticker}{simulated_mark(decision.simulated)} as of {when} UTC", SCALE, ""]
    for heading, entries in minutes(decision, in_full=in_full):
        lines += [heading, *(line for entry in entries for line in _lines(entry, in_full))]
    return "\n".join(map(one_line, [*lines, "", outcome_line(decision)]))


def describe_orders(decisions: Sequence[Decision], sizing: Sequence[SizedOrder]) -> str:
    sized, lines = {each.ticker: each for each in sizing}, ["Orders"]
    for decision in decisions:
        lines += [
            f"  {decision.ticker}: {decision.outcome}, {order_text(decision)}.",
            f"    Why: {decision.reason}",
        ]
        if (size := sized.get(decision.ticker)) and (size.shares_to_trade or size.cuts):
            lines.append(
                f"    {'Sell' if size.shares_to_trade < 0 else 'Buy'} {abs(size.shares_to_trade):,.4f} "
                f"shares at about {size.price:,.6g}: "
                f"from {size.weight_before:.1%} to {size.weight_after:.1%} of equity."
            )
            lines += [f"    {cut.why}" for cut in size.cuts]
        if size and size.note:
            lines.append(f"    {size.note}")
    return "\n".join(map(one_line, lines))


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
                raw = f", raw log-odds {step.output['log_odds']:.3f}" if "log_odds" in step.output else ""
                yield f"      {step.model}, {step.tokens} tokens{raw}"
                yield from (f"      | {line}" for line in step.prompt.splitlines())
