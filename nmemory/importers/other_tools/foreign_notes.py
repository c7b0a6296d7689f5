"""Reconciles another memory program's records with what earlier imports made of them.

`reimport.py` follows one file. But a program's records also arrive under other names, as a later
export or as its database, and an earlier release may have worded them otherwise.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import orjson
from pydantic import BaseModel

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.intake import PendingNote, numbers_by_key
from nmemory.importers.project_matching import ProjectMatcher
from nmemory.importers.reimport import Changes, set_link
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, capsule_key, content_hash
from nmemory.records.times import instant
from nmemory.store import capsules, edges, imports, labels
from nmemory.store.transaction import Transaction, text_hash

# Tags that give a record's state in its program, and so change with it.
_STATE_TAGS = ("status:", "priority:")


class ForeignRecord(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    """The base of a model that describes another program's record. Extra keys are fine."""


@dataclass
class ForeignExport(Document):
    """A document of another program's records, whose notes name projects as that program does."""

    deleted: list[ImportedNote] = field(default_factory=list)
    # By the name of a project, the folders in which the program worked on it.
    folders: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # A key names the same record in every copy of the store, and no record of another store.
    has_lasting_keys: bool = False
    # Its links say which of its notes block each other, and so also which no longer do.
    has_blockers: bool = False
    # The keys of the notes that are `local_only` by the program's default, and by nobody's choice.
    private_by_default: set[str] = field(default_factory=set)
    # The format's name, which `prepare` is told.
    source: str = ""

    def is_source_of(self, capsule: Capsule) -> bool:
        """Return whether an import of this format was the last to vouch for the capsule."""
        return (capsule.attestation.origin, capsule.attestation.source) == ("import", self.source)


def prepare(context: Context, export: ForeignExport, source: str) -> None:
    """Give each note its project, and take out those that must not be offered to the gate."""
    export.source = source
    with context.store.read() as tx:
        projects = ProjectMatcher(tx, context)
        names = dict.fromkeys(note.project for note in export.notes + export.deleted)
        ours = {name: projects.for_name(name, export.folders) for name in names}
        export.warnings += projects.warn_if_unread(ours[note.project] for note in export.notes)
        notes = [replace(note, project=ours[note.project]) for note in export.notes]
        notes = [_with_stored_wording(tx, note) for note in notes]
        export.deleted = [replace(note, project=ours[note.project]) for note in export.deleted]
        export.notes = [kept for note in notes if (kept := _unless_shared(tx, note, export))]


def _with_stored_wording(tx: Transaction, note: ImportedNote) -> ImportedNote:
    """Keep a note's earlier wording if it was corrected or archived, so that it stays retired."""
    for former in note.formerly:
        capsule = _stored_capsule(tx, note.project, former)
        if capsule and capsule.barred and not _stored_number(tx, note.project, note.content):
            return replace(note, content=former)
    return note


def _unless_shared(
    tx: Transaction, note: ImportedNote, export: ForeignExport
) -> ImportedNote | None:
    """Return the note, or None if it is private now but shared already, which cannot be undone."""
    capsule = _stored_capsule(tx, note.project, note.content) if note.local_only else None
    if capsule is None or capsule.local_only:
        return note
    if note.key in export.private_by_default:
        return replace(note, local_only=False)
    if not export.is_source_of(capsule):
        return note
    export.skipped["notes made private"] += 1
    export.deleted.append(note)
    if not capsule.barred:
        name = capsule_id(capsule.id)
        export.warnings.append(
            f"{note.place[1:]} is private now, so {name} is archived. A sync may have taken it "
            f"elsewhere: `nmemory forget {name}` erases it there too."
        )
    return None


def _stored_capsule(tx: Transaction, project: str | None, content: str) -> Capsule | None:
    number = _stored_number(tx, project, content)
    return capsules.get(tx, number) if number else None


def _stored_number(tx: Transaction, project: str | None, content: str) -> int | None:
    try:
        stored = Fields().text("content", content)
    except NMemoryError:
        return None
    return capsules.by_key(tx, capsule_key(project or "", content_hash(stored)))


def finish(
    writer: Writer, export: ForeignExport, entries: list[PendingNote], changes: Changes
) -> None:
    """Retire the versions of these records that other files brought, and update their state."""
    tx, current = writer.tx, {entry.captured.number for entry in entries if entry.captured}
    by_key = imports.capsules_by_key(tx) if export.has_lasting_keys else {}

    def other_versions(note: ImportedNote, *texts: str) -> list[Capsule]:
        by_text = (_stored_number(tx, note.project, text) for text in (*texts, *note.formerly))
        numbers = {*by_key.get(text_hash(note.key or ""), ()), *filter(None, by_text)} - current
        others = capsules.load(tx, sorted(numbers)) if numbers else []
        return list(filter(export.is_source_of, others))

    withdrawn = [old for note in export.deleted for old in other_versions(note, note.content)]
    for entry in entries:
        if not (entry.captured and entry.admitted):
            continue
        others = [old for old in other_versions(entry.note) if old.project == entry.note.project]
        if others:
            _keep_latest(writer, entry.captured.number, others, changes)
            # Other stores never hear of a local-only successor.
            withdrawn += (old for old in others if entry.note.local_only and not old.local_only)
    # Of records with one text, the first gave the capsule its tags.
    tags = {e.captured.number: e.note.tags for e in reversed(entries) if e.captured}
    for number, first_tags in tags.items():
        _follow_state(writer, number, first_tags)
    for capsule in withdrawn:
        if "tier" not in labels.of_capsule(tx, capsule.id):
            writer.label(capsule.id, {"tier": "archived"})
            changes.archived.append(capsule.id)
    if export.has_blockers and not export.problems:
        _follow_blockers(writer, export, entries)


def _follow_blockers(writer: Writer, export: ForeignExport, entries: list[PendingNote]) -> None:
    """Make the imported `blocks` links between these notes the same as the export's."""
    numbers = numbers_by_key(entries)
    ends = ((link.from_key, link.to_key) for link in export.links if link.kind == "blocks")
    wanted = {
        (numbers[start], numbers[end]) for start, end in ends if {start, end} <= numbers.keys()
    }
    blocked = numbers.values()
    stored = {(start, end) for end in blocked for start in edges.sources(writer.tx, "blocks", end)}
    for start, end in sorted(wanted ^ stored):
        edge = edges.get(writer.tx, "blocks", start, end)
        if edge is None or edge.origin == "import":
            set_link(writer, "blocks", start, end, active=(start, end) in wanted)


def _keep_latest(writer: Writer, own: int, others: list[Capsule], changes: Changes) -> None:
    """Let a record's latest version supersede the others, in whatever order they were imported."""
    tx, numbers = writer.tx, [own, *(other.id for other in others)]

    def since(number: int) -> int:
        return max(instant(row.valid_from) for row in capsules.attestations(tx, number))

    def is_replaced(number: int) -> bool:
        return bool(edges.sources(tx, "supersedes", number))

    def is_decided(new: int, old: int) -> bool:
        edge = edges.get(tx, "supersedes", new, old)
        return edge is not None and edge.origin == "manual"

    latest = max(numbers, key=lambda number: (since(number), not is_replaced(number)))
    for successor in set(edges.sources(tx, "supersedes", latest)).intersection(numbers):
        if not is_decided(successor, latest):
            set_link(writer, "supersedes", successor, latest, active=False)
            changes.restored.append(latest)
    if is_replaced(latest):
        return
    for old in numbers:
        if old != latest and not is_replaced(old) and not is_decided(latest, old):
            changes.supersede(writer, latest, old)


def _follow_state(writer: Writer, capsule: int, offered: tuple[str, ...]) -> None:
    """Update a capsule's `status:` and `priority:` tags, and leave its other tags alone."""
    if now := [tag for tag in offered if tag.startswith(_STATE_TAGS)]:
        before = labels.tags(labels.of_capsule(writer.tx, capsule))
        kept = [tag for tag in before if not tag.startswith(_STATE_TAGS)]
        tags = Fields().stored_label("tags", orjson.dumps(kept + now).decode())
        if set(orjson.loads(tags)) != set(before):
            writer.label(capsule, {"tags": tags})
