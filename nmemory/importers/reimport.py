"""Brings the store up to date with a file that was imported before.

An edited note supersedes its old version, a removed one is archived, and one that comes back is
restored. Only what an import did is ever undone, and a direct capture is never retired.
"""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from nmemory.gate import corrections
from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records.definitions import NO_LABEL, EdgeKind, LabelName
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, content_hash
from nmemory.records.replies import to_text
from nmemory.store import capsules, edges, imported_files, imports, labels
from nmemory.text.words import query_words

# The share of words that makes two notes versions of one, wherever they stand.
_ALIKE = 0.5
# A word in more notes than this picks none out, and would make the search quadratic.
_COMMON = 32

Labels = Mapping[LabelName, str]


class ImportedVersion(NamedTuple):
    """A note that left a file or came into it, with what is needed to pair the two."""

    capsule: int
    content: str
    # The hash of its name at the origin, if it has one.
    key: int | None
    context: str = ""
    # The capsule of the last unchanged note before it, or 0 at the top of the file.
    after: int = 0


def _pair_edits(gone: Sequence[ImportedVersion], new: Sequence[ImportedVersion]) -> dict[int, int]:
    """Map each old capsule that was edited to the capsule that it became."""
    successors: dict[int, int] = {}
    taken: set[int] = set()
    for _, old, fresh in sorted(_candidates(gone, new), key=lambda scored: -scored[0]):
        if old not in successors and fresh not in taken:
            successors[old] = fresh
            taken.add(fresh)
    return successors


def _candidates(
    gone: Sequence[ImportedVersion], new: Sequence[ImportedVersion]
) -> Iterator[tuple[float, int, int]]:
    """Yield a score, an old capsule and a new one, wherever the new may be an edit of the old."""
    # Places, names and words, each with the old notes that have it.
    having: dict[tuple[str, object], list[ImportedVersion]] = defaultdict(list)
    words = {version.capsule: set(query_words(version.content)) for version in (*gone, *new)}
    for rank, old in enumerate(gone):
        for trait in _traits(old, rank, words[old.capsule]):
            having[trait].append(old)
    arrivals = Counter(fresh.after for fresh in new)
    for rank, fresh in enumerate(new):
        context = set(query_words(fresh.context))
        own = words[fresh.capsule] - context
        near = (having.get(trait, ()) for trait in _traits(fresh, rank, own))
        for old in dict.fromkeys(o for olds in near if len(olds) <= _COMMON for o in olds):
            former = words[old.capsule] - context
            likeness = 2 * len(own & former) / (len(own) + len(former) or 1)
            in_place = old.after == fresh.after
            alone = in_place and arrivals[old.after] == len(having["after", old.after]) == 1
            named = fresh.key is not None and fresh.key == old.key
            # The same words under another heading are another note, unless nothing moved.
            alike = likeness >= _ALIKE and (in_place or old.content.startswith(fresh.context))
            if named or alike or (alone and likeness > 0):
                yield named + likeness + in_place / 100, old.capsule, fresh.capsule


def _traits(version: ImportedVersion, rank: int, words: set[str]) -> list[tuple[str, object]]:
    fixed = ("key", version.key), ("after", version.after), ("rank", rank)
    return [*fixed, *(("word", word) for word in sorted(words))]


class FileState(NamedTuple):
    """The notes that a file has now. If it is not `whole`, some could not be imported."""

    origin: int
    path: str | None
    notes: list[ImportedVersion]
    whole: bool
    # For a followed file, the notes that it offers as current.
    standing: Sequence[int] = ()


@dataclass
class Changes:
    """The capsules that importing a file again superseded, archived or restored."""

    # Each old capsule, and the one that replaced it.
    superseded: dict[int, int] = field(default_factory=dict)
    archived: list[int] = field(default_factory=list)
    restored: list[int] = field(default_factory=list)

    def supersede(self, writer: Writer, new: int, old: int) -> None:
        corrections.supersede(writer, new, old, imported=True)
        writer.journal(capsule_id(new))
        self.superseded[old] = new


def set_link(writer: Writer, kind: EdgeKind, start: int, end: int, *, active: bool = True) -> None:
    """Add or retract a link between two capsules, marked as an import's."""
    writer.relate(kind, start, end, active=active, imported=True)
    writer.journal(capsule_id(start))


def apply_file_changes(writer: Writer, files: Iterable[FileState]) -> Changes:
    """Compare each file with its last import, and supersede, archive or restore what differs."""
    changes = Changes()
    # Every file is recorded first, so that a note which moved between two is not archived.
    for file, before in [(file, _record(writer, file)) for file in files]:
        former = {note.capsule for note in before}
        new = list(_outside(file.notes, former))
        changes.restored += [note.capsule for note in new if _restore(writer, note.capsule)]
        changes.restored += _restore_standing(writer, {*file.standing} - {*changes.restored})
        gone = _gone(writer, file, before)
        successors = _pair_edits(gone, new) if gone else {}
        for old in gone:
            _retire(writer, old, successors.get(old.capsule), file, changes)
    return changes


def _record(writer: Writer, file: FileState) -> list[imports.FileNote]:
    """Record which capsules the file has now, and return those that it had before."""
    before = imports.notes_of_file(writer.tx, file.origin)
    now = [imports.FileNote(note.capsule, note.key, file.path) for note in file.notes]
    if now != before:
        imports.set_notes_of_file(writer.tx, file.origin, now)
    return before


def _gone(writer: Writer, file: FileState, before: list[imports.FileNote]) -> list[ImportedVersion]:
    """Return the notes that left the file and that no other file or caller vouches for."""
    versions = (ImportedVersion(note.capsule, "", note.key) for note in before)
    left = {v.capsule: v for v in _outside(versions, {note.capsule for note in file.notes})}
    return [
        left[capsule.id]._replace(content=capsule.content)
        for capsule in capsules.load(writer.tx, left)
        if capsule.attestation.origin == "import" and not _is_in_a_file(writer, capsule.id)
        # A merge lists a file's earlier versions too.
        if not (capsule.superseded and capsule.attestation.source in imported_files.SOURCES)
    ]


def _is_in_a_file(writer: Writer, capsule: int) -> bool:
    """Return whether a file that still exists has the capsule's text."""
    return any(
        path is None or os.path.exists(path) for path in imports.files_holding(writer.tx, capsule)
    )


def _outside(versions: Iterable[ImportedVersion], unchanged: set[int]) -> Iterator[ImportedVersion]:
    """Yield the versions that changed, each placed after the last unchanged one before it."""
    after = 0
    for version in versions:
        if version.capsule in unchanged:
            after = version.capsule
        else:
            yield version._replace(after=after)


def _retire(
    writer: Writer,
    version: ImportedVersion,
    successor: int | None,
    file: FileState,
    changes: Changes,
) -> None:
    """Supersede a note that left its file by its successor, or archive it if it has none."""
    old = version.capsule
    imports.release(writer.tx, old)
    if successor:
        changes.supersede(writer, successor, old)
        kind = labels.of_capsule(writer.tx, old).get("kind")
        if kind and not imported_files.is_from_import(writer.tx, old, "kind"):
            # With the stamp of a caller, so that the file does not overrule it.
            labels.put(writer.tx, successor, kind)
        imports.retire(writer.tx, old, None)
    elif not file.whole:
        # It may be the very note that could not be read: the next whole reading decides.
        imports.add_note_to_file(
            writer.tx, file.origin, imports.FileNote(old, version.key, file.path)
        )
    elif (tier := labels.of_capsule(writer.tx, old).get("tier")) is None or tier.value == "active":
        writer.label(old, {"tier": "archived"})
        imports.retire(writer.tx, old, labels.of_capsule(writer.tx, old)["tier"].stamp)
        changes.archived.append(old)


def _restore(writer: Writer, capsule: int) -> bool:
    """Undo what an import did to retire a capsule, and return whether there was anything."""
    retired = imports.unretire(writer.tx, capsule)
    if retired is None:
        return False
    tier = labels.of_capsule(writer.tx, capsule).get("tier")
    restored = tier is not None and tier.stamp == retired[0]
    if restored:
        writer.label(capsule, {"tier": "active"})
    for edge in edges.touching(writer.tx, capsule):
        if (edge.kind, edge.to_id, edge.origin) == ("supersedes", capsule, "import"):
            set_link(writer, "supersedes", edge.from_id, capsule, active=False)
            restored = True
    return restored


def _restore_standing(writer: Writer, numbers: set[int]) -> Iterator[int]:
    """Restore the notes that a file has here, though another machine's import has retired them."""
    tx = writer.tx
    for capsule in capsules.load(tx, imported_files.with_state(tx, numbers, is_barred=True)):
        if is_archived := (
            capsule.tier == "archived" and imported_files.is_from_import(tx, capsule.id, "tier")
        ):
            writer.label(capsule.id, {"tier": "active"})
        successors = [
            edge.from_id
            for edge in edges.touching(tx, capsule.id)
            if (edge.kind, edge.to_id, edge.origin) == ("supersedes", capsule.id, "import")
            if not imports.files_holding(tx, edge.from_id)
        ]
        for successor in successors:
            set_link(writer, "supersedes", successor, capsule.id, active=False)
        if is_archived or successors:
            yield capsule.id


def check_against_store(
    writer: Writer, admitted: Admitted, former_texts: Iterable[str], forgotten: Mapping[str, int]
) -> Admitted:
    """Return the note to capture, or raise if it was forgotten under an earlier wording.

    `forgotten` has the number of each forgotten capsule, by the hash of its text.
    """
    if not former_texts:
        return admitted
    if capsules.by_key(writer.tx, admitted.key):
        # Elsewhere the text may hold for all files: `relabel` decides.
        others = {name: value for name, value in admitted.labels.items() if name != "applies_to"}
        return admitted._replace(labels=others)
    for text in former_texts if forgotten else ():
        if number := forgotten.get(content_hash(text)):
            raise NMemoryError(
                "tombstoned_capsule",
                f"This text was forgotten as {capsule_id(number)}, and cannot come back.",
                "Remove it from the file.",
            )
    return admitted


def relabel(writer: Writer, capsule: int, readings: Sequence[Labels], files: int) -> None:
    """Update a known capsule's kind and globs from its files, unless a caller set them.

    `readings` has the labels of each place with its text, in this many `files`.
    """
    tx = writer.tx
    values = {name: label.value for name, label in labels.with_removed(tx, capsule).items()}
    if len(imports.files_holding(tx, capsule)) > files:
        readings = [values, *readings]
    kind = next(filter(None, (reading.get("kind") for reading in readings)), NO_LABEL)
    scopes = [json.loads(reading.get("applies_to") or "[]") for reading in readings]
    globs = list(dict.fromkeys(chain.from_iterable(scopes))) if all(scopes) else []
    for name, value in (("kind", kind), ("applies_to", to_text(globs) if globs else NO_LABEL)):
        is_ours = name not in values or imported_files.is_from_import(tx, capsule, name)
        if is_ours and value != values.get(name, NO_LABEL):
            writer.label(capsule, {name: value})
