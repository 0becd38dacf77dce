"""A decision as a trace: its stages, a span for each role in them, and under that its model calls."""

from collections.abc import Sequence
from itertools import groupby

from local_agents.desk.decision import Decision, Failed, Outcome, ScoredAnswer, Step, evidence_key
from local_agents.desk.roles import Stage
from local_agents.desk.statements import Statement
from local_agents.tracking.traces import Span

_OUTSIDE_ROUNDS = {Stage.ANALYSTS: "analysts", Stage.TRADER: "proposal", Stage.REVIEW: "approval"}


def decision_span(decision: Decision) -> Span:
    name = f"{decision.ticker} {decision.date}"
    stages = [_stage_span(stage, [*steps], decision) for stage, steps in groupby(decision.steps, _stage_of)]
    return Span(
        name,
        "AGENT",
        inputs={"ticker": decision.ticker, "as_of": decision.as_of, "simulated": decision.simulated},
        outputs={key: getattr(decision, key) for key in ("outcome", "reason", "order", "leans", "stances")},
        children=stages,
        failed=decision.outcome is Outcome.FAILED,
        tags={"ticker": decision.ticker, "outcome": decision.outcome.value},
        preview=(name, f"{decision.outcome}: {decision.reason}"),
    )


def _stage_of(step: Step) -> str:
    return f"{step.stage}, round {step.round}" if step.round else _OUTSIDE_ROUNDS[step.stage]


def _stage_span(name: str, steps: Sequence[Step], decision: Decision) -> Span:
    roles = [
        _role_span(role, [step for step in steps if step.role == role], decision)
        for role in dict.fromkeys(step.role for step in steps)
    ]
    return Span(name, outputs={each.name: each.outputs for each in roles}, children=roles)


def _role_span(role: str, steps: Sequence[Step], decision: Decision) -> Span:
    tasks: dict[str, list[Step]] = {}
    for step in steps:
        tasks.setdefault(step.task, []).append(step)
    calls = [_task_span(task, own) for task, own in tasks.items()]
    evidence = decision.evidence.get(
        evidence_key(role, steps[0].round if Stage.of(role) is Stage.ANALYSTS else 0)
    )
    return Span(
        role,
        "AGENT",
        inputs={fact.id: fact.text for fact in evidence.facts} if evidence else None,
        outputs={task: [*map(_gist, own)] if own[1:] else _gist(own[0]) for task, own in tasks.items()},
        children=calls,
        failed=any(each.failed for each in calls),
    )


def _task_span(task: str, steps: Sequence[Step]) -> Span:
    """An analyst reads each fact in a call of its own, and a span for each would bury the roles."""
    return Span(
        task if len(steps) == 1 else f"{task}, {len(steps)} calls",
        "LLM",
        inputs={"prompts": [step.prompt for step in steps], "model": steps[0].model},
        outputs={
            "answers": [step.output for step in steps],
            "nominal_tokens": sum(step.tokens for step in steps),
        },
        failed=any(isinstance(step.output, Failed) for step in steps),
    )


def _gist(step: Step) -> object:
    match step.output:
        case ScoredAnswer(probability=probability, answers=(_, answer), reasoning=said):
            return f"{probability:.0%}: {answer}" + (f", after: {said.text}" if said else "")
        case Statement(text=text):
            return text
    return step.output
