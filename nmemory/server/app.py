"""Runs the SDK's MCP server, and answers its requests for tools, prompts and resources."""

import asyncio
import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar
from urllib.parse import unquote

import mcp_types as types
from anyio.to_thread import run_sync
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError

from nmemory import __version__
from nmemory.context import AUTO, Connection, Context
from nmemory.export.page import NotesRequest, notes_for_view, page
from nmemory.records.anchors import path_of_file_url
from nmemory.records.arguments import parse
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.limits import PATIENCE_SECONDS
from nmemory.records.replies import Reply, to_text
from nmemory.records.rust_names import our_way
from nmemory.review.git_scan import RenameFollower
from nmemory.server import catalog
from nmemory.server.catalog import APP_TYPE, APPS_EXTENSION, CAPSULE_URI, VIEW_URI, VIEWS, Catalog
from nmemory.server.opening import Opening
from nmemory.server.stdio import Pipes
from nmemory.system import debug, error_log, os_calls
from nmemory.system.slash_paths import realpath
from nmemory.tools import TOOLS, find, guarded
from nmemory.upkeep.check import start_check
from nmemory.workspace.agent_folder import FolderListener, choose_folder
from nmemory.workspace.repositories import top_of

R = TypeVar("R", bound=types.Result)
T = TypeVar("T")

_LONGEST_PAUSE = 0.02
# The argument with which a view calls its tool: true for the result as data, or an object for
# whole notes. No schema lists it, and a host keeps the result of a view's own call from the model.
_FOR_VIEW = "for_view"
# The key in a result's `_meta` that has the same data. Hosts give `_meta` to a view, not a model.
_VIEW_DATA = "nmemory/view"
_ABSENT = ("unknown_capsule", "tombstoned_capsule")
# The code for a missing resource in the protocol versions that open with a handshake.
_EARLY_NOT_FOUND = -32002
_SECONDS_FOR_ROOTS = 2.0
_ROOTS = "roots"


def serve(connection: Connection, opening: Opening, hook: FolderListener, *, brief: bool) -> None:
    """Serve MCP until the client closes either pipe, or a signal stops the process."""
    with asyncio.Runner() as runner:
        try:
            calls = Calls(connection, opening.offered, brief=brief)
            server = _server(calls, opening.offered, FolderTracker(connection, hook))
            runner.run(Pipes(opening).serve(server))
        except SystemExit as stop:
            # A signal, and the call that it met has cleaned up. Closing the runner would only
            # have the SDK's tasks print the exit as a crash.
            connection.store.close()
            hook.close()
            os._exit(stop.code if isinstance(stop.code, int) else 1)


class Calls:
    """Handles an MCP connection's tool calls and resource reads, in order, on the event loop.

    SQLite is quicker than a thread. A write that finds the store locked waits here and not in
    SQLite, so reads can pass it. A check audits its copy of the store in a thread, so any call can
    pass that.
    """

    def __init__(self, connection: Connection, offered: Catalog, *, brief: bool) -> None:
        self._tools, self._connection, self._brief = offered.tools, connection, brief
        self._has_sent_a_view = False
        self._renames = RenameFollower()
        self._writes = asyncio.Lock()
        self._checks = asyncio.Lock()
        connection.store.patience = 0

    async def call_tool(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        """Run a tool, and return its reply or its error as an MCP result."""
        tool = self._tools.get(params.name)
        if tool is None:
            why = "--propose withholds it." if params.name in TOOLS else our_way(params.name)
            message = f"There is no tool {quoted(params.name)}. {why or ''}"
            raise MCPError(types.INVALID_PARAMS, message.rstrip())
        client = request.session.client_params
        name = (client.client_info.name.strip() if client else "") or "mcp-caller"
        deadline = time.monotonic() + PATIENCE_SECONDS
        run = partial(self._run, client=name, deadline=deadline)
        arguments = dict(params.arguments or {})
        for_view = arguments.pop(_FOR_VIEW, None) if tool.view else None
        with debug.ignoring(NMemoryError):
            guarded(lambda: self._renames.update(self._connection.context(name)))
        try:
            if for_view is not None:
                if for_view is True:
                    data = await run(tool.run_for_view, tool.parse(arguments))
                else:
                    data = await run(notes_for_view, parse(NotesRequest, for_view, _FOR_VIEW))
                return types.CallToolResult(content=_text("For the view."), structured_content=data)
            parsed, answer = tool.parse(arguments), tool.run_brief if self._brief else tool.run
            if tool.name == "memory_check":
                async with self._checks:
                    finish = guarded(lambda: start_check(self._connection.context(name), parsed))
                    # A server that is told to stop does not wait for an abandoned thread.
                    audit = await run_sync(partial(guarded, finish), abandon_on_cancel=True)
                reply: Reply | str = audit.reply()
            elif tool.effect == "reads":
                reply = await run(answer, parsed)
            else:
                async with self._writes:
                    reply = await run(answer, parsed)
            extensions = (client and client.capabilities.extensions) or ()
            is_drawn = tool.view and (self._has_sent_a_view or APPS_EXTENSION in extensions)
            meta = {_VIEW_DATA: await run(tool.run_for_view, parsed)} if is_drawn else None
        except NMemoryError as error:
            debug.log_exception(error)
            error_log.record(self._connection.store.path, tool.name, error.code)
            return types.CallToolResult(content=_text(error.as_reply()), is_error=True)
        structured = reply if tool.view else None
        return types.CallToolResult(content=_text(reply), structured_content=structured, _meta=meta)

    async def read_resource(
        self, request: ServerRequestContext[Any], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        """Return the resource at a URI: a view's HTML, or a note as memory_get gives it."""
        uri = params.uri
        is_early = request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        missing = _EARLY_NOT_FOUND if is_early else types.INVALID_PARAMS
        # Filling in the template escapes the marks of an id such as sess-3:4.
        name = unquote(uri.removeprefix(CAPSULE_URI))
        if uri.startswith(CAPSULE_URI) and name.strip():
            text, mime_type = self._capsule(name, missing), "application/json"
        elif uri.startswith(VIEW_URI) and uri.removeprefix(VIEW_URI) in VIEWS:
            text, mime_type = page(uri.removeprefix(VIEW_URI)), APP_TYPE
            self._has_sent_a_view = True
        else:
            raise MCPError(missing, f"There is no resource {quoted(uri)}.")
        content = types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)
        return types.ReadResourceResult(contents=[content])

    def _capsule(self, name: str, missing: int) -> str:
        try:
            return to_text(find("memory_get").call(self._connection.context(), {"id": name}))
        except NMemoryError as error:
            debug.log_exception(error)
            error_log.record(self._connection.store.path, "resource", error.code)
            code = missing if error.code in _ABSENT else types.INTERNAL_ERROR
            raise MCPError(code, str(error), error.as_reply()["error"]) from None

    async def _run(
        self, answer: Callable[[Context, Any], T], parsed: object, client: str, deadline: float
    ) -> T:
        """Answer a request, and try again until the deadline while the store is busy."""
        pause = 0.001
        while True:
            try:
                return guarded(lambda: answer(self._connection.context(client), parsed))
            except NMemoryError as error:
                if error.code != "store_busy" or time.monotonic() >= deadline:
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)


def _text(reply: Reply | str) -> list[types.ContentBlock]:
    return [types.TextContent(text=reply if isinstance(reply, str) else to_text(reply))]


class FolderTracker:
    """Tracks the folder that the agent works in, so that the server picks the right project.

    A host may start its servers anywhere, often in HOME. In rising order of authority, the folder
    is the working directory, what the host's variables say, its MCP roots, and what its hook saw.
    """

    def __init__(self, connection: Connection, hook: FolderListener) -> None:
        self._connection, self._hook = connection, hook
        self._at_start = self._without_hook = connection.settings.cwd
        self._has_asked = False
        # Calls that come while the host is being asked wait here, and keep their order.
        self._asking = asyncio.Lock()

    async def roots_changed(self, *_: object) -> None:
        """Note that the host's MCP workspace roots changed, so that the next call asks for them."""
        self._has_asked = False

    async def update(self, request: ServerRequestContext[Any]) -> None:
        """Set the connection's folder to where the agent works. Call it before each tool call."""
        settings = self._connection.settings
        if settings.project != AUTO:
            return
        async with self._asking:
            has_handshake = request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
            if has_handshake and _has_roots(request) and not self._has_asked:
                self._has_asked = True
                with debug.ignoring(MCPError, ValidationError):
                    ask = types.ListRootsRequest(), types.ListRootsResult, _SECONDS_FOR_ROOTS
                    self._use(await request.session.send_request(*ask))
        seen = self._hook.folder()
        cwd = seen if seen and os.path.isdir(seen) else self._without_hook
        self._connection.settings = settings._replace(cwd=cwd)

    def question(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        """Return a request that a sessionless MCP client list its folders, or apply its answer."""
        # Such a host never says that they have changed, so each call asks. The roots come with a
        # second try of the call. That costs a round trip, so only a server in no project asks.
        if request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS:
            return None
        self._without_hook = self._at_start
        if params.input_responses is not None or params.request_state is not None:
            answer = (params.input_responses or {}).get(_ROOTS)
            if isinstance(answer, types.ListRootsResult):
                self._use(answer)
            return None
        settings = self._connection.settings
        top = self._at_start and top_of(self._at_start)
        is_lost = not top or top == realpath(os_calls.home(settings.environ) or "/")
        if settings.project == AUTO and is_lost and _has_roots(request):
            return types.InputRequiredResult(
                input_requests={_ROOTS: types.ListRootsRequest()}, request_state=_ROOTS
            )
        return None

    def _use(self, answer: types.ListRootsResult) -> None:
        local = (root.uri for root in answer.roots if root.uri.host in (None, "", "localhost"))
        paths = [path_of_file_url(uri.path or "") for uri in local]
        self._without_hook = choose_folder(paths, self._at_start)


def _has_roots(request: ServerRequestContext[Any]) -> bool:
    capabilities = request.session.client_capabilities
    return bool(capabilities and capabilities.roots is not None)


def _server(calls: Calls, offered: Catalog, folder: FolderTracker) -> Server[Any]:
    async def call_tool(
        request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if question := folder.question(request, params):
            return question
        await folder.update(request)
        return await calls.call_tool(request, params)

    async def get_prompt(_: object, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        prompt = offered.prompts.get(params.name)
        if prompt is None:
            raise MCPError(types.INVALID_PARAMS, f"There is no prompt {quoted(params.name)}.")
        message = types.PromptMessage(role="user", content=types.TextContent(text=prompt.text))
        return types.GetPromptResult(description=prompt.description, messages=[message])

    async def listing(kind: type[R], request: ServerRequestContext[Any], _: object) -> R:
        return kind.model_validate(offered.listing(request.method))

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
