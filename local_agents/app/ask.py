"""Questions answered from the store, and their traces."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from time import time_ns

from local_agents.app.workspace import Workspace
from local_agents.ask.answer import Answer, answer
from local_agents.ask.inquiry import Inquiry, Step, resolve
from local_agents.ask.mcp.client import connect
from local_agents.ask.router import Models
from local_agents.llm.event_loop import run_to_end
from local_agents.llm.model import Tier, Usage
from local_agents.settings import Settings
from local_agents.tracking.store import Experiment
from local_agents.tracking.traces import Span, write_traces
from local_agents.tracking.views import QUESTIONS


@dataclass(frozen=True)
class Answered:
    inquiry: Inquiry
    answer: Answer
    started: int
    ended: int


@dataclass(frozen=True)
class AskResult:
    answers: list[Answered]
    usage: Usage


def run_ask(
    workspace: Workspace, settings: Settings, questions: Sequence[tuple[str, str | None]]
) -> AskResult:
    """Each question comes with its as-of date. They share one server and one loading of the models."""
    store, rate = workspace.store, settings.account.risk_free_rate
    inquiries = [resolve(text, as_of, store, settings.desk.aliases) for text, as_of in questions]

    async def in_turn(models: Models) -> list[Answered]:
        answers = []
        async with connect(store.path, workspace.decision_files) as server:
            for inquiry in inquiries:
                started, given = time_ns(), await answer(inquiry, models, server, store, rate)
                answers.append(Answered(inquiry, given, started, time_ns()))
        return answers

    with closing(workspace.open_models(settings.models)) as pool:
        answers = run_to_end(in_turn(Models(pool.clients[Tier.QUICK], pool.clients[Tier.DEEP])))
    return AskResult(answers, pool.usage)


def trace_answers(workspace: Workspace, answers: Sequence[Answered]) -> None:
    """Apart from `run_ask`, so that an answer need not wait for MLflow to be imported."""
    write_traces(Experiment(workspace.mlruns, QUESTIONS), [_span(each) for each in answers])


def _span(answered: Answered) -> Span:
    inquiry, given = answered.inquiry, answered.answer
    agents = [
        Span(agent, "AGENT", children=[_step_span(step) for step in inquiry.steps if step.agent == agent])
        for agent in dict.fromkeys(step.agent for step in inquiry.steps)
    ]
    resolved = {
        "tickers": inquiry.tickers,
        "requests": {each.text: repr(each.request) for each in inquiry.parts},
    }
    outputs = {"answer": given.text, "route": given.route, "premise": given.premise}
    last_step = max((step.ended for step in inquiry.steps), default=answered.started)
    synthesis = Span("synthesis", inputs=resolved, outputs=outputs, started=last_step, ended=answered.ended)
    inputs = {"question": inquiry.question, "as_of": inquiry.at.isoformat()}
    return Span("ask", "AGENT", inputs, outputs, [*agents, synthesis], answered.started, answered.ended)


def _step_span(step: Step) -> Span:
    kind = "LLM" if "model" in step.inputs else "TOOL"
    return Span(step.name, kind, step.inputs, step.outputs, started=step.started, ended=step.ended)
