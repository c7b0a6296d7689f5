"""Brings the store up to date with a file that was imported before.

An edited note supersedes its old version, a removed one is archived, and one that comes back is
restored. Only what an import did is ever undone, and a direct capture is never retired.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nmemory.gate import corrections
from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.records.definitions import NO_LABEL, EdgeKind, LabelName
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, content_hash
from nmemory.store import capsules, edges, imported_files, imports, labels
from nmemory.text.words import query_words

# The share of words that makes two notes versions of one.
_ALIKE = 0.5
# An edit is looked for among this many changed notes on either side.
_NEARBY = 32


class ImportedVersion(NamedTuple):
    """A note that left a file or came into it, with what is needed to pair the two."""

    capsule: int
    content: str
    # The hash of its name at the origin, if it has one.
    key: int | None
    position: int
    context: str = ""


def _pair_edits(gone: list[ImportedVersion], new: list[ImportedVersion]) -> dict[int, int]:
    """Map each old capsule that was edited to the capsule that it became, the likest first."""
    words = {version.capsule: set(query_words(version.content)) for version in (*gone, *new)}
    by_key, pairs = {old.key: [old] for old in gone if old.key is not None}, []
    for rank, fresh in enumerate(new):
        context = set(query_words(fresh.context))
        for old in by_key.get(fresh.key or 0, []) + gone[max(0, rank - _NEARBY) : rank + _NEARBY]:
            own, former = words[fresh.capsule] - context, words[old.capsule] - context
            likeness = 2 * len(own & former) / (len(own) + len(former) or 1)
            named, in_place = (
                fresh.key is not None and fresh.key == old.key,
                old.position == fresh.position,
            )
            if named or likeness >= _ALIKE or (in_place and likeness > 0):
                pairs.append((named + likeness + in_place / 100, old.capsule, fresh.capsule))
    successors, taken = {}, set()
    for _, before, after in sorted(pairs, key=lambda scored: -scored[0]):
        if before not in successors and after not in taken:
            successors[before] = after
            taken.add(after)
    return successors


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
        new = [note for note in file.notes if note.capsule not in former]
        # Another machine's import may have retired what the file has here.
        barred = imported_files.with_state(writer.tx, file.standing, is_barred=True)
        for number in sorted(barred.union(note.capsule for note in new)):
            if _restore(writer, number, is_standing=number in barred):
                changes.restored.append(number)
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
    now = {note.capsule for note in file.notes}
    left = {
        note.capsule: (note.key, at) for at, note in enumerate(before) if note.capsule not in now
    }
    return [
        ImportedVersion(capsule.id, capsule.content, *left[capsule.id])
        for capsule in capsules.load(writer.tx, left)
        if capsule.attestation.origin == "import"
        if all(map(_is_gone, imports.files_holding(writer.tx, capsule.id)))
        # A merge lists a file's earlier versions too.
        if not (capsule.superseded and capsule.attestation.source in imported_files.SOURCES)
    ]


def _is_gone(path: str | None) -> bool:
    return path is not None and not os.path.exists(path)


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


def _restore(writer: Writer, capsule: int, *, is_standing: bool) -> bool:
    """Undo what an import did to retire a capsule, and return whether there was anything."""
    tx = writer.tx
    if not ((retired := imports.unretire(tx, capsule)) or is_standing):
        return False
    tier = labels.of_capsule(tx, capsule).get("tier")
    is_archived = (
        tier is not None
        and tier.value == "archived"
        and (
            retired == (tier.stamp,)
            or (is_standing and imported_files.is_from_import(tx, capsule, "tier"))
        )
    )
    if is_archived:
        writer.label(capsule, {"tier": "active"})
    successors = [
        edge.from_id
        for edge in edges.touching(tx, capsule)
        if (edge.kind, edge.to_id, edge.origin) == ("supersedes", capsule, "import")
        # A decision record that stands in its file may be superseded by another that does.
        if retired or not imports.files_holding(tx, edge.from_id)
    ]
    for successor in successors:
        set_link(writer, "supersedes", successor, capsule, active=False)
    return is_archived or bool(successors)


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


def relabel(writer: Writer, capsule: int, read: Mapping[LabelName, str]) -> None:
    """Give a known capsule the kind and globs that its file states, unless a caller set them."""
    tx = writer.tx
    values = {name: label.value for name, label in labels.with_removed(tx, capsule).items()}
    # Where several files have the text, none takes away its kind or narrows it.
    is_in_several = len(imports.files_holding(tx, capsule)) > 1
    for name in ("kind", "applies_to"):
        is_ours = name not in values or imported_files.is_from_import(tx, capsule, name)
        is_spared = is_in_several and (name in read) == (name == "applies_to")
        if is_ours and not is_spared and read.get(name, NO_LABEL) != values.get(name, NO_LABEL):
            writer.label(capsule, {name: read.get(name, NO_LABEL)})
