"""Drives the real `nmemory` process: by the official MCP client, and as a command."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import ExitStack
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp_types import Implementation

from nmemory.system.os_calls import COMMAND_NAME, HOME_VARIABLE, IS_WINDOWS
from tests import needs

NMEMORY = Path(sysconfig.get_path("scripts"), COMMAND_NAME).as_posix()
# What no Windows program can do without.
_SYSTEM = ("SYSTEMROOT", "COMPUTERNAME", "TEMP", "PATHEXT") if IS_WINDOWS else ()
ERAS = ("auto", "legacy")


def message(**fields):
    return json.dumps({"jsonrpc": "2.0", **fields}).encode() + b"\n"


def tool_call(request, tool, /, **arguments):
    """A line for a server's stdin, where a test must do without the SDK. `OPENING` goes first."""
    params = {"name": f"memory_{tool}", "arguments": arguments}
    return message(id=request, method="tools/call", params=params)


_HELLO = {
    "protocolVersion": "2024-11-05",
    "capabilities": {},
    "clientInfo": {"name": "tester", "version": "1"},
}
OPENING = message(id=0, method="initialize", params=_HELLO)
OPENING += message(method="notifications/initialized")


def at_instant(seconds):
    """The `nmemory` command with its clock stopped at this many seconds since 1970."""
    stopped = f"import sys, time; time.time_ns = lambda: {seconds} * 10**9"
    return [sys.executable, "-c", f"{stopped}; from nmemory.cli import main; sys.exit(main())"]


def _need_on_windows(program):
    if IS_WINDOWS:
        needs.program(program)


class Caller:
    """What tests say to a store, however `raw` gets it there. Tools go by their short names."""

    def call(self, tool, /, **arguments):
        reply, failed = self.raw(tool, arguments)
        assert not failed, reply
        return reply

    def error(self, tool, /, **arguments):
        """The `{code, message, hint}` of a call that must fail."""
        reply, failed = self.raw(tool, arguments)
        assert failed, reply
        assert all(reply["error"][part] for part in ("code", "message", "hint"))
        return reply["error"]

    def offer(self, content, **more):
        """Ingests one item, and returns its row."""
        item = {"content": content, "source": "user", "anchor": "a conversation", **more}
        return self.call("ingest", **item)["outcomes"][0]

    def add(self, content, **more):
        """Ingests one item that must be accepted, and returns its id."""
        row = self.offer(content, **more)
        assert row["status"] != "rejected", row
        return row["id"]

    def relate(self, start, kind, end, **more):
        return self.call("relate", **{"from": start, "kind": kind, "to": end, **more})

    def forget(self, capsule, mode="purged"):
        return self.call("forget", id=capsule, mode=mode, reason="asked to")

    def found(self, *terms, **more):
        """The ids that a recall by terms returns."""
        return [r["id"] for r in self.call("retrieve", terms=terms, **more).get("results", [])]


class Sandbox:
    """A scratch HOME, working directory and store."""

    def __init__(self, root):
        self.root = Path(root)
        self.home, self.cwd = self.root / "home", self.root / "work"
        self.db = self.root / "store" / "memory.sqlite3"
        for folder in (self.home, self.cwd):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {name: os.environ[name] for name in ("PATH", *_SYSTEM)}
        self.env |= {HOME_VARIABLE: str(self.home), "NMEMORY_DB": str(self.db)}
        self.env["TZ"] = "UTC"

    def run(self, *args, status=0, env=None, input=b"", cwd=None, command=(NMEMORY,)):
        """Runs the command, and checks its exit status unless that is None."""
        _need_on_windows(command[0])
        done = subprocess.run(
            [*command, *map(str, args)],
            input=input.encode() if isinstance(input, str) else input,
            env={**self.env, **(env or {})},
            cwd=cwd or self.cwd,
            capture_output=True,
            timeout=120,
        )
        done.out, done.err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.err and "internal_error" not in done.err, done.err
        assert status in (None, done.returncode), (done.returncode, done.out, done.err)
        return done

    def json(self, *args, **options):
        return json.loads(self.run(*args, **options).stdout)


def is_private(path):
    """Whether only its owner can read a file. Windows has no modes, so there it need only exist."""
    mode = path.stat().st_mode & 0o777
    return IS_WINDOWS or mode == 0o600


def store_bytes(db):
    """Every byte of a store and the files beside it, read in another process to spare its locks."""
    files = sorted(Path(db).parent.glob(f"{Path(db).name}*"))
    if IS_WINDOWS:
        # Its locks outlast the closing of a file. They make a part of -shm, an index, unreadable.
        return b"".join(path.read_bytes() for path in files if not path.name.endswith("-shm"))
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


class Server(Caller):
    """A server process. `client` is the SDK's, and `wait` runs one of its coroutines."""

    def __init__(self, sandbox, *args, era="auto", env=None, command=(NMEMORY,), name="tester"):
        self.sandbox = sandbox
        _need_on_windows(command[0])
        process = StdioServerParameters(
            command=command[0],
            args=[*command[1:], *map(str, args)],
            env={**sandbox.env, **(env or {})},
            cwd=sandbox.cwd,
        )
        client = Client(process, mode=era, client_info=Implementation(name=name, version="1"))
        with ExitStack() as stack:
            self.portal = stack.enter_context(start_blocking_portal())
            self.client = stack.enter_context(self.portal.wrap_async_context_manager(client))
            self.close = stack.pop_all().close

    def wait(self, function, *args):
        return self.portal.call(function, *args)

    def result(self, tool, arguments):
        return self.wait(self.client.call_tool, f"memory_{tool}", arguments)

    def raw(self, tool, arguments):
        result = self.result(tool, arguments)
        (block,) = result.content
        return json.loads(block.text), result.is_error

    def start_afresh(self):
        """Empties the sandbox. The server notices at its next call, and then opens a new store."""
        for folder in (self.sandbox.db.parent, self.sandbox.home, self.sandbox.cwd):
            for entry in list(folder.iterdir()):
                shutil.rmtree(
                    entry
                ) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        self.raw("list", {})
        for rescued in self.sandbox.db.parent.glob("*.rescued-*"):
            rescued.unlink()
        assert self.call("list")["returned"] == 0
