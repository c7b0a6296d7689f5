"""Runs the SDK's MCP server, and answers its requests for tools, prompts and resources."""

import asyncio
import os
from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

import mcp_types as types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext

from nmemory import __version__
from nmemory.context import Connection
from nmemory.records.errors import quoted
from nmemory.server import catalog
from nmemory.server.calls import Calls
from nmemory.server.stdio import Pipes
from nmemory.server.working_folder import FolderTracker
from nmemory.tools import Tool
from nmemory.workspace.agent_folder import FolderListener

R = TypeVar("R", bound=types.Result)


def serve(
    connection: Connection,
    tools: Mapping[str, Tool],
    start: tuple[int, bytes],
    hook: FolderListener,
    *,
    brief: bool,
) -> None:
    """Serve MCP until the client closes either pipe, or a signal stops the process."""
    with asyncio.Runner() as runner:
        try:
            calls = Calls(connection, tools, brief=brief)
            runner.run(Pipes(*start).serve(_server(calls, tools, FolderTracker(connection, hook))))
        except SystemExit as stop:
            # A signal, and the call that it met has cleaned up. Closing the runner would only
            # have the SDK's tasks print the exit as a crash.
            connection.store.close()
            hook.close()
            os._exit(stop.code if isinstance(stop.code, int) else 1)


def _server(calls: Calls, tools: Mapping[str, Tool], folder: FolderTracker) -> Server[Any]:
    async def call_tool(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if question := folder.question(request, params):
            return question
        await folder.update(request)
        return await calls.call_tool(request, params)

    async def get_prompt(_: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        prompt = catalog.offered_prompts(tools).get(params.name)
        if prompt is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt {quoted(params.name)}.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=prompt.text))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def listing(kind: type[R], request: ServerRequestContext[Any], _: object) -> R:
        return kind.model_validate(catalog.listing(request.method, tools))

    server = Server(
        catalog.NAME,
        version=__version__,
        instructions=catalog.INSTRUCTIONS,
        on_list_tools=partial(listing, types.ListToolsResult),
        on_list_resources=partial(listing, types.ListResourcesResult),
        on_list_resource_templates=partial(listing, types.ListResourceTemplatesResult),
        on_list_prompts=partial(listing, types.ListPromptsResult),
        on_call_tool=call_tool,
        on_read_resource=calls.read_resource,
        on_get_prompt=get_prompt,
    )
    server.add_notification_handler(
        "notifications/roots/list_changed", types.NotificationParams, folder.roots_changed
    )
    server.extensions.update(catalog.EXTENSIONS)
    # The SDK's only middleware makes telemetry spans.
    server.middleware.clear()
    return server
