"""Updates the search index of a checkout's shared notes from its files and the user's store."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial

from nmemory.context import Context
from nmemory.records import ids
from nmemory.records.definitions import CapsuleRecord, Label, LabelName
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import READS_LIKE_AN_ORDER, SHARED_BY, SHARED_IN, digest, digests
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, clones, derived, edges, labels, rows, team_index
from nmemory.store.clones import OwnCopy
from nmemory.store.team_index import IndexedFile, IndexSummary, TeamIndex
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import os_calls
from nmemory.team import note_file, shared_folder
from nmemory.team.note_file import SharedNote
from nmemory.team.shared_folder import FolderListing, Trust, file_hash, first_digest

# A hook has two seconds, and a file takes about 3 ms. The other files wait for the next call.
_MOST_FILES_IN_A_HOOK = 150
# A file that changed this recently could change again and keep its times, so it is read once more.
# File systems that keep only whole seconds get the longer wait.
_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


def _add(tx: Transaction, note: SharedNote, name: str) -> int:
    """Insert a shared note into the search index of a checkout, and return its number there."""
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


class IndexUpdate:
    """One update of the search index of shared notes from the files in `.nmemory/`."""

    def __init__(
        self, context: Context, index: TeamIndex, top: str, listing: FolderListing, trust: Trust
    ) -> None:
        self._context, self._index, self._top, self._listing = context, index, top, listing
        self._trust, self._began = trust, time.time_ns()
        self._read = cache(self._read_file)

    def run(self) -> IndexSummary:
        """Update the index and commit it, and return what it now holds."""
        # Outdated notes always leave it, even if there is no time to read what replaces them.
        tx, before = self._index.begin()
        names, trust = self._listing.files, self._trust
        most = _MOST_FILES_IN_A_HOOK if self._context.roots.is_hurried else len(names)
        files = {name: file for name in names if (file := self._unchanged(name, before))}
        for name in [name for name in names if name not in files][:most]:
            files[name] = self._read(name)[0]
        admitted = {name: file for name, file in files.items() if trust.admits(name, file.saved)}
        sought = {file.digest for file in admitted.values()} | set(map(first_digest, admitted))
        texts = sorted(sought - {""})
        with self._context.store.read() as own_tx:
            own = clones.own_copies(own_tx, texts, self._index.project)
            served, originals = _choose(own_tx, admitted, own)
        numbers = {name: number for name in served if (number := files[name].capsule)}
        indexed = {file.capsule for file in before.values() if file.capsule}
        team_index.remove(tx, indexed.difference(numbers.values()))
        derived.settle(tx)
        for name in [name for name in served if name not in numbers][:most]:
            file, note = self._read(name)
            if note and file.saved == files[name].saved:
                numbers[name] = _add(tx, note, name)
        derived.settle(tx)
        waiting = len(names) - len(files) + len(served) - len(numbers)
        is_final = self._remember(files) and all(file.version for file in files.values())
        in_order = enumerate(map(admitted.get, names))
        state = IndexSummary(
            listing=trust.signature(self._listing) if is_final and not waiting else 0,
            own_copies=text_hash(repr(own)),
            digests=texts,
            served=len(numbers),
            edits=[(numbers[name], originals[name]) for name in numbers if name in originals],
            problems=[(place, file.problem) for place, file in in_order if file and file.problem],
            waiting=waiting,
            untrusted=len(files) - len(admitted),
        )
        entries = [file._replace(capsule=numbers.get(name)) for name, file in files.items()]
        self._index.commit(tx, entries, state)
        # A forget that ran meanwhile could not delete what was not written yet.
        with self._context.store.read() as own_tx:
            if clones.own_copies(own_tx, texts, self._index.project) != own:
                self._index.delete()
        return state

    def _unchanged(self, name: str, before: dict[int, IndexedFile]) -> IndexedFile | None:
        """Return a file's entry in the index, if its text is still the same."""
        # Git writes files anew at each switch of branches, and most then say what they did.
        file = before.get(text_hash(name))
        if file is None or file.version == shared_folder.version(self._listing.files[name]):
            return file
        with suppress(NMemoryError, OSError):
            if file.saved == text_hash(shared_folder.read(self._top, name)):
                return file._replace(version=self._version(name))
        return None

    def _remember(self, files: dict[str, IndexedFile]) -> bool:
        """If the user trusts this branch, store its note files' hashes. Return False on failure."""
        if not self._trust.covers_branch:
            return True
        seen = {file_hash(name, file.saved): file.digest for name, file in files.items()}
        # An edited file still counts as sharing its first text, with which it then conflicts.
        texts = {*seen.values(), *map(first_digest, files)}
        is_whole = len(files) == len(self._listing.files)
        record = partial(self._trust.remember, files=seen, texts=texts if is_whole else None)
        return self._context.store.note(record)

    def _read_file(self, name: str) -> tuple[IndexedFile, SharedNote | None]:
        file = IndexedFile(text_hash(name), self._version(name))
        changed = min(max(0, self._listing.files[name].st_mtime_ns // 1000), self._context.clock())
        try:
            text = shared_folder.read(self._top, name)
            file = file._replace(saved=text_hash(text))
            note = note_file.parse(text, name, self._index.project, changed)
        except (NMemoryError, OSError) as error:
            return file._replace(problem=note_file.skip_reason(error)), None
        labelled = note.admitted.labels
        file = file._replace(reach=_reach(labelled), is_rule=labelled.get("kind") == "constraint")
        return file._replace(digest=digest(note.admitted.content)), note

    def _version(self, name: str) -> str:
        """Return a file's stats as a string, or "" if it changed too recently to rely on them."""
        status = self._listing.files[name]
        changed = os_calls.changed_ns(status)
        tick = _TICK_NS if changed % 10**9 else _COARSE_TICK_NS
        return shared_folder.version(status) if abs(self._began - changed) > tick else ""


def _choose(
    tx: Transaction, files: dict[str, IndexedFile], own: dict[str, OwnCopy]
) -> tuple[list[str], dict[str, int]]:
    """Pick the team's note files to index, skipping invalid ones and copies of the user's notes.

    Also map each file to the id of the user's own, different version of its note, if there is one.
    """
    # Of several files with one text, the first is served.
    by_text: dict[str, str] = {}
    originals = {}
    for name, file in sorted(files.items()):
        original = own.get(first_digest(name))
        copy = own.get(file.digest) or (original if _is_unedited(tx, original, file) else None)
        if file.problem or (copy and _stands_in(copy, file)):
            continue
        by_text.setdefault(file.digest, name)
        if copy and (successors := edges.sources(tx, "supersedes", copy.number)):
            originals[name] = successors[-1]
        elif original and not (copy or original.is_barred):
            originals[name] = original.number
    return list(by_text.values()), originals


def _is_unedited(tx: Transaction, original: OwnCopy | None, file: IndexedFile) -> bool:
    # An edit of a forgotten text may still hold what had to go, and white space is no edit.
    capsule = capsules.get(tx, original.number) if original else None
    return capsule is None or file.digest in digests(capsule.content)


def _stands_in(copy: OwnCopy, file: IndexedFile) -> bool:
    """Return whether a shared note should be hidden because the user has a copy of its text."""
    # A current copy must come unasked wherever the note would. A retired one takes the note with
    # it, unless that is a constraint, which only a forget can hide.
    if copy.is_forgotten or not file.reach:
        return True
    if copy.is_barred or copy.is_timed:
        return not file.is_rule
    return _reach(json.loads(copy.reach)) == file.reach


def _reach(labelled: Mapping[LabelName, str]) -> int | None:
    """Hash the labels that decide when hooks show a note unasked, or return None if it has none."""
    deciding = sorted(label for label in labelled.items() if label[0] in clones.REACH)
    return text_hash(repr(deciding)) if deciding else None
