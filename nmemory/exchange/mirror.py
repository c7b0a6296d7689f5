"""Sync through a mirror: one file that holds the shared records of every store that pushed."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import NamedTuple

from nmemory.context import Context
from nmemory.exchange import ssh
from nmemory.exchange.apply import Tally
from nmemory.exchange.merge import merge_file, refuse_own
from nmemory.exchange.push_lock import push_lock, run_here
from nmemory.exchange.ssh import Remote, SftpCommand
from nmemory.records.errors import NMemoryError
from nmemory.store import merge_source
from nmemory.store.store import Store
from nmemory.system import scratch


class Synced(NamedTuple):
    # None if the mirror did not exist.
    pulled: Tally | None
    pushed: Tally | None = None


def sync(context: Context, spec: str, *, push: bool) -> Synced:
    remote = ssh.parse(spec, context)
    if remote and push:
        return _push_remote(context, remote)
    if push:
        return _push_local(context, os.path.realpath(os.path.expanduser(spec)), spec)
    with fetched(context, remote) if remote else nullcontext(os.path.expanduser(spec)) as copy:
        return Synced(merge_file(context, copy, spec))


@contextmanager
def fetched(context: Context, remote: Remote) -> Iterator[str]:
    """The path of a whole copy of the remote file, which is deleted afterwards."""
    with scratch.folder(context.store.path) as folder:
        copy = os.path.join(folder, "fetched")
        try:
            remote.download(copy)
        except NMemoryError as error:
            if error.code == "transfer_failed" and "No such file" in error.message:
                _need(remote)
            raise
        try:
            is_settled = _sort_of_whole(copy, remote.shown) in ("mirror", "text")
        except NMemoryError:
            _need(remote)
            raise
        if not is_settled:
            _need(remote)
        yield copy


def _push_remote(context: Context, remote: Remote) -> Synced:
    with (
        push_lock(remote.run, remote.path, remote.shown, context.clock, remote.timeout) as upload,
        scratch.folder(context.store.path) as folder,
    ):
        copy, built = os.path.join(folder, "fetched"), os.path.join(folder, "built")
        pulled, sort = None, "empty"
        if exists := _exists(remote):
            remote.download(copy)
            sort = _sort_of_whole(copy, remote.shown)
        if sort in ("store", "text"):
            raise NMemoryError(
                "not_a_mirror",
                f"{remote.shown} is not a mirror, and a push would replace it.",
                "Nothing was changed. Push to a new path, or leave out --push to only read it. "
                "If it is a mirror that was damaged, delete it and push from each machine.",
            )
        if sort != "empty":
            pulled = merge_file(context, copy, remote.shown)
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
            remote.run([SftpCommand("rename" if exists else "rename -l", (upload, remote.path))])
    return Synced(pulled, pushed)


def _push_local(context: Context, path: str, shown: str) -> Synced:
    refuse_own(context, path, shown)
    if shown.endswith("/") or os.path.isdir(path):
        hint = "Name the mirror's file, or use `nmemory sync --folder`."
        raise NMemoryError("not_a_mirror", f"{shown} is a folder.", hint)
    with push_lock(run_here, path, shown, context.clock, ssh.timeout(context)):
        sort = merge_source.sort_of(path, shown) if os.path.exists(path) else "empty"
        if sort == "text":
            message = f"{shown} is not a mirror or a store."
            raise NMemoryError("not_a_mirror", message, "Nothing was changed. Push to a new path.")
        if sort in ("mirror", "old mirror"):
            _sort_of_whole(path, shown)
        pulled = None if sort == "empty" else merge_file(context, path, shown)
        with closing(Store(path, "push")) as mirror:
            return Synced(pulled, _push(context, mirror))


def _push(context: Context, mirror: Store) -> Tally:
    # A store that was never written is made now, and an older one upgraded.
    with context.store.read():
        return merge_file(context.on(mirror), context.store.path, context.store.path)


def _sort_of_whole(copy: str, shown: str) -> merge_source.Sort:
    try:
        sort = merge_source.sort_of(copy, shown)
        if sort not in ("empty", "text"):
            merge_source.verify(copy, shown)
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


def _need(remote: Remote) -> None:
    if not _exists(remote):
        raise NMemoryError(
            "no_mirror",
            f"{remote.host} answered, and has no file {remote.path}.",
            "Check the path. `nmemory sync --push` creates a mirror.",
        )


def _exists(remote: Remote) -> bool:
    """Only a host that answers can say no. A file that a copy would not get whole is refused."""
    steps = [SftpCommand("ls -ln", (remote.path + end,), True) for end in ("", "-wal", "-journal")]
    itself, *beside = remote.run(steps)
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
    return bool(itself)
