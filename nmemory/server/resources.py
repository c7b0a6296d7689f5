"""Reads MCP resources: the two views, and any capsule by its id."""

from typing import Any
from urllib.parse import unquote

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from nmemory.context import Connection
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.replies import to_text
from nmemory.server.catalog import APP_TYPE, CAPSULE_URI, VIEW_URI, VIEWS
from nmemory.system import debug, error_log
from nmemory.tools import find

_ABSENT = ("unknown_capsule", "tombstoned_capsule")
# The code for a missing resource in the protocol versions that open with a handshake.
_EARLY_NOT_FOUND = -32002


async def read_resource(
    connection: Connection,
    request: ServerRequestContext[Any],
    params: types.ReadResourceRequestParams,
) -> types.ReadResourceResult:
    uri = params.uri
    is_early = request.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
    missing = _EARLY_NOT_FOUND if is_early else types.INVALID_PARAMS
    # Filling in the template escapes the marks of an id such as sess-3:4.
    name = unquote(uri.removeprefix(CAPSULE_URI))
    if uri.startswith(CAPSULE_URI) and name.strip():
        text, mime_type = _capsule(connection, name, missing), "application/json"
    elif uri.startswith(VIEW_URI) and uri.removeprefix(VIEW_URI) in VIEWS:
        from nmemory.export.page import page

        text, mime_type = page(uri.removeprefix(VIEW_URI)), APP_TYPE
    else:
        raise MCPError(missing, f"There is no resource {quoted(uri)}.")
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)]
    )


def _capsule(connection: Connection, name: str, missing: int) -> str:
    try:
        return to_text(find("memory_get").call(connection.context(), {"id": name}))
    except NMemoryError as error:
        debug.log_exception(error)
        error_log.record(connection.store.path, "resource", error.code)
        code = missing if error.code in _ABSENT else types.INTERNAL_ERROR
        raise MCPError(code, str(error), error.as_reply()["error"]) from None
