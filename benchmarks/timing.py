"""Times commands, and MCP servers over bare pipes, so that no client's cost is counted."""

import fcntl
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import orjson

NMEMORY = str(Path(sys.executable).with_name("nmemory"))


class Times(NamedTuple):
    """Seconds, one for each repeat."""

    each: list[float]

    @property
    def p50(self) -> float:
        return statistics.median(self.each)

    @property
    def p95(self) -> float:
        return sorted(self.each)[int(0.95 * (len(self.each) - 1) + 0.5)]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.each)


def seconds(action: Callable[..., object], *args: Any) -> float:
    began = time.perf_counter()
    action(*args)
    return time.perf_counter() - began


def repeated(action: Callable[[Any], object], inputs: Iterable[Any]) -> Times:
    return Times([seconds(action, given) for given in inputs])


def in_turn(actions: Sequence[Callable[[Any], object]], inputs: Iterable[Any]) -> list[Times]:
    """Gives each input to each action in turn, so that a busy moment slows them all alike."""
    rounds = [[seconds(action, given) for action in actions] for given in inputs]
    return [Times(list(column)) for column in zip(*rounds, strict=True)]


def peak_megabytes(pid: int) -> float:
    """The most memory that a running process has held. It reads Linux's /proc."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))


def run(command: Sequence[object], given: bytes = b"", cwd: str | None = None) -> bytes:
    return subprocess.run(
        list(map(str, command)), input=given, stdout=subprocess.PIPE, check=True, cwd=cwd
    ).stdout


def watched(command: Sequence[object]) -> tuple[float, float]:
    """The seconds and peak megabytes of a long command."""
    began, peak = time.perf_counter(), 0.0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return time.perf_counter() - began, peak


def longest_hold(command: Sequence[object], db: Path) -> tuple[float, float]:
    """The longest time for which a command kept the store's write lock, and its whole time."""
    began = free = time.perf_counter()
    longest = 0.0
    with (
        open(f"{db}.lock", "ab") as lock,
        subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process,
    ):
        while process.poll() is None:
            longest = max(longest, time.perf_counter() - free)
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(lock, fcntl.LOCK_UN)
                free = time.perf_counter()
            time.sleep(0.005)
    if process.returncode:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    return longest, time.perf_counter() - began


class Server:
    """An MCP server that has answered `initialize`, `started` seconds after it was spawned."""

    def __init__(self, command: Sequence[object], **env: str) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | env,
        )
        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.started = time.perf_counter() - began
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def call(self, tool: str, /, **arguments: Any) -> Any:
        result = self.ask("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(f"{tool} failed: {result}")
        return orjson.loads(result["content"][0]["text"])

    def meanwhile(self, tool: str, action: Callable[[], object]) -> Times:
        """Calls a slow tool, and times other calls, ten a second, until it has answered."""
        self._is_waiting = True
        self._send({"id": 2, "method": "tools/call", "params": {"name": tool, "arguments": {}}})
        times = Times([])
        while self._is_waiting:
            times.each.append(seconds(action))
            time.sleep(0.1)
        return times

    def ask(self, method: str, **params: Any) -> Any:
        self._send({"id": 1, "method": method, "params": params})
        while (reply := orjson.loads(self.process.stdout.readline()))["id"] != 1:
            assert not reply["result"].get("isError"), reply
            self._is_waiting = False
        return reply["result"]

    def _send(self, message: dict[str, Any]) -> None:
        self.process.stdin.write(orjson.dumps({"jsonrpc": "2.0", **message}) + b"\n")
        self.process.stdin.flush()
