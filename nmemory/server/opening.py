"""Answers a connection's opening messages while the SDK loads, which takes about a second.

A host does not wait that long: it sends its first request to the model without our tools. Only
the handshake and the listings are answered here, only when they are plainly valid, and with the
bytes that the SDK would send. All else is kept for the SDK, in order.
"""

import os
import select
from threading import Thread
from typing import Any

import orjson

from nmemory import __version__
from nmemory.server import catalog
from nmemory.server.catalog import Json
from nmemory.system import debug

# Each tool's input schema, written by `python -m tests.tool_reference`. To work them out here
# would load pydantic and every tool.
SCHEMAS = os.path.join(os.path.dirname(__file__), "schemas.json")
# The SDK must see the first request too. It gets it under this id, and its reply is dropped.
REPLAYED = "nmemory-opening"
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# This version has no handshake: each request names the version and the client in its `_meta`.
STATELESS_VERSION = "2026-07-28"
META_PREFIX = "io.modelcontextprotocol/"
_MOST_BYTES = 1 << 16


class Opening:
    """Answers the handshake and the listings in a thread, from its creation until `hand_over`."""

    def __init__(self, only_core: bool) -> None:
        self._only_core = only_core
        # Anything else that prints goes to stderr, where it cannot break the protocol.
        self._output = os.dup(1)
        os.dup2(2, 1)
        self._version: str | None = None
        self._kept = self._unread = b""
        self._stopped, self._stop = os.pipe()
        self._thread = Thread(target=self._read, daemon=True)
        self._thread.start()

    def hand_over(self) -> tuple[int, bytes]:
        """Stop reading. Return the descriptor for replies, and the input that is for the SDK."""
        os.close(self._stop)
        self._thread.join()
        os.close(self._stopped)
        return self._output, self._kept + self._unread

    def _read(self) -> None:
        os.set_blocking(self._output, True)
        # A terminal says only once that its input has ended, so that is left to the SDK's side.
        if os.isatty(0):
            return
        # The SDK's side meets a broken pipe again, and deals with it.
        with debug.ignoring(OSError):
            while len(self._kept) + len(self._unread) < _MOST_BYTES:
                ready = select.select([0, self._stopped], [], [])[0]
                if self._stopped in ready or not (block := os.read(0, _MOST_BYTES)):
                    return
                self._unread += block
                while b"\n" in self._unread:
                    line, _, rest = self._unread.partition(b"\n")
                    if not self._take(line):
                        return
                    self._unread = rest

    def _take(self, line: bytes) -> bool:
        """Answer a line, or keep it for the SDK. Return False if the rest must wait for it."""
        request, is_first = _request(line), self._version is None
        result = request and self._result(request["method"], request.get("params", {}))
        if not request or result is None:
            if is_first or b'"initialize"' in line:
                return False
            self._kept += line + b"\n"
            return True
        if is_first:
            self._kept += orjson.dumps(request | {"id": REPLAYED}) + b"\n"
        reply = orjson.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + b"\n"
        while reply:
            reply = reply[os.write(self._output, reply) :]
        return True

    def _result(self, method: str, params: Json) -> Json | None:
        """Return the result of an opening request, or None if the SDK must answer it."""
        meta = params.get("_meta", {})
        if method == "initialize":
            return None if self._version else self._initialize(params)
        if params.keys() - {"_meta", "cursor"} or params.get("cursor") is not None:
            return None
        if META_PREFIX + "protocolVersion" not in meta:
            return self._listing(method) if self._version in HANDSHAKE_VERSIONS else None
        if self._version in HANDSHAKE_VERSIONS or not _is_stateless_meta(meta):
            return None
        result = _DISCOVERY if method == "server/discover" else self._listing(method, True)
        if result is None:
            return None
        self._version = STATELESS_VERSION
        result = result | {"cacheScope": "private", "resultType": "complete", "ttlMs": 0}
        return _sorted(result) | {"_meta": {META_PREFIX + "serverInfo": _SERVER}}

    def _initialize(self, params: Json) -> Json | None:
        asked = params.get("protocolVersion")
        version = HANDSHAKE_VERSIONS[-1] if asked == STATELESS_VERSION else asked
        client, capabilities = params.get("clientInfo"), params.get("capabilities")
        if version not in HANDSHAKE_VERSIONS or not _is_client(client, capabilities):
            return None
        self._version = version
        return {
            "capabilities": _CAPABILITIES,
            "instructions": catalog.INSTRUCTIONS,
            "protocolVersion": version,
            "serverInfo": _SERVER,
        }

    def _listing(self, method: str, is_stateless: bool = False) -> Json | None:
        with open(SCHEMAS, "rb") as file:
            schemas = orjson.loads(file.read())
        # The SDK orders a schema's keys differently in each era.
        order = dict if is_stateless else _sorted
        return catalog.listing(method, self._only_core, lambda tool: order(schemas[tool.name]))


_SERVER = {"name": catalog.NAME, "version": __version__}
_CAPABILITIES = {
    "prompts": {"listChanged": False},
    "resources": {"listChanged": False, "subscribe": False},
    "tools": {"listChanged": False},
    "extensions": catalog.EXTENSIONS,
}
_DISCOVERY = {
    "capabilities": dict(sorted(_CAPABILITIES.items())),
    "instructions": catalog.INSTRUCTIONS,
    "supportedVersions": [STATELESS_VERSION],
}


def _request(line: bytes) -> Json | None:
    """Parse a line as a well-formed JSON-RPC request, or return None."""
    try:
        message = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    match message:
        case {"jsonrpc": "2.0", "id": int() | str() as id_, "method": str(), **rest}:
            params = rest.pop("params", {})
            is_plain = isinstance(params, dict) and isinstance(params.get("_meta", {}), dict)
            return message if is_plain and not rest and not isinstance(id_, bool) else None
    return None


def _is_stateless_meta(meta: Json) -> bool:
    client = meta.get(META_PREFIX + "clientInfo", {"name": "", "version": ""})
    is_known = meta[META_PREFIX + "protocolVersion"] == STATELESS_VERSION
    return is_known and _is_client(client, meta.get(META_PREFIX + "clientCapabilities"))


def _is_client(client: Any, capabilities: Any) -> bool:
    """Return whether a client's name, version and capabilities are well formed."""
    match client, capabilities:
        case {"name": str(), "version": str()}, dict():
            return all(isinstance(value, dict) for value in capabilities.values())
    return False


def _sorted(value: Json) -> Json:
    return dict(sorted(value.items()))
