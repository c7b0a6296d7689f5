"""Lets one push at a time write to a mirror, using only what sftp can do.

The lock is the folder `<mirror>.pushing` with one subfolder, named for its holder. It is taken by a
rename, which fails onto a folder that is not empty. The holder uploads into its subfolder and
publishes from there. So breaking a lock is always safe: it removes that subfolder, and a holder
that was alive after all can then publish nothing.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from nmemory.exchange.ssh import SftpCommand
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import content_hash
from nmemory.records.times import Clock
from nmemory.store.sqlite_errors import translated
from nmemory.system import debug, os_calls

Runner = Callable[[Sequence[SftpCommand]], list[list[str]]]

_STALE_SECONDS = 15 * 60
_LONGEST_WAIT = 60
# When it was taken, on which machine, by which process.
_HOLDER = re.compile(r"([0-9]{1,12})-([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{8}$")


@contextmanager
def push_lock(run: Runner, path: str, shown: str, clock: Clock, timeout: float) -> Iterator[str]:
    """Hold a mirror's lock, and yield the path at which the holder may put the new mirror."""
    lock = f"{path}.pushing"
    deadline = time.monotonic() + min(timeout, _LONGEST_WAIT)
    broken: set[str] = set()
    while True:
        now = clock() // 1_000_000
        name = f"{now}-{_this_machine()}-{os.getpid()}-{os.urandom(4).hex()}"
        listed = (_HOLDER.search(line) for line in run(_commands_to_lock(lock, name))[-1])
        holder = next(filter(None, listed), None)
        if holder and holder[0] == name:
            break
        if holder and holder[0] not in broken and _is_stale(holder, now):
            run(_commands_to_unlock(lock, holder[0]))
            broken.add(holder[0])
        elif time.monotonic() < deadline:
            time.sleep(0.3)
        else:
            raise NMemoryError(
                "mirror_locked",
                f"Another push holds {shown}.pushing.",
                f"Nothing was changed. Try again: a lock is taken over after {_STALE_SECONDS // 60}"
                " minutes, and it is safe to delete that folder sooner.",
            )
    try:
        yield f"{lock}/{name}/mirror"
    finally:
        # Left behind, it is stale as soon as this process has ended.
        with debug.ignoring(NMemoryError):
            run(_commands_to_unlock(lock, name))


def run_here(steps: Sequence[SftpCommand]) -> list[list[str]]:
    """Run sftp commands on local files, so that a local push and one over SSH take turns."""
    actions: dict[str, Callable[..., list[str] | None]] = {
        "mkdir": os.mkdir,
        "rmdir": os.rmdir,
        "rm": os.unlink,
        "rename": os.rename,
        "ls -ln": os.listdir,
    }
    printed: list[list[str]] = []
    for verb, paths, optional in steps:
        printed.append([])
        with suppress(OSError) if optional else translated(paths[0]):
            printed[-1] = actions[verb](*paths) or []
    return printed


def _commands_to_lock(lock: str, name: str) -> list[SftpCommand]:
    own = f"{lock}-{name}"
    return [
        SftpCommand("mkdir", (os.path.dirname(lock),), optional=True),
        SftpCommand("mkdir", (own,)),
        SftpCommand("mkdir", (f"{own}/{name}",)),
        SftpCommand("rmdir", (lock,), optional=True),
        SftpCommand("rename", (own, lock), optional=True),
        *_commands_to_unlock(own, name),
        SftpCommand("ls -ln", (lock,), optional=True),
    ]


def _commands_to_unlock(lock: str, name: str) -> list[SftpCommand]:
    return [
        SftpCommand("rm", (f"{lock}/{name}/mirror",), optional=True),
        SftpCommand("rmdir", (f"{lock}/{name}",), optional=True),
        SftpCommand("rmdir", (lock,), optional=True),
    ]


def _is_stale(holder: re.Match[str], now: int) -> bool:
    if holder[2] == _this_machine() and not os_calls.is_running(int(holder[3])):
        return True
    return abs(now - int(holder[1])) > _STALE_SECONDS


def _this_machine() -> str:
    return content_hash(f"nmemory {os_calls.machine_id()} {os_calls.host_name()}")[:8]
