"""Carries lines between stdio and the SDK, answering bad ones and losing no reply at the end.

Left to itself the SDK ignores a line it cannot parse, turns invalid UTF-8 into U+FFFD, reads a line
of any length, and drops the replies that are still due when its input closes.
Where the event loop cannot wait for a stream, as on Windows, a thread does.
"""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any, cast

import anyio
import orjson
from anyio.to_thread import run_sync
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp_types import INVALID_REQUEST, PARSE_ERROR, jsonrpc_message_adapter
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION

from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.server.opening import META_PREFIX, REPLAYED, STATELESS_VERSION, Opening
from nmemory.system import debug, os_calls

# The only protocol version that allows JSON-RPC batches.
_BATCH_VERSION = "2025-03-26"
_ENDS = 200
# Once input has ended, how long to wait for each reply that is still due.
_LINGER_SECONDS = 30
# Where clients put a request's id: first or last.
_ID = rb'"id"\s*:\s*(\d{1,18}|"[\w-]*")'
_VERSION = rb'(?:,?\s*"jsonrpc"\s*:\s*"2.0"\s*,?\s*)?'
_OUTER_ID = rb"^\s*\{\s*" + _VERSION + _ID + b"|" + _ID + _VERSION + rb"\s*\}\s*$"

# From this version on, an error that belongs to no request has no id. Before, its id is null.
_NO_NULL_ID = "2025-11-25"

_Id = int | str | None


class Pipes:
    """The MCP server's stdio transport, which checks incoming lines and tracks the replies due."""

    def __init__(self, opening: Opening) -> None:
        self._opening = opening
        self._writing = asyncio.Lock()
        # Each request that awaits its reply, with the replies so far of any batch that it is in.
        self._due: list[tuple[_Id, list[bytes] | None]] = []
        # The protocol version, once the client has opened with one.
        self._version = ""
        self._answered = asyncio.Event()
        self._abandoned = asyncio.Event()

    async def serve(self, server: Server[Any]) -> None:
        """Run a server until its input ends, or the client closes our output."""
        async with asyncio.TaskGroup() as group:
            ends = [group.create_task(self._run(server)), group.create_task(self._abandoned.wait())]
            watching = group.create_task(self._watch_reader())
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            for task in (*ends, watching):
                task.cancel()

    async def _run(self, server: Server[Any]) -> None:
        try:
            async with stdio_server(cast(Any, self.lines()), cast(Any, self)) as (reading, writing):
                await server.run(reading, writing, server.create_initialization_options())
        except* anyio.BrokenResourceError:
            # Cancelled while it had a line in hand, the SDK finds its own stream closed.
            if not self._abandoned.is_set():
                raise

    async def _watch_reader(self) -> None:
        """Notice if the client closes our output while we have nothing to write."""
        if os_calls.is_watchable_pipe(self._opening.output):
            await anyio.wait_readable(self._opening.output)
            self._abandoned.set()

    async def lines(self) -> AsyncIterator[str]:
        """Yield each valid message. When input ends, wait for the replies that are still due."""
        async for line, size in _read_lines(self._opening):
            for message in await self._admit(line, size) if line.strip() else ():
                yield message.decode()
        with debug.ignoring(TimeoutError):
            while self._due:
                self._answered.clear()
                await asyncio.wait_for(self._answered.wait(), _LINGER_SECONDS)
            # The last reply may still be on its way out.
            await asyncio.wait_for(self._send(b""), _LINGER_SECONDS)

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

    async def _admit(self, line: bytes, size: int) -> list[bytes]:
        """Return a line's valid messages for the SDK, and send the client an error for others."""
        try:
            limits.MESSAGE.check("The message", size)
            message = orjson.loads(line)
            if isinstance(message, list) and message and self._version == _BATCH_VERSION:
                return await self._admit_batch(message)
            if isinstance(message, dict) and message.keys() & {"method", "result", "error"}:
                await self._expect_replies([message], None)
                return [line]
            problem = "Not a JSON-RPC request. Send one object with a method, not a batch."
            refusal = self._error(_id_of(message), INVALID_REQUEST, problem)
        except NMemoryError as error:
            match = re.search(_OUTER_ID, line)
            request = orjson.loads(match[1] or match[2]) if match else None
            refusal = self._error(request, INVALID_REQUEST, f"{error.code}: {error}")
        except orjson.JSONDecodeError as error:
            problem = f"Not valid JSON in UTF-8 ({error.msg}). Send one message a line."
            refusal = self._error(_id_despite_faults(line), PARSE_ERROR, problem)
        await self._send(refusal)
        return []

    async def _admit_batch(self, members: list[Any]) -> list[bytes]:
        limits.BATCH.check("The batch", len(members))
        admitted, replies = [], []
        for member in members:
            if _may_be_batched(member):
                admitted.append(member)
            else:
                problem = "Not a JSON-RPC request that a batch may hold."
                replies.append(self._error(_id_of(member), INVALID_REQUEST, problem))
        await self._expect_replies(admitted, replies)
        return [orjson.dumps(member) for member in admitted]

    async def _expect_replies(self, messages: list[Any], batch: list[bytes] | None) -> None:
        """Record which incoming requests await a reply, and drop those that were cancelled."""
        for message in messages:
            if "method" in message and (request := _id_of(message)) is not None:
                self._due.append((request, batch))
                self._version = self._version or _version_opened_by(message)
        await self._send_if_whole(batch)
        for message in messages:
            if message.get("method") == "notifications/cancelled" and _id_of(message) is None:
                await self._settle(_id_of(message.get("params"), "requestId"), b"")

    def _error(self, request: _Id, code: int, message: str, **more: object) -> bytes:
        id_ = {} if request is None and self._version >= _NO_NULL_ID else {"id": request}
        reply = {"jsonrpc": "2.0", **id_, "error": {"code": code, "message": message, **more}}
        return json.dumps(reply).encode() + b"\n"

    async def _send(self, data: bytes) -> None:
        async with self._writing:
            try:
                if os_calls.takes_at_once(self._opening.output, len(data)):
                    self._opening.send(data)
                else:
                    await run_sync(self._opening.send, data, abandon_on_cancel=True)
            except OSError as error:
                debug.log_exception(error)
                self._abandoned.set()

    async def _settle(self, request: _Id, reply: bytes) -> None:
        """Send a request's reply, or hold it until its batch is complete, and mark it answered."""
        place = next((n for n, (due, _) in enumerate(self._due) if due == request), None)
        batch = None if place is None else self._due.pop(place)[1]
        if batch is None:
            await self._send(reply)
        else:
            batch += [reply] if reply else []
            await self._send_if_whole(batch)
        self._answered.set()

    async def _send_if_whole(self, batch: list[bytes] | None) -> None:
        if batch and not any(other is batch for _, other in self._due):
            await self._send(b"[" + b",".join(map(bytes.rstrip, batch)) + b"]\n")


async def _read_lines(opening: Opening) -> AsyncIterator[tuple[bytes, int]]:
    """Yield each line of stdin with its size. Keep only the two ends of an oversized line."""
    line, size, received = bytearray(), 0, opening.hand_over()
    while block := received or await _read_block(opening):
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


async def _read_block(opening: Opening) -> bytes:
    if not (os_calls.IS_WINDOWS or opening.is_reading()):
        # Linux refuses to watch a file with EPERM, and macOS with EINVAL.
        with suppress(OSError):
            await anyio.wait_readable(opening.input)
            return opening.next_block()
    return await run_sync(opening.next_block, abandon_on_cancel=True)


def _may_be_batched(member: Any) -> bool:
    """Return whether a message is valid in a JSON-RPC batch: well formed, and not `initialize`."""
    try:
        jsonrpc_message_adapter.validate_json(orjson.dumps(member), by_name=False)
    except (TypeError, ValueError):
        return False
    has_bad_id = "id" in member and _id_of(member) is None
    return not has_bad_id and member.get("method") != "initialize"


def _version_opened_by(request: dict[str, Any]) -> str:
    match request:
        case {"method": "initialize", "params": {"protocolVersion": str(asked)}}:
            return asked if asked in HANDSHAKE_PROTOCOL_VERSIONS else LATEST_HANDSHAKE_VERSION
        case {"params": {"_meta": dict(meta)}} if META_PREFIX + "protocolVersion" in meta:
            return STATELESS_VERSION
    return ""


def _id_of(message: object, field: str = "id") -> _Id:
    value = message.get(field) if isinstance(message, dict) else None
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def _id_despite_faults(line: bytes) -> _Id:
    """Return the id of a request whose only faults are bad Unicode or NaN, to address an error."""
    try:
        return _id_of(json.loads(line.decode(errors="replace")))
    except (ValueError, RecursionError):
        return None
