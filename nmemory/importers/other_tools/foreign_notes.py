"""Reconciles another memory program's records with what earlier imports made of them.

Unlike in `reimport.py`, a record may return in another file: a later export, or the database.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TypeVar

import orjson
from pydantic import BaseModel, ValidationError

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer, writing
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.intake import ACTION, ImportReport, import_documents
from nmemory.importers.project_matching import ProjectMatcher
from nmemory.importers.reimport import Changes, set_link
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, capsule_key, content_hash
from nmemory.records.times import instant
from nmemory.store import capsules, edges, imports, labels
from nmemory.store.transaction import Transaction, text_hash

Record = TypeVar("Record", bound=BaseModel)
# Tags that give a record's state in its program, and so change with it.
_STATE_TAGS = ("status:", "priority:")


class ForeignRecord(BaseModel, coerce_numbers_to_str=True, defer_build=True):
    """The base of a model that describes another program's record. Extra keys are fine."""


@dataclass
class ForeignExport(Document):
    """The notes, links and deletions read from another memory program's store or export."""

    # The name of its format.
    source: str = ""
    deleted: list[ImportedNote] = field(default_factory=list)
    # By the name of a project, the folders in which the program worked on it.
    folders: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # The keys of the notes that are `local_only` by the program's default, and by nobody's choice.
    private_by_default: set[str] = field(default_factory=set)

    def validate(self, model: type[Record], value: object, where: str) -> Record | None:
        """Validate JSON against a model, ignoring nulls; on failure, log it and return None."""
        if isinstance(value, dict):
            value = {name: given for name, given in value.items() if given is not None}
        try:
            return model.model_validate(value)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            reason = f"{name}: {fault['msg']}" if name else "not an object"
            self.problems.append(f"{where}: {reason}.")
            return None

    def is_source_of(self, capsule: Capsule) -> bool:
        """Return whether a note's provenance is an import in the same format as this export."""
        return (capsule.attestation.origin, capsule.attestation.source) == ("import", self.source)


def store(context: Context, source: str, export: ForeignExport, report: ImportReport) -> None:
    """Import another program's records in the format `source`, and count them in the report."""
    export.source = source
    _prepare(context, export)
    import_documents(context, source, [export], report)
    with writing(context, ACTION) as writer:
        changes = Changes(writer)
        _retire_other_versions(writer, export, changes)
        # Of records with one text, the first gave the capsule its tags.
        for number, note in dict(reversed(export.stored())).items():
            _follow_state(writer, number, note.tags)
        if source == "beads" and not export.problems:
            _follow_blockers(writer, export)
    report.also.update(changes.counts())


def _prepare(context: Context, export: ForeignExport) -> None:
    """Set each note's project, and list for archiving those made private since their import."""
    with context.store.read() as tx:
        matcher = ProjectMatcher(tx, context)
        names = dict.fromkeys(note.project for note in export.notes + export.deleted)
        projects = {name: matcher.for_name(name, export.folders) for name in names}
        for note in export.notes + export.deleted:
            note.project = projects[note.project]
        export.warnings += matcher.warn_if_unread(note.project or "" for note in export.notes)
        offered, export.notes = export.notes, []
        for note in offered:
            _keep_retired_wording(tx, note)
            capsule = _stored_capsule(tx, note.project, note.content) if note.local_only else None
            if capsule and not capsule.local_only:
                note.local_only = note.key not in export.private_by_default
                if note.local_only and export.is_source_of(capsule):
                    _withdraw_private(export, note, capsule)
                    continue
            export.notes.append(note)


def _keep_retired_wording(tx: Transaction, note: ImportedNote) -> None:
    """Swap in a record's earlier wording if that note is out of use, so import can't revive it."""
    for former in note.formerly:
        capsule = _stored_capsule(tx, note.project, former)
        if capsule and capsule.barred and not _stored_capsule(tx, note.project, note.content):
            note.content = former


def _withdraw_private(export: ForeignExport, note: ImportedNote, capsule: Capsule) -> None:
    export.skipped["notes made private"] += 1
    export.deleted.append(note)
    if not capsule.barred:
        name = capsule_id(capsule.id)
        export.warnings.append(
            f"{note.place[1:]} is private now, so {name} is archived. A sync may have taken it "
            f"elsewhere: `nmemory forget {name}` erases it there too."
        )


def _stored_capsule(tx: Transaction, project: str | None, content: str) -> Capsule | None:
    try:
        masked = Fields().text("content", content)
    except NMemoryError:
        return None
    number = capsules.by_key(tx, capsule_key(project or "", content_hash(masked)))
    return capsules.get(tx, number) if number else None


def _retire_other_versions(writer: Writer, export: ForeignExport, changes: Changes) -> None:
    """Archive the notes of deleted records, and supersede versions imported from other exports."""
    tx, current = writer.tx, dict(export.stored())
    # Only Engram's keys name the same record in every copy of a store, and none of another store.
    by_key = imports.capsules_by_key(tx) if export.source == "engram" else {}

    def other_versions(note: ImportedNote, *more: Capsule | None) -> list[Capsule]:
        numbers = by_key.get(text_hash(note.key or ""), [])
        versions = [*capsules.load(tx, set(numbers) - current.keys()), *filter(None, more)]
        return [old for old in versions if old.id not in current and export.is_source_of(old)]

    withdrawn = []
    for note in export.deleted:
        withdrawn += other_versions(note, _stored_capsule(tx, note.project, note.content))
    for number, note in export.stored() if by_key else ():
        if others := [old for old in other_versions(note) if old.project == note.project]:
            _keep_latest(writer, [number, *sorted(old.id for old in others)], changes)
            # Other stores never hear of a local-only successor.
            withdrawn += (old for old in others if note.local_only and not old.local_only)
    for capsule in withdrawn:
        if "tier" not in labels.of_capsule(tx, capsule.id):
            writer.label(capsule.id, {"tier": "archived"})
            changes.archived.append(capsule.id)


def _follow_blockers(writer: Writer, export: ForeignExport) -> None:
    """Add and retract imported `blocks` links so that they match a beads export's dependencies."""
    numbers = {note.key: number for number, note in export.stored()}
    ends = [(start, end) for kind, start, end in export.links if kind == "blocks"]
    wanted = {
        (numbers[start], numbers[end]) for start, end in ends if {start, end} <= numbers.keys()
    }
    blocked = numbers.values()
    stored = {(start, end) for end in blocked for start in edges.sources(writer.tx, "blocks", end)}
    for start, end in sorted(wanted ^ stored):
        edge = edges.get(writer.tx, "blocks", start, end)
        if edge is None or edge.origin == "import":
            set_link(writer, "blocks", start, end, active=(start, end) in wanted)


def _keep_latest(writer: Writer, versions: list[int], changes: Changes) -> None:
    """Let a record's latest version supersede the others, in whatever order they were imported."""
    tx = writer.tx

    def recency(number: int) -> tuple[int, bool]:
        since = max(instant(row.valid_from) for row in capsules.attestations(tx, number))
        return since, not edges.sources(tx, "supersedes", number)

    latest = max(versions, key=recency)
    for other in versions:
        edge = edges.get(tx, "supersedes", other, latest)
        if edge and edge.active and edge.origin == "import":
            set_link(writer, "supersedes", other, latest, active=False)
            changes.restored.append(latest)
    current = [number for number in versions if not edges.sources(tx, "supersedes", number)]
    for old in current if latest in current else ():
        if old != latest and not imports.is_decided(tx, "supersedes", latest, old):
            changes.supersede(latest, old)


def _follow_state(writer: Writer, capsule: int, offered: tuple[str, ...]) -> None:
    """Update a note's `status:` and `priority:` tags, and leave its other tags alone."""
    if now := [tag for tag in offered if tag.startswith(_STATE_TAGS)]:
        before = labels.list_value(labels.of_capsule(writer.tx, capsule), "tags")
        kept = [tag for tag in before if not tag.startswith(_STATE_TAGS)]
        tags = Fields().stored_label("tags", orjson.dumps(kept + now).decode())
        if set(orjson.loads(tags)) != set(before):
            writer.label(capsule, {"tags": tags})
