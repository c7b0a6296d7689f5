"""MCP resources: the two views, and any capsule by its id."""

from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext

from nmemory.gate.context import Context
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.replies import to_text
from nmemory.tools import find

_APP = "text/html;profile=mcp-app"
_VIEW = "ui://nmemory/"
_CAPSULE = "memory://capsule/"
_VIEWS = {"document": "Shows memory_export", "visual": "Draws memory_visual"}

EXTENSIONS = {"io.modelcontextprotocol/ui": {"mimeTypes": [_APP]}}


async def list_resources(_: ServerRequestContext[Any], __: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(
                uri=_VIEW + view, name=f"nmemory_{view}", description=purpose, mime_type=_APP
            )
            for view, purpose in _VIEWS.items()
        ]
    )


async def list_templates(
    _: ServerRequestContext[Any], __: object
) -> types.ListResourceTemplatesResult:
    capsule = types.ResourceTemplate(
        uri_template=_CAPSULE + "{id}",
        name="capsule",
        description="One capsule in full, as memory_get gives it. An id is as in cap-7.",
        mime_type="application/json",
    )
    return types.ListResourceTemplatesResult(resource_templates=[capsule])


async def read_resource(
    context: Context, _: ServerRequestContext[Any], params: types.ReadResourceRequestParams
) -> types.ReadResourceResult:
    uri = params.uri
    if uri.startswith(_CAPSULE):
        text, mime_type = _capsule(context, uri.removeprefix(_CAPSULE)), "application/json"
    elif uri.startswith(_VIEW) and uri.removeprefix(_VIEW) in _VIEWS:
        from nmemory.views.page import page

        text, mime_type = page(uri.removeprefix(_VIEW)), _APP
    else:
        raise MCPError(types.INVALID_PARAMS, f"There is no resource {quoted(uri)}.")
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)]
    )


def _capsule(context: Context, name: str) -> str:
    try:
        return to_text(find("memory_get").call(context, {"id": name}))
    except NMemoryError as error:
        code = types.INVALID_PARAMS if error.code == "unknown_capsule" else types.INTERNAL_ERROR
        raise MCPError(code, str(error), error.as_reply()["error"]) from None
