"""Syncs stores through a shared folder, in which each store writes only its own snapshot."""

import json
import os
import re
from collections.abc import Container, Iterable
from contextlib import ExitStack, closing
from io import BytesIO
from itertools import zip_longest
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from nmemory.context import Context
from nmemory.exchange.apply import Tally
from nmemory.exchange.dump import dump_lines, from_dump, line_digest
from nmemory.exchange.merge import merge_source
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import content_hash
from nmemory.store import journal, meta
from nmemory.store.connection import translated
from nmemory.system import debug, os_calls, scratch

_MARK = ".nmemory"
_PLAIN, _ENCRYPTED = ".jsonl", ".age"
_PASSPHRASE = "NMEMORY_SYNC_PASSPHRASE"


class FoundSnapshot(NamedTuple):
    """One store's dump file found in the sync folder, with the result of merging it."""

    name: str
    # When its store last had something new to write, in microseconds.
    written: int
    # What came of it, or why it was skipped.
    result: Tally | str

    @property
    def machine(self) -> str:
        """Return the host name in the snapshot's file name."""
        return self.name.partition(_MARK)[0].rpartition("-")[0] or self.name


class FolderSync(NamedTuple):
    """The result of a sync: the snapshots merged, and whether this store's own was rewritten."""

    others: list[FoundSnapshot]
    own: str
    wrote: bool


def sync_folder(context: Context, given: str) -> FolderSync:
    """Merge every snapshot in a folder into this store, then bring its own snapshot up to date."""
    folder = Path(os.path.expanduser(given))
    passphrase = context.variable(_PASSPHRASE)
    if passphrase and passphrase != passphrase.encode(errors="replace").decode():
        raise NMemoryError("invalid_setting", f"{_PASSPHRASE} is not UTF-8.", "Set it again.")
    with translated(given):
        folder.mkdir(mode=0o700, exist_ok=True)
        snapshots = sorted(filter(_is_snapshot, folder.iterdir()))
    if not passphrase and any(path.suffix == _ENCRYPTED for path in snapshots):
        message = f"The snapshots in {given} are encrypted, and {_PASSPHRASE} is not set."
        hint = "Nothing was changed. Set it as on the other machines."
        raise NMemoryError("wrong_passphrase", message, hint)
    with ExitStack() as stack:
        # All are decrypted before any is merged, so that a wrong passphrase changes nothing.
        files = {path: _open_snapshot(path, passphrase, stack) for path in snapshots}
        suffix = f"-{_store_id(context)}{_MARK}"
        machine = re.sub(r"[^a-z0-9]+", "-", os_calls.host_name())[:40] or "host"
        own = folder / f"{machine}{suffix}{_ENCRYPTED if passphrase else _PLAIN}"
        head, known = _journal_head(context), dict.fromkeys(map(line_digest, dump_lines(context)))
        # Its own is merged too: the store may have been restored from an older backup.
        seen = {path: _merge_snapshot(context, path, file, known) for path, file in files.items()}
        lines = stack.enter_context(closing(dump_lines(context)))
        digests = known if _journal_head(context) == head else map(line_digest, lines)
        with translated(str(own)):
            is_current = _has_lines(files.get(own), digests)
    if not is_current:
        with closing(dump_lines(context)) as lines, translated(str(own)):
            chunks: Iterable[bytes] = lines
            if passphrase:
                chunks = [_load_pyrage().passphrase.encrypt(b"".join(lines), passphrase)]
            scratch.write_atomically(str(own), chunks, store=context.store.path)
    former = _record_own_snapshot(context, own, seen)
    for path, snapshot in list(seen.items()):
        if suffix in path.name or path in former:
            # Any other of its own would keep forgotten text: a conflicted copy, or one from an
            # earlier place or host name, or from before encryption.
            if path != own:
                with translated(str(path)):
                    path.unlink(missing_ok=True)
            if isinstance(snapshot.result, str) or not snapshot.result.changed:
                del seen[path]
    scratch.remove_leftovers(str(folder), suffix)
    return FolderSync(list(seen.values()), own.name, not is_current)


def _record_own_snapshot(context: Context, own: Path, seen: dict[Path, FoundSnapshot]) -> set[Path]:
    """Save the path of this store's sync file, and return its earlier ones, now safe to delete."""
    # Only one that was merged whole counts. If a store is still at the old place, this is a copy.
    here = context.store.path
    with context.store.read() as tx:
        places = meta.snapshots(tx)
    former, kept = set(), {}
    for path, place in places.items():
        name = os.path.basename(path)
        found = seen.get(own.with_name(name))
        is_merged = found and isinstance(found.result, Tally) and not found.result.skipped
        if name != own.name and is_merged and (place == here or not os.path.exists(place)):
            former.add(own.with_name(name))
        elif os.path.exists(path) or not os.path.isdir(os.path.dirname(path)):
            kept[path] = place
    kept[str(own.resolve())] = here
    if kept != places:
        with context.store.write() as tx:
            meta.put(tx, "snapshots", json.dumps(kept))
    return former


def _is_snapshot(path: Path) -> bool:
    """Return whether a file's name is that of a store's sync dump, or a conflicted copy of one."""
    is_named = _MARK in path.name and path.suffix in (_PLAIN, _ENCRYPTED)
    return is_named and not path.name.startswith(".") and path.is_file()


def _store_id(context: Context) -> str:
    """Return a short hash of the store's uid, path and machine, which names its sync file."""
    with context.store.read() as tx:
        uid = meta.get(tx, "uid")
    place = (uid, context.store.path, os_calls.machine_id() or os.stat(context.store.path).st_ino)
    return content_hash(ascii(place))[:12]


def _has_lines(file: BinaryIO | str | None, digests: Iterable[bytes]) -> bool:
    """Return whether a sync dump was opened, and its lines have exactly these hashes in order."""
    if file is None or isinstance(file, str):
        return False
    file.seek(0)
    return all(found == wanted for found, wanted in zip_longest(map(line_digest, file), digests))


def _journal_head(context: Context) -> object:
    with context.store.read() as tx:
        return journal.head(tx)


def _open_snapshot(path: Path, passphrase: str | None, stack: ExitStack) -> BinaryIO | str:
    """Open a store's dump in the sync folder, decrypting in memory, or return why that failed."""
    if passphrase and path.suffix == _PLAIN:
        return "it is not encrypted, so anyone with the folder could have written it"
    try:
        if not passphrase:
            return stack.enter_context(path.open("rb"))
        data = path.read_bytes()
    except OSError as error:
        return f"it cannot be read ({error.strerror})"
    pyrage = _load_pyrage()
    try:
        return BytesIO(pyrage.passphrase.decrypt(data, passphrase))
    except pyrage.DecryptError as error:
        # The library has one exception, so only its wording tells the causes apart.
        if str(error).startswith("Excessive work"):
            return "a much faster machine encrypted it; sync again when this one is less busy"
        if str(error) != "Decryption failed":
            return f"{path.name} is cut short or damaged ({error})."
    raise NMemoryError(
        "wrong_passphrase",
        f"{_PASSPHRASE} does not open {path.name}.",
        "Nothing was changed. Use the same passphrase on every machine; to change it, "
        "delete the snapshots and sync each machine again.",
    )


def _merge_snapshot(
    context: Context, path: Path, file: BinaryIO | str, known: Container[bytes]
) -> FoundSnapshot:
    written = 0
    with debug.ignoring(OSError):
        written = path.stat().st_mtime_ns // 1000
    if isinstance(file, str):
        return FoundSnapshot(path.name, written, file)
    try:
        source = from_dump(file, path.name, context.store, known)
        result: Tally | str = merge_source(context, source)
    except OSError as error:
        result = f"it cannot be read ({error.strerror})"
    except NMemoryError as error:
        if error.code not in ("invalid_dump", "limit_exceeded"):
            raise
        result = error.message
    return FoundSnapshot(path.name, written, result)


def _load_pyrage() -> Any:
    try:
        import pyrage
    except ImportError:
        message = f"{_PASSPHRASE} is set, but encryption is not installed."
        hint = "Nothing was written. Install nMEMORY with the extra: nmemory[encrypt]."
        raise NMemoryError("missing_extra", message, hint) from None
    return pyrage
