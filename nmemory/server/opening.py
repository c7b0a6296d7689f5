"""Answers a connection's opening messages while the SDK loads, which takes about a second.

A host does not wait that long: it sends its first request to the model without our tools. Only
the handshake and the listings are answered here, only when they are plainly valid, and with the
bytes that the SDK would send. All else is kept for the SDK, in order.
"""

import os
from threading import Lock, Thread
from typing import Any

import orjson

from nmemory import __version__
from nmemory.server import catalog
from nmemory.server.catalog import Catalog, Json
from nmemory.system import debug, os_calls

# The SDK must see the first request too. It gets it under this id, and its reply is dropped.
REPLAYED = "nmemory-opening"
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# This version has no handshake: each request names the version and the client in its `_meta`.
STATELESS_VERSION = "2026-07-28"
META_PREFIX = "io.modelcontextprotocol/"
_BLOCK = 1 << 18


class Opening:
    """Takes over stdio, and answers MCP handshake and list requests while the SDK loads."""

    def __init__(self, offered: Catalog) -> None:
        self.offered = offered
        # Anything else that prints goes to stderr, where it cannot break the protocol.
        self.output = os.dup(1)
        os.dup2(2, 1)
        # On Windows, a library that so much as looks at stdin while it is being read would hang.
        self.input = os.dup(0)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)
        for stream in (self.input, self.output):
            os_calls.make_blocking(stream)
        self._version: str | None = None
        self._kept = self._unread = b""
        # What the thread read last, if that came too late for it, or was the end of the input.
        self._last_block: list[bytes] = []
        self._answering, self._is_handed_over = Lock(), False
        self._thread = Thread(target=self._read, daemon=True)
        self._thread.start()

    def hand_over(self) -> bytes:
        """Stop answering early requests, and return the buffered input that the MCP SDK needs."""
        with self._answering:
            self._is_handed_over = True
            return self._kept + self._unread

    def is_reading(self) -> bool:
        """Return whether the start-up thread is still reading stdin, or holds an unread block."""
        return self._thread.is_alive() or bool(self._last_block)

    def next_block(self) -> bytes:
        """Wait for the next bytes from stdin and return them, or empty bytes at its end."""
        self._thread.join()
        return self._last_block.pop() if self._last_block else self._read_block()

    def send(self, data: bytes) -> None:
        """Write all of the bytes to the MCP client on stdout, blocking until that is done."""
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(self.output, rest) :]

    def _read_block(self) -> bytes:
        with debug.ignoring(ConnectionError):
            return os.read(self.input, _BLOCK)
        return b""

    def _read(self) -> None:
        # The SDK's side meets a broken pipe again, and deals with it.
        with debug.ignoring(OSError):
            while len(self._kept) + len(self._unread) < _BLOCK:
                block = self._read_block()
                with self._answering:
                    if self._is_handed_over or not block:
                        self._last_block.append(block)
                        return
                    self._unread += block
                    while b"\n" in self._unread:
                        line, _, rest = self._unread.partition(b"\n")
                        if not self._take(line):
                            return
                        self._unread = rest

    def _take(self, line: bytes) -> bool:
        """Answer an early MCP message or queue it for the SDK. Return False to stop reading."""
        request, is_first = _request(line), self._version is None
        result = request and self._result(request["method"], request.get("params", {}))
        if not request or result is None:
            if is_first or b'"initialize"' in line:
                return False
            self._kept += line + b"\n"
            return True
        if is_first:
            self._kept += orjson.dumps(request | {"id": REPLAYED}) + b"\n"
        self.send(orjson.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}) + b"\n")
        return True

    def _result(self, method: str, params: Json) -> Json | None:
        """Return the result of an MCP handshake or list request, or None to leave it to the SDK."""
        meta = params.get("_meta", {})
        if method == "initialize":
            return None if self._version else self._initialize(params)
        if params.keys() - {"_meta", "cursor"} or params.get("cursor") is not None:
            return None
        result = self.offered.listing(method)
        if META_PREFIX + "protocolVersion" not in meta:
            # After a handshake, the SDK sorts a schema's keys.
            for tool in (result or {}).get("tools", ()):
                tool["inputSchema"] = dict(sorted(tool["inputSchema"].items()))
            return result if self._version in HANDSHAKE_VERSIONS else None
        if self._version in HANDSHAKE_VERSIONS or not _is_stateless_meta(meta):
            return None
        result = _DISCOVERY if method == "server/discover" else result
        if result is None:
            return None
        self._version = STATELESS_VERSION
        result = result | {"cacheScope": "private", "resultType": "complete", "ttlMs": 0}
        return dict(sorted(result.items())) | {"_meta": {META_PREFIX + "serverInfo": _SERVER}}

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
    match client, capabilities:
        case {"name": str(), "version": str()}, dict():
            return all(isinstance(value, dict) for value in capabilities.values())
    return False
