"""A decision as a trace. The root tells all of it, a stage has the detail, and a role its model calls.

Calls are batched across decisions and cached, so these spans show their order and no duration.
"""

from collections.abc import Sequence

from local_agents.desk.decision import Decision, Failed, Outcome, Step
from local_agents.desk.roles import label
from local_agents.risk.sizing import SizedOrder
from local_agents.tracking.decision_story import (
    StageStory,
    answer_sentence,
    fact_sentence,
    gathered,
    leading_evidence,
    ruling,
    stages,
)
from local_agents.tracking.sentences import Sentences, unfolded
from local_agents.tracking.traces import Span
from local_agents.wording import printable


def decision_span(decision: Decision, sized: SizedOrder | None = None, *, ranked: bool = False) -> Span:
    name = f"{decision.ticker} {decision.date}"
    stories, order = [*stages(decision)], ruling(decision, sized, ranked=ranked)
    when = f"{decision.as_of:%Y-%m-%d at %H:%M} UTC"
    subject = f"{decision.ticker}{' (simulated)' * decision.simulated} on {when}"
    told = [*((each.title, each.summary) for each in stories), ("Order", order)]
    return Span(
        name,
        "AGENT",
        inputs=unfolded("Evidence", [f"{subject}.", *leading_evidence(decision)]),
        outputs={key: field for each in told for key, field in unfolded(*each).items()},
        children=[
            _evidence_span(decision),
            *map(_stage_span, stories),
            Span("Order", outputs=unfolded("Order", order)),
        ],
        failed=decision.outcome is Outcome.FAILED,
        tags={"ticker": decision.ticker, "outcome": decision.outcome.value},
        preview=(subject, printable(" ".join(order))),
    )


def _evidence_span(decision: Decision) -> Span:
    found = {key: facts for key, facts in gathered(decision).items() if facts}
    return Span(
        "Evidence",
        outputs={
            label(key).capitalize(): Sentences(map(fact_sentence, facts)) for key, facts in found.items()
        },
    )


def _stage_span(story: StageStory) -> Span:
    roles = [
        _role_span(role, [step for step in story.steps if step.role == role])
        for role in dict.fromkeys(step.role for step in story.steps)
    ]
    return Span(story.title, outputs=unfolded(story.title, story.in_full), children=roles)


def _role_span(role: str, steps: Sequence[Step]) -> Span:
    """An analyst reads each fact in a call of its own, and a span for each would bury the stages."""
    return Span(
        label(role).capitalize(),
        "LLM",
        inputs={"prompts": [step.prompt for step in steps], "model": steps[0].model},
        outputs={
            "in words": Sentences(map(answer_sentence, steps)),
            "answers": [step.output for step in steps],
            "nominal_tokens": sum(step.tokens for step in steps),
        },
        failed=any(isinstance(step.output, Failed) for step in steps),
    )
