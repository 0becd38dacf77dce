"""MLflow traces, written from a finished tree of spans."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import count
from time import time_ns
from typing import Any
from uuid import uuid4

from pydantic_core import to_json, to_jsonable_python

from local_agents.tracking.sentences import Sentences
from local_agents.tracking.store import Experiment

_TICK_NS = 1000  # the UI sorts spans by their start
_LONGEST_PREVIEW = 1000
_MARKDOWN = re.compile(r"[\n\r\[<*`#~|@\\]|://|www\.", re.IGNORECASE)


@dataclass(frozen=True)
class Span:
    """`kind` is one of MLflow's span types, such as AGENT, LLM or TOOL.

    Times are nanoseconds since the epoch. A span with none takes those of its children, or else an instant.
    `tags` and `preview`, what goes in and comes out in a line each, count on a root only.
    """

    name: str
    kind: str = "CHAIN"
    inputs: Any = None
    outputs: Any = None
    children: Sequence["Span"] = ()
    started: int = 0
    ended: int = 0
    failed: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    preview: tuple[str, str] | None = None


def write_traces(experiment: Experiment, roots: Sequence[Span], run_id: str | None = None) -> list[str]:
    """One trace for each root. A run's traces take their ids from it, so writing them again adds none.

    MLflow's fluent API is passed by: it would repoint the whole process, a user's notebook too.
    """
    from mlflow import entities
    from mlflow.tracing.client import TracingClient

    seed, clock = run_id or uuid4().hex, count(time_ns(), _TICK_NS)
    traces = {
        f"tr-{sha256(f'{seed} {index}'.encode()).hexdigest()[:32]}": _timed(root, clock)
        for index, root in enumerate(roots)
    }
    spans = [
        entities.Span.from_dict(each)
        for trace_id, root in traces.items()
        for each in _documents(root, trace_id, None, count(1))
    ]
    with experiment.connection.explained():
        client = TracingClient(experiment.connection.address.uri)
        for trace_id, root in traces.items():
            request, response = root.preview or (_json(root.inputs), _json(root.outputs))
            client.start_trace(
                entities.TraceInfo(
                    trace_id,
                    entities.TraceLocation.from_experiment_id(experiment.id),
                    request_time=root.started // 10**6,
                    execution_duration=(root.ended - root.started) // 10**6,
                    state=entities.TraceState.ERROR if root.failed else entities.TraceState.OK,
                    request_preview=request[:_LONGEST_PREVIEW],
                    response_preview=response[:_LONGEST_PREVIEW],
                    trace_metadata={"mlflow.trace_schema.version": "3"}
                    | ({"mlflow.sourceRun": run_id} if run_id else {}),
                    tags={"mlflow.traceName": root.name, **root.tags},
                )
            )
        client.log_spans(experiment.id, spans)
    return list(traces)


def _timed(span: Span, clock: Iterator[int]) -> Span:
    clock = count(span.started, _TICK_NS) if span.started else clock
    children = [_timed(child, clock) for child in span.children]
    times = [time for child in children for time in (child.started, child.ended)] or [next(clock)]
    return replace(
        span, children=children, started=span.started or min(times), ended=span.ended or max(times)
    )


def _documents(span: Span, trace_id: str, parent: str | None, ids: Iterator[int]) -> Iterator[dict[str, Any]]:
    own = f"{next(ids):016x}"
    attributes = {
        "traceRequestId": trace_id,
        "spanType": span.kind,
        "spanInputs": _as_text(span.inputs),
        "spanOutputs": _as_text(span.outputs),
    }
    yield {
        "trace_id": trace_id,
        "span_id": own,
        "parent_span_id": parent,
        "name": span.name,
        "start_time_unix_nano": span.started,
        "end_time_unix_nano": span.ended,
        "status": {"code": "STATUS_CODE_ERROR" if span.failed else "STATUS_CODE_OK"},
        "attributes": {f"mlflow.{key}": _json(each) for key, each in attributes.items() if each is not None},
    }
    for child in span.children:
        yield from _documents(child, trace_id, own, ids)


def _as_text(value: Any) -> Any:
    """The UI reads a field's string as Markdown, and fetches the images in it. One in a list stays text."""

    def field(each: Any) -> Any:
        if isinstance(each, Sentences):
            return each.markdown
        plain = _plain(each)
        return [plain] if isinstance(plain, str) and _MARKDOWN.search(plain) else plain

    fields = value if isinstance(value, dict) else _plain(value)
    return {key: field(each) for key, each in fields.items()} if isinstance(fields, dict) else field(fields)


def _plain(value: Any) -> Any:
    return to_jsonable_python(value, inf_nan_mode="null", fallback=str)


def _json(value: Any) -> str:
    return to_json(value, inf_nan_mode="null", fallback=str).decode()
