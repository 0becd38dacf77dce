"""The step of a ReAct loop in which a model writes its next call, under the tool's own schema."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from local_agents.ask.inquiry import Inquiry
from local_agents.ask.mcp.results import NewsSearch, Refusal
from local_agents.llm.client import Client
from local_agents.llm.tool_loop import Observation, Schema, ToolCall, call_schema


@dataclass(frozen=True)
class ListedTool:
    description: str
    schema: Schema


def narrowed(schema: Schema, values: Mapping[str, Any]) -> Schema:
    """Fixes the arguments that the question settles. Other optional ones keep their defaults."""
    properties = {
        name: {"const": values[name]} if name in values else listed
        for name, listed in schema["properties"].items()
        if name in values or name in schema.get("required", ())
    }
    return {"type": "object", "properties": properties, "required": list(properties)}


async def write_call(
    inquiry: Inquiry,
    client: Client,
    agent: str,
    tools: Mapping[str, ListedTool],
    open_calls: Sequence[ToolCall],
    seen: Sequence[Observation[Any]],
) -> ToolCall | None:
    """The grammar admits only `open_calls`, so a model cannot invent a ticker or a date."""
    if not open_calls:
        return None
    names = dict.fromkeys(call.name for call in open_calls)
    lines = [
        f"Write the next tool call in JSON.\nQuestion: {inquiry.question}",
        *(f"{name}: {tools[name].description.splitlines()[0]}" for name in names),
        *(f"{each.call} {_outcome(each.result)}" for each in seen[-2:]),
    ]
    schemas = (
        call_schema({call.name: narrowed(tools[call.name].schema, call.arguments)}, may_stop=False)
        for call in open_calls
    )
    prompt, schema = "\n".join(lines), {"anyOf": [choice for each in schemas for choice in each["anyOf"]]}
    inputs = {"model": client.name, "prompt": prompt, "schema": schema}
    written = await inquiry.record(agent, "generate", inputs, client.generate_json(prompt, schema))
    return ToolCall.parse(written.answer)


def _outcome(result: object) -> str:
    if isinstance(result, Refusal):
        return "was refused."
    return "found nothing." if isinstance(result, NewsSearch) and not result.headlines else "is done."
