"""Another memory program's notes, held against what earlier imports made of the same records.

`reimport.py` follows one file. But a program's records also arrive under other names, as a later
export or as its database, and an earlier release may have worded them otherwise.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import orjson

from nmemory.context import Context
from nmemory.gate import corrections
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.intake import PendingNote
from nmemory.importers.project_matching import Projects
from nmemory.importers.reimport import Changes
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, capsule_key, content_hash
from nmemory.records.times import instant
from nmemory.store import capsules, edges, labels, repeats
from nmemory.store.transaction import Transaction, text_hash

# Tags that give a record's state in its program, and so change with it.
_STATE_TAGS = ("status:", "priority:")


@dataclass
class ForeignExport(Document):
    """One program's records. Its notes name their projects as that program does."""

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

    def has_brought(self, capsule: Capsule) -> bool:
        """Nothing is retired that a caller or another kind of file has vouched for since."""
        return (capsule.attestation.origin, capsule.attestation.source) == ("import", self.source)


def prepare(context: Context, export: ForeignExport, source: str) -> None:
    """Gives each note its project, and takes out those that must not be offered to the gate."""
    export.source = source
    with context.store.read() as tx:
        projects = Projects(tx, context)
        names = dict.fromkeys(note.project for note in export.notes + export.deleted)
        ours = {name: projects.named(name, export.folders) for name in names}
        export.warnings += projects.out_of_sight(ours[note.project] for note in export.notes)
        notes = [_worded(tx, replace(it, project=ours[it.project])) for it in export.notes]
        export.deleted = [replace(it, project=ours[it.project]) for it in export.deleted]
        export.notes = [kept for note in notes if (kept := _unless_shared(tx, note, export))]


def _worded(tx: Transaction, note: ImportedNote) -> ImportedNote:
    """New words would bring back a note that was corrected or archived under the old ones."""
    for former in note.formerly:
        capsule = _live(tx, note.project, former)
        if capsule and capsule.barred and not _known(tx, note.project, note.content):
            return replace(note, content=former)
    return note


def _unless_shared(
    tx: Transaction, note: ImportedNote, export: ForeignExport
) -> ImportedNote | None:
    """A shared capsule can never become local-only, so a note made private is withdrawn."""
    capsule = _live(tx, note.project, note.content) if note.local_only else None
    if capsule is None or capsule.local_only:
        return note
    if note.key in export.private_by_default:
        return replace(note, local_only=False)
    if not export.has_brought(capsule):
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


def _live(tx: Transaction, project: str | None, content: str) -> Capsule | None:
    number = _known(tx, project, content)
    return capsules.get(tx, number) if number else None


def _known(tx: Transaction, project: str | None, content: str) -> int | None:
    try:
        stored = Fields().text("content", content)
    except NMemoryError:
        return None
    return capsules.by_key(tx, capsule_key(project or "", content_hash(stored)))


def finish(
    writer: Writer, export: ForeignExport, entries: list[PendingNote], changes: Changes
) -> None:
    """Retires what other files brought in of these records, and follows their changes of state."""
    tx, held = writer.tx, {entry.done.number for entry in entries if entry.done}
    by_key = repeats.capsules_by_key(tx) if export.has_lasting_keys else {}

    def other_versions(note: ImportedNote, *texts: str) -> list[Capsule]:
        found = (_known(tx, note.project, text) for text in (*texts, *note.formerly))
        numbers = {*by_key.get(text_hash(note.key or ""), ()), *filter(None, found)} - held
        others = capsules.load(tx, sorted(numbers)) if numbers else []
        return [it for it in others if export.has_brought(it)]

    withdrawn = [it for note in export.deleted for it in other_versions(note, note.content)]
    for entry in entries:
        if not (entry.done and entry.admitted):
            continue
        if others := [it for it in other_versions(entry.note) if it.project == entry.note.project]:
            _keep_latest(writer, entry.done.number, others, changes)
            # Other stores never hear of a local-only successor.
            withdrawn += (it for it in others if entry.note.local_only and not it.local_only)
    # Of records with one text, the first gave the capsule its tags.
    for number, entry in {it.done.number: it for it in reversed(entries) if it.done}.items():
        _follow_state(writer, number, entry.note.tags)
    for capsule in withdrawn:
        if "tier" not in labels.of(tx, capsule.id):
            writer.label(capsule.id, {"tier": "archived"})
            changes.archived.append(capsule.id)
    if export.has_blockers and not export.problems:
        _follow_blockers(writer, export, entries)


def _follow_blockers(writer: Writer, export: ForeignExport, entries: list[PendingNote]) -> None:
    numbers = {entry.note.key: entry.done.number for entry in entries if entry.done}
    ends = ((it.from_key, it.to_key) for it in export.links if it.kind == "blocks")
    wanted = {
        (numbers[start], numbers[end]) for start, end in ends if {start, end} <= numbers.keys()
    }
    blocked = numbers.values()
    standing = {(it, end) for end in blocked for it in edges.sources(writer.tx, "blocks", end)}
    for start, end in sorted(wanted ^ standing):
        edge = edges.get(writer.tx, "blocks", start, end)
        if edge is None or edge.origin == "import":
            writer.relate("blocks", start, end, active=(start, end) in wanted, imported=True)
            writer.journal(capsule_id(start))


def _keep_latest(writer: Writer, own: int, others: list[Capsule], changes: Changes) -> None:
    """The version of the latest date stands, in whatever order the files are imported."""
    tx, numbers = writer.tx, [own, *(it.id for it in others)]

    def since(number: int) -> int:
        return max(instant(it.valid_from) for it in capsules.attestations(tx, number))

    def is_replaced(number: int) -> bool:
        return bool(edges.sources(tx, "supersedes", number))

    def is_decided(new: int, old: int) -> bool:
        edge = edges.get(tx, "supersedes", new, old)
        return edge is not None and edge.origin == "manual"

    latest = max(numbers, key=lambda it: (since(it), not is_replaced(it)))
    for successor in set(edges.sources(tx, "supersedes", latest)).intersection(numbers):
        if not is_decided(successor, latest):
            writer.relate("supersedes", successor, latest, active=False, imported=True)
            writer.journal(capsule_id(successor))
            changes.restored.append(latest)
    if is_replaced(latest):
        return
    for old in numbers:
        if old != latest and not is_replaced(old) and not is_decided(latest, old):
            corrections.supersede(writer, latest, old, imported=True)
            writer.journal(capsule_id(latest))
            changes.superseded[old] = latest


def _follow_state(writer: Writer, capsule: int, offered: tuple[str, ...]) -> None:
    """An import leaves a known capsule's tags alone, but for those that only repeat the source."""
    if now := [tag for tag in offered if tag.startswith(_STATE_TAGS)]:
        before = labels.tags(labels.of(writer.tx, capsule))
        kept = [tag for tag in before if not tag.startswith(_STATE_TAGS)]
        tags = Fields().stored_label("tags", orjson.dumps(kept + now).decode())
        if set(orjson.loads(tags)) != set(before):
            writer.label(capsule, {"tags": tags})
