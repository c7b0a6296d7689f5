"""Carries lines between stdio and the SDK, answering bad ones and losing no reply at the end.

Left to itself the SDK ignores a line it cannot parse, turns invalid UTF-8 into U+FFFD, reads a line
of any length, and drops the replies that are still due when its input closes.
"""

import asyncio
import json
import os
import re
import stat
import sys
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

import anyio
import orjson
from mcp_types import INVALID_REQUEST, PARSE_ERROR, jsonrpc_message_adapter
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION

from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.server.opening import META_PREFIX, REPLAYED, STATELESS_VERSION, Handover
from nmemory.system import debug

# The only protocol version that allows JSON-RPC batches.
_BATCH_VERSION = "2025-03-26"
_BLOCK = 1 << 18
_ENDS = 200
# Once input has ended, how long to wait for each reply that is still due.
_LINGER_SECONDS = 30
# Where clients put a request's id: first or last.
_ID = rb'"id"\s*:\s*(\d{1,18}|"[\w-]*")'
_VERSION = rb'(?:,?\s*"jsonrpc"\s*:\s*"2.0"\s*,?\s*)?'
_OUTER_ID = rb"^\s*\{\s*" + _VERSION + _ID + b"|" + _ID + _VERSION + rb"\s*\}\s*$"

# From this version on, an error that belongs to no request has no id. Before, its id is null.
_NO_NULL_ID = "2025-11-25"


class ReplyBatches:
    """Collects the replies to each JSON-RPC batch, to send them as one array."""

    def __init__(self) -> None:
        # For each open batch, the ids that it still waits for and the replies that it has.
        self._open: list[tuple[Counter[int | str], list[bytes]]] = []

    def open(self, requests: Iterable[int | str], refusals: list[bytes]) -> bytes:
        """Start a batch. Return what to send now: nothing, if it has a request to await."""
        if waiting := Counter(requests):
            self._open.append((waiting, refusals))
            return b""
        return _array(refusals)

    def settle(self, request: int | str | None, reply: bytes) -> bytes:
        """Take a reply, empty if its request was cancelled, and return what to send now."""
        for place, (waiting, replies) in enumerate(self._open):
            if request is not None and request in waiting:
                replies.append(reply)
                waiting[request] -= 1
                if not waiting[request]:
                    del waiting[request]
                return b"" if waiting else _array(self._open.pop(place)[1])
        return reply


def _array(replies: list[bytes]) -> bytes:
    members = b",".join(reply.rstrip() for reply in replies if reply)
    return b"[" + members + b"]\n" if members else b""


class Pipes:
    """Stands in for the SDK's stdin, with `lines`, and for its stdout, with `write`."""

    def __init__(self, start: Handover) -> None:
        self._output, self._received = start
        os.set_blocking(self._output, os.isatty(self._output))
        self._writing = asyncio.Lock()
        self._due: Counter[int | str] = Counter()
        self._batches = ReplyBatches()
        # The protocol version, once the client has opened with one.
        self._version = ""
        self._answered = asyncio.Event()
        self.abandoned = asyncio.Event()

    async def lines(self) -> AsyncIterator[str]:
        """Yield each valid message. When input ends, wait for the replies that are still due."""
        async for line, size in _read_lines(self._received):
            for message in await self._admit(line, size) if line.strip() else ():
                yield message.decode()
        with debug.ignoring(TimeoutError):
            while self._due:
                self._answered.clear()
                await asyncio.wait_for(self._answered.wait(), _LINGER_SECONDS)

    async def write(self, text: str) -> None:
        """Send one of the SDK's messages to the client."""
        # The SDK writes the id before the result, which can be too large to parse a second time.
        result = text.find(',"result":')
        message = orjson.loads(text[:result] + "}" if result > 0 else text)
        request = message.get("id")
        if "method" in message:
            await self._send(text.encode())
        elif request is None:
            await self._send(self._error(None, **message["error"]))
        else:
            if request == REPLAYED and "error" in message:
                print(f"nmemory: the first request was invalid: {text}", end="", file=sys.stderr)
            await self._settle(request, b"" if request == REPLAYED else text.encode())

    async def flush(self) -> None:
        """Do nothing, since `write` holds nothing back."""

    async def watch_reader(self) -> None:
        """Set `abandoned` if the client closes our output while we have nothing to write."""
        if stat.S_ISFIFO(os.fstat(self._output).st_mode):
            await anyio.wait_readable(self._output)
            self.abandoned.set()

    async def _admit(self, line: bytes, size: int) -> list[bytes]:
        """Return a line's valid messages for the SDK, and send the client an error for others."""
        try:
            limits.MESSAGE.check("The message", size)
            message = orjson.loads(line)
            if isinstance(message, list) and message and self._version == _BATCH_VERSION:
                return await self._admit_batch(message)
        except NMemoryError as error:
            match = re.search(_OUTER_ID, line)
            request = orjson.loads(match[1] or match[2]) if match else None
            return await self._refuse(request, INVALID_REQUEST, f"{error.code}: {error}")
        except orjson.JSONDecodeError as error:
            problem = f"Not valid JSON in UTF-8 ({error.msg}). Send one message a line."
            return await self._refuse(_id_despite_faults(line), PARSE_ERROR, problem)
        if not _is_message(message):
            problem = "Not a JSON-RPC request. Send one object with a method, not a batch."
            return await self._refuse(_id_of(message), INVALID_REQUEST, problem)
        await self._expect_reply(message)
        return [line]

    async def _admit_batch(self, members: list[Any]) -> list[bytes]:
        limits.BATCH.check("The batch", len(members))
        admitted, refusals = [], []
        for member in members:
            if line := _line_of(member):
                admitted.append((member, line))
            else:
                problem = "Not a JSON-RPC request that a batch may hold."
                refusals.append(self._error(_id_of(member), INVALID_REQUEST, problem))
        requests = (member["id"] for member, _ in admitted if "method" in member and "id" in member)
        await self._send(self._batches.open(requests, refusals))
        for member, _ in admitted:
            await self._expect_reply(member)
        return [line for _, line in admitted]

    async def _expect_reply(self, message: dict[str, Any]) -> None:
        """Count a request's reply as due, or a cancelled one as no longer due."""
        if "method" in message and (request := _id_of(message)) is not None:
            self._due[request] += 1
            self._version = self._version or _version_opened_by(message)
        elif message.get("method") == "notifications/cancelled":
            await self._settle(_id_of(message.get("params"), "requestId"), b"")

    async def _refuse(self, request: int | str | None, code: int, message: str) -> list[bytes]:
        await self._send(self._error(request, code, message))
        return []

    def _error(self, request: int | str | None, code: int, message: str, **more: object) -> bytes:
        id_ = {} if request is None and self._version >= _NO_NULL_ID else {"id": request}
        reply = {"jsonrpc": "2.0", **id_, "error": {"code": code, "message": message, **more}}
        return json.dumps(reply).encode() + b"\n"

    async def _send(self, data: bytes) -> None:
        rest = memoryview(data)
        async with self._writing:
            while rest:
                try:
                    rest = rest[os.write(self._output, rest) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._output)
                except OSError as error:
                    debug.log_exception(error)
                    self.abandoned.set()
                    return

    async def _settle(self, request: int | str | None, reply: bytes) -> None:
        """Send a reply, or hold it for its batch, and count it as no longer due."""
        await self._send(self._batches.settle(request, reply))
        if request is not None and request in self._due:
            self._due[request] -= 1
            if not self._due[request]:
                del self._due[request]
            self._answered.set()


async def _read_lines(received: bytes) -> AsyncIterator[tuple[bytes, int]]:
    """Yield each line of stdin with its size. Of one past the limit, keep only the two ends."""
    line, size = bytearray(), 0
    while block := received or await _read_block():
        received = b""
        for place, piece in enumerate(block.split(b"\n")):
            if place:
                whole, line = bytes(line), bytearray()
                yield whole, size
                size = 0
            line += piece
            size += len(piece)
            if size > limits.MESSAGE.most:
                del line[_ENDS:-_ENDS]
    yield bytes(line), size


async def _read_block() -> bytes:
    # A regular file cannot be waited on, and need not be.
    with suppress(PermissionError):
        await anyio.wait_readable(0)
    try:
        return os.read(0, _BLOCK)
    except ConnectionError:
        return b""


def _is_message(value: object) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"method", "result", "error"})


def _line_of(member: Any) -> bytes | None:
    """Return a batch's member as a line of its own, or None if it could get no reply by its id."""
    if not _is_message(member) or member.get("method") == "initialize":
        return None
    if "id" in member and _id_of(member) is None:
        return None
    try:
        line = orjson.dumps(member)
        jsonrpc_message_adapter.validate_json(line, by_name=False)
    except (TypeError, ValueError):
        return None
    return line


def _version_opened_by(request: dict[str, Any]) -> str:
    """Return the protocol version that a first request sets, or an empty string."""
    match request:
        case {"method": "initialize", "params": {"protocolVersion": str(asked)}}:
            return asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else LATEST_HANDSHAKE_VERSION
        case {"params": {"_meta": dict(meta)}} if META_PREFIX + "protocolVersion" in meta:
            return STATELESS_VERSION
    return ""


def _id_of(message: object, field: str = "id") -> int | str | None:
    """Return a message's JSON-RPC id, if it has a valid one."""
    value = message.get(field) if isinstance(message, dict) else None
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def _id_despite_faults(line: bytes) -> int | str | None:
    """Return the id of a request whose only faults are bad Unicode or NaN, to address an error."""
    try:
        return _id_of(json.loads(line.decode(errors="replace")))
    except (ValueError, RecursionError):
        return None
