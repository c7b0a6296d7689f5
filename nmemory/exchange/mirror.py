"""Syncs stores through a mirror: one file, here or over SSH, that holds all they have pushed.

One push runs at a time, under a lock that needs nothing but what sftp can do. The lock is the
folder `<mirror>.pushing` with one subfolder, named for its holder. It is taken by a rename, which
fails onto a folder that is not empty. The holder uploads into its subfolder and publishes from
there. So breaking a lock is always safe: it removes that subfolder, and a holder that was alive
after all can then publish nothing.
"""

import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import NamedTuple

from nmemory.context import Context
from nmemory.exchange import ssh
from nmemory.exchange.apply import Tally
from nmemory.exchange.merge import merge_file
from nmemory.exchange.ssh import Remote, SftpCommand
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import content_hash
from nmemory.records.times import Clock
from nmemory.store import outside_file
from nmemory.store.connection import translated
from nmemory.store.store import Store
from nmemory.system import debug, os_calls, scratch
from nmemory.system.slash_paths import realpath

Runner = Callable[[Sequence[SftpCommand]], list[list[str]]]

_STALE_SECONDS = 15 * 60
_LONGEST_WAIT = 60
# When it was taken, on which machine, by which process.
_HOLDER = re.compile(r"([0-9]{1,12})-([0-9a-f]{8})-([0-9]{1,9})-[0-9a-f]{8}$")


@contextmanager
def _push_lock(run: Runner, path: str, shown: str, clock: Clock, timeout: float) -> Iterator[str]:
    """Hold the lock on pushing to a sync mirror, and yield the path to upload the new file to."""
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


def _run_locally(steps: Sequence[SftpCommand]) -> list[list[str]]:
    """Carry out sftp-style commands on the local disk, and return each one's output lines."""
    actions: dict[str, Callable[..., list[str] | None]] = {
        "mkdir": os.mkdir,
        "rmdir": os.rmdir,
        "rm": os.unlink,
        "rename": os.rename,
        "ls -ln": os.listdir,
    }
    printed: list[list[str]] = [[] for _ in steps]
    for lines, (verb, *paths) in zip(printed, steps, strict=True):
        with suppress(OSError) if verb.startswith("-") else translated(paths[0]):
            lines += actions[verb.removeprefix("-")](*paths) or []
    return printed


def _commands_to_lock(lock: str, name: str) -> list[SftpCommand]:
    own = f"{lock}-{name}"
    make = [("-mkdir", os.path.dirname(lock)), ("mkdir", own), ("mkdir", f"{own}/{name}")]
    take = [("-rmdir", lock), ("-rename", own, lock)]
    return [*make, *take, *_commands_to_unlock(own, name), ("-ls -ln", lock)]


def _commands_to_unlock(lock: str, name: str) -> list[SftpCommand]:
    return [("-rm", f"{lock}/{name}/mirror"), ("-rmdir", f"{lock}/{name}"), ("-rmdir", lock)]


def _is_stale(holder: re.Match[str], now: int) -> bool:
    has_died = holder[2] == _this_machine() and not os_calls.is_running(int(holder[3]))
    return has_died or abs(now - int(holder[1])) > _STALE_SECONDS


def _this_machine() -> str:
    return content_hash(f"nmemory {os_calls.machine_id()} {os_calls.host_name()}")[:8]


class Synced(NamedTuple):
    """The counts of records pulled from, and any pushed to, the file that stores sync through."""

    # None if the mirror did not exist.
    pulled: Tally | None
    pushed: Tally | None = None


def sync(context: Context, spec: str, *, push: bool) -> Synced:
    """Merge a mirror into this store, and with `push`, merge this store into the mirror too."""
    remote = ssh.parse(spec, context)
    path = realpath(os.path.expanduser(spec))
    if push:
        return _push_remote(context, remote) if remote else _push_local(context, path, spec)
    with fetch_copy(context, remote) if remote else nullcontext(path) as copy:
        return Synced(merge_file(context, copy, spec))


@contextmanager
def fetch_copy(context: Context, remote: Remote) -> Iterator[str]:
    """Download a remote store or dump, and yield the path of the copy, which is then deleted."""
    with scratch.folder(context.store.path) as folder:
        copy = os.path.join(folder, "fetched")
        if not _download(remote, copy):
            message = f"{remote.host} answered, and has no file {remote.path}."
            hint = "Check the path. `nmemory sync --push` creates a mirror."
            raise NMemoryError("no_mirror", message, hint)
        yield copy


def _push_remote(context: Context, remote: Remote) -> Synced:
    with (
        _push_lock(remote.run, remote.path, remote.shown, context.clock, remote.timeout) as upload,
        scratch.folder(context.store.path) as folder,
    ):
        copy, built = os.path.join(folder, "fetched"), os.path.join(folder, "built")
        sort = _download(remote, copy)
        if sort in ("store", "text"):
            raise NMemoryError(
                "not_a_mirror",
                f"{remote.shown} is not a mirror, and a push would replace it.",
                "Nothing was changed. Push to a new path, or leave out --push to only read it. "
                "If it is a mirror that was damaged, delete it and push from each machine.",
            )
        pulled = None if sort in (None, "empty") else merge_file(context, copy, remote.shown)
        result = copy if sort == "mirror" else built
        with closing(Store(result, "push")) as mirror:
            # An older mirror is built anew, which leaves out what a Rust file kept for itself.
            if sort == "old mirror" and merge_file(context.on(mirror), copy, remote.shown).skipped:
                raise NMemoryError(
                    "not_a_mirror",
                    f"{remote.shown} is an older mirror with records that cannot be carried over.",
                    "The rest was merged here. Keep that file, and push to a new path.",
                )
            pushed = _push(context, mirror)
        if pushed.changed or sort != "mirror":
            remote.upload(result, upload)
            # With -l it replaces nothing, in case a file has appeared there.
            remote.run([("rename" if sort else "rename -l", upload, remote.path)])
    return Synced(pulled, pushed)


def _push_local(context: Context, path: str, shown: str) -> Synced:
    if shown.endswith("/") or os.path.isdir(path):
        hint = "Name the mirror's file, or use `nmemory sync --folder`."
        raise NMemoryError("not_a_mirror", f"{shown} is a folder.", hint)
    with _push_lock(_run_locally, path, shown, context.clock, ssh.timeout(context)):
        sort = outside_file.sort_of(path, shown) if os.path.exists(path) else "empty"
        if sort == "text":
            message = f"{shown} is not a mirror or a store."
            raise NMemoryError("not_a_mirror", message, "Nothing was changed. Push to a new path.")
        if sort in ("mirror", "old mirror"):
            _verified_file_type(path, shown)
        pulled = None if sort == "empty" else merge_file(context, path, shown)
        with closing(Store(path, "push")) as mirror:
            return Synced(pulled, _push(context, mirror))


def _push(context: Context, mirror: Store) -> Tally:
    # A store that was never written is made now, and an older one upgraded.
    with context.store.read():
        return merge_file(context.on(mirror), context.store.path, context.store.path)


def _verified_file_type(copy: str, shown: str) -> outside_file.Sort:
    """Return a file's type (a store, a sync mirror, text or empty), or raise if it is damaged."""
    try:
        sort = outside_file.sort_of(copy, shown)
        if sort not in ("empty", "text"):
            outside_file.verify(copy, shown)
    except NMemoryError as error:
        if error.code != "store_damaged":
            raise
        raise NMemoryError(
            "mirror_damaged",
            error.message,
            "Nothing was changed. If it is a mirror, move it aside and run `nmemory sync --push` "
            "on each machine, which builds it again.",
        ) from error
    return sort


def _download(remote: Remote, copy: str) -> outside_file.Sort | None:
    """Download a remote file and return its type, or None if missing. Raise if it is in use."""
    endings = ("", "-wal", "-journal")
    itself, *beside = remote.run([("-ls -ln", remote.path + ending) for ending in endings])
    if any(line.split()[4:5] != ["0"] for lines in beside for line in lines):
        raise NMemoryError(
            "remote_in_use",
            f"{remote.shown} has a -wal or -journal file with changes that a copy would miss.",
            "Nothing was changed. Stop the server that uses it; or, on that host, run "
            "`nmemory sync --remote MIRROR --push` and sync with that mirror.",
        )
    if any(not line.startswith("-") for line in itself) or itself[1:]:
        message = f"{remote.shown} is a folder or a link."
        raise NMemoryError("not_a_mirror", message, "Name the file itself.")
    if not itself:
        return None
    remote.download(copy)
    return _verified_file_type(copy, remote.shown)
