"""Under `--project auto`, keeps the server in the folder that the agent works in.

A host may start its servers anywhere, often in HOME. In rising order of authority, the folder is
the working directory, what the host's variables say, its MCP roots, and what its hook last saw.
"""

import asyncio
import os
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError

from nmemory.context import AUTO, Connection
from nmemory.records.anchors import path_of_file_url
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath
from nmemory.workspace.agent_folder import FolderListener, choose_folder
from nmemory.workspace.repositories import top_of

_PATIENCE_SECONDS = 2.0
_ROOTS = "roots"


class FolderTracker:
    """Keeps a connection's working folder in step with the host's roots and its hook."""

    def __init__(self, connection: Connection, hook: FolderListener) -> None:
        self._connection, self._hook = connection, hook
        self._at_start = self._without_hook = connection.settings.cwd
        self._has_asked = False
        # Calls that come while the host is being asked wait here, and keep their order.
        self._asking = asyncio.Lock()

    async def roots_changed(self, *_: object) -> None:
        """Have the next call ask the host for its roots again."""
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
                    ask = types.ListRootsRequest(), types.ListRootsResult, _PATIENCE_SECONDS
                    self._use(await request.session.send_request(*ask))
        seen = self._hook.folder()
        cwd = seen if seen and os.path.isdir(seen) else self._without_hook
        self._connection.settings = settings._replace(cwd=cwd)

    def question(
        self, request: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.InputRequiredResult | None:
        """Return a request for the roots of a host with no handshake, or take in its answer.

        Such a host never says that they have changed, so each call asks. The roots come with a
        second try of the call. That costs a round trip, so only a server in no project asks.
        """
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
