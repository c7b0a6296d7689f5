"""Keeps a checkout's index in step with its files, and with the user's own store.

If the user's store has a note's very text, that capsule decides, and the note is left out of the
index: so it is not shown twice, and stays away once it is superseded, archived or forgotten.
"""

import os
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from nmemory.context import Context
from nmemory.model.shared_notes import digest, file_text
from nmemory.store import team_checkouts
from nmemory.store.team_checkouts import OwnCopy
from nmemory.store.team_index import File, TeamIndex
from nmemory.store.transaction import Transaction, text_hash
from nmemory.team import folder
from nmemory.team.folder import Listing

if TYPE_CHECKING:
    from nmemory.team.note_file import Note

# Of the hook's two seconds. What is not indexed by then waits for the next call.
_HOOK_SECONDS = 0.8
_STEP = 50
# A file that changed this recently could change again and keep its times, so it is read once more.
# File systems that keep only whole seconds get the longer wait.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class State(NamedTuple):
    served: int
    # See `SharedNotes.edits`.
    edits: dict[int, int]
    # Why files are skipped, by path.
    problems: dict[str, str]
    # How many files there was no time to read.
    waiting: int


class _Choice(NamedTuple):
    # The names of the files to serve, and for those that were edited, the user's original.
    served: set[str]
    originals: dict[str, int]


def follow(context: Context, index: TeamIndex, top: str, listing: Listing, project: str) -> State:
    known = {
        name: file
        for name, status in listing.files.items()
        if (file := index.files.get(text_hash(name))) and file.version == _version(status)
    }
    choice = _choose(context, known, project)
    is_same = len(known) == len(listing.files) == len(index.files)
    if not (is_same and choice.served == _indexed(known)):
        known = _Update(context, index, top, listing, project).run(known, choice)
        choice = _choose(context, known, project)
        # A forget that ran meanwhile could not delete what was not written yet.
        if _indexed(known) - choice.served:
            index.delete()
    edits = {n: own for name, own in choice.originals.items() if (n := known[name].capsule)}
    return State(
        len(_indexed(known)),
        edits | {own: number for number, own in edits.items()},
        {folder.path_of(name): it.problem for name, it in sorted(known.items()) if it.problem},
        len(listing.files) - len(known),
    )


def _indexed(files: dict[str, File]) -> set[str]:
    return {name for name, file in files.items() if file.capsule}


def _version(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _choose(context: Context, files: dict[str, File], project: str) -> _Choice:
    """Of files with one text, one is served: that which is indexed already, or else the first."""
    sound = {name: it.digest for name, it in files.items() if it.digest}
    first = {name: folder.first_digest(name) for name in sound}
    by_text: dict[str, str] = {}
    originals = {}
    with context.store.read() as tx:
        own = team_checkouts.own_copies(tx, {*sound.values(), *first.values()} - {""}, project)
        for name, text in sound.items():
            original = own.get(first[name])
            if text in own or (original and _rules_out(tx, original, text)):
                continue
            if text not in by_text or files[name].capsule:
                by_text[text] = name
            if original and not original.is_barred:
                originals[name] = original.number
    return _Choice(set(by_text.values()), originals)


def _rules_out(tx: Transaction, original: OwnCopy, text: str) -> bool:
    """An edit of a forgotten text may still hold what had to go. White space is no edit."""
    from nmemory.store import capsules

    capsule = capsules.get(tx, original.number)
    return capsule is None or digest(file_text(capsule.content)) == text


class _Update:
    """Whatever is outdated leaves the index first, so that running out of time serves no such."""

    def __init__(
        self, context: Context, index: TeamIndex, top: str, listing: Listing, project: str
    ) -> None:
        self._context, self._index, self._top = context, index, top
        self._files, self._project = listing.files, project
        seconds = _HOOK_SECONDS if context.roots.is_hurried else float("inf")
        self._deadline = time.monotonic() + seconds

    def run(self, known: dict[str, File], choice: _Choice) -> dict[str, File]:
        from nmemory.store import derived, team_index

        kept = {n: it for n, it in known.items() if bool(it.capsule) == (n in choice.served)}
        indexed = {it.capsule for it in self._index.files.values() if it.capsule}
        tx = self._index.begin()
        team_index.remove(tx, indexed.difference(it.capsule for it in kept.values()))
        derived.settle(tx)
        unread = [name for name in self._files if name not in kept]
        for start in range(0, len(unread), _STEP):
            self._add(tx, kept, unread[start : start + _STEP])
            derived.settle(tx)
            if time.monotonic() > self._deadline:
                break
        self._index.files = {it.name: it for it in kept.values()}
        self._index.commit(tx)
        return kept

    def _add(self, tx: Transaction, kept: dict[str, File], names: Iterable[str]) -> None:
        from nmemory.team import indexing

        read = {name: self._read(name) for name in names}
        new = {name: file for name, (file, _) in read.items()}
        served = _choose(self._context, new, self._project).served
        texts = {it.digest for it in kept.values() if it.capsule}
        for name, (file, note) in read.items():
            is_added = note and name in served and file.digest not in texts
            kept[name] = file._replace(
                capsule=indexing.add(tx, note, name) if note and is_added else None
            )

    def _read(self, name: str) -> "tuple[File, Note | None]":
        from nmemory.model.errors import NMemoryError
        from nmemory.team import note_file

        status = self._files[name]
        tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
        is_settled = abs(time.time_ns() - status.st_ctime_ns) > tick
        file = File(text_hash(name), _version(status) if is_settled else "")
        saved = min(max(0, status.st_mtime_ns // 1000), self._context.clock())
        try:
            note = note_file.parse(note_file.read(self._top, name), name, self._project, saved)
        except (NMemoryError, OSError) as error:
            return file._replace(problem=note_file.problem(error)), None
        return file._replace(digest=digest(note.admitted.content)), note
