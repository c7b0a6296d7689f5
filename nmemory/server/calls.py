"""Lists and runs tools over MCP."""

import asyncio
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from functools import partial
from threading import Thread
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext

from nmemory.context import Connection
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.limits import PATIENCE_SECONDS
from nmemory.records.replies import Reply, to_text
from nmemory.system import debug, error_log
from nmemory.tools import Tool, guarded

_LONGEST_PAUSE = 0.02
# The argument with which a tool's view asks for whole notes. No schema lists it: the model is not
# meant to call it, and a host keeps the result of a view's own call from the model.
_FOR_VIEW = "for_view"


class Calls:
    """Calls run on the event loop, in the order they came: SQLite is quicker than a thread.

    A write that finds the store locked waits here and not in SQLite, so reads can pass it.
    A check audits its copy of the store in a thread, so any call can pass that.
    """

    def __init__(self, connection: Connection, tools: Mapping[str, Tool], *, brief: bool) -> None:
        self._connection = connection
        self._tools = tools
        self._brief = brief
        self._writes = asyncio.Lock()
        self._checks = asyncio.Lock()
        connection.store.patience = 0

    async def call_tool(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {quoted(params.name)}.")
        client = request.session.client_params
        name = (client.client_info.name.strip() if client else "") or "mcp-caller"
        deadline = time.monotonic() + PATIENCE_SECONDS
        arguments = params.arguments or {}
        try:
            if tool.view and _FOR_VIEW in arguments:
                return self._notes(arguments[_FOR_VIEW], name)
            parsed = tool.parse(arguments)
            if tool.name == "memory_check":
                async with self._checks:
                    reply: Reply | str = await self._check(parsed, name)
            elif tool.effect == "reads":
                reply = await self._run(tool, parsed, name, deadline)
            else:
                async with self._writes:
                    reply = await self._run(tool, parsed, name, deadline)
        except NMemoryError as error:
            debug.log_exception(error)
            error_log.record(self._connection.store.path, tool.name, error.code)
            return types.CallToolResult(content=[_text(error.as_reply())], is_error=True)
        return types.CallToolResult(
            content=[_text(reply)], structured_content=reply if tool.view else None
        )

    async def _run(self, tool: Tool, parsed: object, client: str, deadline: float) -> Reply | str:
        pause = 0.001
        while True:
            try:
                context = self._connection.context(client)
                return (tool.run_brief if self._brief else tool.run)(context, parsed)
            except NMemoryError as error:
                if error.code != "store_busy" or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def _notes(self, arguments: object, client: str) -> types.CallToolResult:
        from nmemory.records.arguments import parse
        from nmemory.render.note_view import NotesRequest, notes_for_view

        request = parse(NotesRequest, arguments, _FOR_VIEW)
        reply = guarded(lambda: notes_for_view(self._connection.context(client), request))
        return types.CallToolResult(content=[_text("For the view.")], structured_content=reply)

    async def _check(self, parsed: Any, client: str) -> Reply:
        from nmemory.upkeep.check import begin

        finish = guarded(lambda: begin(self._connection.context(client), parsed))
        return await _in_thread(partial(guarded, lambda: finish().reply()))


async def _in_thread(work: Callable[[], Reply]) -> Reply:
    """As `asyncio.to_thread`, but a server that is told to stop does not wait for the work."""
    result: Future[Reply] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except NMemoryError as error:
            result.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)


def _text(reply: Reply | str) -> types.TextContent:
    return types.TextContent(text=reply if isinstance(reply, str) else to_text(reply))
