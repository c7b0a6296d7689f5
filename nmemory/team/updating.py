"""Brings a checkout's index in step with its files, and with the user's own store.

If the user's store has a note's very text, the note may be left out of the index: see `_stands_in`.
"""

import json
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records import ids
from nmemory.records.definitions import CapsuleRecord, Label, LabelName
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import READS_LIKE_AN_ORDER, SHARED_BY, SHARED_IN, digest, digests
from nmemory.records.times import system_clock
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, clones, derived, edges, labels, rows, team_index
from nmemory.store.clones import OwnCopy
from nmemory.store.team_index import IndexedFile, IndexSummary, TeamIndex
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import os_calls
from nmemory.team import note_file, shared_folder
from nmemory.team.note_file import SharedNote
from nmemory.team.shared_folder import FolderListing
from nmemory.team.trust import Trust, file_hash

# Of the hook's two seconds. What is not indexed by then waits for the next call.
_HOOK_MICROSECONDS = 1_200_000
_STEP = 25
# A file that changed this recently could change again and keep its times, so it is read once more.
# File systems that keep only whole seconds get the longer wait.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def add(tx: Transaction, note: SharedNote, name: str) -> int:
    """Insert a shared note into a checkout's index, and return its number there."""
    admitted, attestation, _ = note
    number = ids.number_for(admitted.source_hash)
    while rows.exists(tx, CapsuleRecord, number):
        number += 1
    record = CapsuleRecord(
        key=admitted.key,
        project=admitted.project,
        source_hash=admitted.source_hash,
        confidence=admitted.item.confidence,
        authority=admitted.item.authority_class,
        taint=True,
        created_at=attestation.valid_from,
        session=None,
        content=admitted.content,
    )
    capsules.insert(tx, record, number)
    # The hook tells a session of changed lines once for each stamp, so a renewal needs a new one.
    stamp = f"0-{ids.content_hash(attestation.fingerprint or '')[:12]}"
    capsules.attest(tx, number, attestation._replace(stamp=stamp))
    origin = {SHARED_BY: attestation.by, SHARED_IN: mask(shared_folder.path_of(name))[0]}
    if admitted.findings:
        origin[READS_LIKE_AN_ORDER] = "true"
    for label, value in (admitted.labels | origin).items():
        labels.put(tx, number, Label(label, value, attestation.at, stamp))
    return number


class _ServedFiles(NamedTuple):
    # The names of the files to serve, and for some the user's version that says otherwise.
    served: set[str]
    originals: dict[str, int]
    # The digests that were looked up in the user's store, and the capsules found there.
    digests: list[str]
    own: dict[str, OwnCopy]


class IndexUpdate:
    """One update of a checkout's index from its shared files.

    Outdated notes leave the index first, so that none is served if time runs out.
    """

    def __init__(
        self, context: Context, index: TeamIndex, top: str, listing: FolderListing, trust: Trust
    ) -> None:
        self._context, self._index, self._top, self._listing = context, index, top, listing
        self._trust, self._began = trust, time.time_ns()

    def run(self) -> IndexSummary:
        """Update the index and commit it, and return what it now holds."""
        tx, before = self._index.begin()
        names = self._listing.files
        known = {name: file for name in names if (file := self._unchanged(name, before))}
        served = self._choose(known).served
        kept = {
            name: file for name, file in known.items() if bool(file.capsule) == (name in served)
        }
        team_index.remove(tx, _numbers(before.values()) - _numbers(kept.values()))
        derived.settle(tx)
        unread = [name for name in names if name not in kept]
        for start in range(0, len(unread), _STEP):
            self._add(tx, kept, unread[start : start + _STEP])
            derived.settle(tx)
            spent = system_clock() - self._context.last_session.since
            if self._context.roots.is_hurried and spent > _HOOK_MICROSECONDS:
                break
        state = self._summary(kept)
        self._index.commit(tx, kept.values(), state)
        # A forget that ran meanwhile could not delete what was not written yet.
        if _indexed(kept) - self._choose(kept).served:
            self._index.delete()
        return state

    def _unchanged(self, name: str, before: dict[int, IndexedFile]) -> IndexedFile | None:
        """Return a file's entry in the index, if its text is still the same.

        Git writes files anew at each switch of branches, and most then say what they did.
        """
        file = before.get(text_hash(name))
        if file is None or file.version == shared_folder.version(self._listing.files[name]):
            return file
        with suppress(NMemoryError, OSError):
            if file.saved == text_hash(note_file.read(self._top, name)):
                return file._replace(version=self._version(name))
        return None

    def _choose(self, files: dict[str, IndexedFile]) -> _ServedFiles:
        """Choose the files to serve: of several with one text, the indexed one or the first."""
        readable = {
            name: file.digest for name, file in self._admitted(files).items() if file.digest
        }
        first = {name: shared_folder.first_digest(name) for name in readable}
        sought = sorted({*readable.values(), *first.values()} - {""})
        by_text: dict[str, str] = {}
        originals = {}
        with self._context.store.read() as tx:
            own = clones.own_copies(tx, sought, self._index.project)
            for name, text in readable.items():
                original = own.get(first[name])
                copy = own.get(text) or (original if _is_unedited(tx, original, text) else None)
                if copy and _stands_in(copy, files[name]):
                    continue
                if text not in by_text or files[name].capsule:
                    by_text[text] = name
                if copy and (successors := edges.sources(tx, "supersedes", copy.number)):
                    originals[name] = successors[-1]
                elif original and not (copy or original.is_barred):
                    originals[name] = original.number
        return _ServedFiles(set(by_text.values()), originals, sought, own)

    def _admitted(self, files: dict[str, IndexedFile]) -> dict[str, IndexedFile]:
        return {name: file for name, file in files.items() if self._trust.admits(name, file.saved)}

    def _remember(self, files: dict[str, IndexedFile]) -> bool:
        """Record what a trusted branch holds, and return False if that must be tried again."""
        if not self._trust.covers_branch:
            return True
        seen = {file_hash(name, file.saved): file.digest for name, file in files.items()}
        # An edited file still counts as sharing its first text, with which it then conflicts.
        texts = {*seen.values(), *map(shared_folder.first_digest, files)}
        is_whole = len(files) == len(self._listing.files)
        record = partial(self._trust.remember, files=seen, texts=texts if is_whole else None)
        return self._context.store.note(record)

    def _add(self, tx: Transaction, kept: dict[str, IndexedFile], names: Iterable[str]) -> None:
        read = {name: self._read(name) for name in names}
        served = self._choose({name: file for name, (file, _) in read.items()}).served
        texts = {file.digest for file in kept.values() if file.capsule}
        for name, (file, note) in read.items():
            kept[name] = file
            if note and name in served and file.digest not in texts:
                kept[name] = file._replace(capsule=add(tx, note, name))

    def _read(self, name: str) -> tuple[IndexedFile, SharedNote | None]:
        file = IndexedFile(text_hash(name), self._version(name))
        changed = min(max(0, self._listing.files[name].st_mtime_ns // 1000), self._context.clock())
        try:
            text = note_file.read(self._top, name)
            file = file._replace(saved=text_hash(text))
            note = note_file.parse(text, name, self._index.project, changed)
        except (NMemoryError, OSError) as error:
            return file._replace(problem=note_file.skip_reason(error)), None
        labelled = note.admitted.labels
        is_rule = labelled.get("kind") == "constraint"
        file = file._replace(reach=_reach(labelled), is_rule=is_rule)
        return file._replace(digest=digest(note.admitted.content)), note

    def _version(self, name: str) -> str:
        """Return a file's version, or nothing if it changed too recently for that to be sure."""
        status = self._listing.files[name]
        changed = os_calls.changed_ns(status)
        tick = _TICK_NS if changed % 10**9 else _COARSE_TICK_NS
        return shared_folder.version(status) if abs(self._began - changed) > tick else ""

    def _summary(self, files: dict[str, IndexedFile]) -> IndexSummary:
        choice, waiting = self._choose(files), len(self._listing.files) - len(files)
        is_final = not waiting and all(file.version for file in files.values())
        is_final &= self._remember(files) and choice.served == _indexed(files)
        admitted = self._admitted(files)
        in_order = enumerate(map(admitted.get, self._listing.files))
        return IndexSummary(
            text_hash(shared_folder.signature(self._listing) + self._trust.signature)
            if is_final
            else 0,
            text_hash(repr(choice.own)),
            choice.digests,
            len(_indexed(files)),
            [(n, own) for name, own in choice.originals.items() if (n := files[name].capsule)],
            [(place, file.problem) for place, file in in_order if file and file.problem],
            waiting,
            len(files) - len(admitted),
        )


def _indexed(files: dict[str, IndexedFile]) -> set[str]:
    return {name for name, file in files.items() if file.capsule}


def _numbers(files: Iterable[IndexedFile]) -> set[int]:
    return {file.capsule for file in files if file.capsule}


def _is_unedited(tx: Transaction, original: OwnCopy | None, text: str) -> bool:
    """Return whether a file counts as having the text of the user's original.

    An edit of a forgotten text may still hold what had to go, and white space is no edit.
    """
    capsule = capsules.get(tx, original.number) if original else None
    return capsule is None or text in digests(capsule.content)


def _stands_in(copy: OwnCopy, file: IndexedFile) -> bool:
    """Return whether the user's copy of a shared note is all that counts.

    A current copy must come unasked wherever the note would. A retired one takes the note with
    it, unless that is a constraint, which only a forget can hide.
    """
    if copy.is_forgotten or not file.reach:
        return True
    if copy.is_barred or copy.is_timed:
        return not file.is_rule
    return _reach(json.loads(copy.reach)) == file.reach


def _reach(labelled: Mapping[LabelName, str]) -> int | None:
    """Return a hash of the labels that decide when a note comes unasked, if it has any."""
    deciding = sorted(label for label in labelled.items() if label[0] in clones.REACH)
    return text_hash(repr(deciding)) if deciding else None
