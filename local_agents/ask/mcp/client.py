"""The MCP client's side: starts the server, lists its tools and calls them."""

import os
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from pydantic import TypeAdapter

from local_agents.ask.calling import ListedTool
from local_agents.ask.mcp.decision_files import DecisionFiles
from local_agents.ask.mcp.results import Refusal, Served
from local_agents.errors import LocalAgentsError

_RESULT: TypeAdapter[Served] = TypeAdapter(Served)
_PATIENCE_SECONDS = 120


class Connection:
    """Greets the server only when it is needed, so that it starts up while the question is read."""

    def __init__(self, client: Client, stack: AsyncExitStack) -> None:
        self._client = client
        self._stack = stack
        self.tools: dict[str, ListedTool] = {}

    async def greet(self) -> None:
        """Call it from the task that opened the connection, which is the one that will close it."""
        if not self.tools:
            await self._stack.enter_async_context(self._client)
            listed = (await self._client.list_tools()).tools
            self.tools = {each.name: ListedTool(each.description or "", each.input_schema) for each in listed}

    async def call(self, name: str, arguments: Mapping[str, Any]) -> Served | Refusal:
        result = await self._client.call_tool(name, dict(arguments))
        if not result.is_error:
            return _RESULT.validate_python(result.structured_content)
        message = " ".join(part.text for part in result.content if part.type == "text")
        if not (reason := message.removeprefix(f"Error executing tool {name}").lstrip(": ")):
            raise LocalAgentsError(
                f"The MCP server failed in {name}. Check the store: `local-agents data list`."
            )
        return Refusal(error=reason[0].upper() + reason[1:].rstrip(".") + ".")


@asynccontextmanager
async def connect(store: Path, decisions: DecisionFiles) -> AsyncIterator[Connection]:
    # -P keeps the current folder, which is the user's, off the import path.
    arguments = ["-P", "-m", "local_agents.ask.mcp.server", *map(str, (store, *decisions))]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
    try:
        async with AsyncExitStack() as stack:
            streams = await stack.enter_async_context(stdio_client(server, sys.__stderr__ or sys.stderr))
            yield Connection(Client(nullcontext(streams), read_timeout_seconds=_PATIENCE_SECONDS), stack)
    except BaseExceptionGroup as group:  # the SDK's task groups wrap whatever passes through them
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, MCPError):
            raise LocalAgentsError(
                f"The MCP server stopped answering ({error}). Run `local-agents mcp` to see why."
            ) from error
        raise error from error.__cause__
