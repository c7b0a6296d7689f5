"""Another memory program's notes, held against what earlier imports made of the same records.

`reimport.py` follows one file. But a program's records also arrive under other names, as a later
export or as its database, and an earlier release may have worded them otherwise.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import orjson

from nmemory.context import Context
from nmemory.gate import corrections
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer
from nmemory.importers.intake import Entry
from nmemory.importers.notes import Document, Note
from nmemory.importers.projects import Projects
from nmemory.importers.reimport import Changes
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import capsule_id, capsule_key, content_hash
from nmemory.model.records import Capsule
from nmemory.model.times import instant
from nmemory.store import capsules, edges, labels, repeats
from nmemory.store.transaction import Transaction, text_hash

# Tags that give a record's state in its program, and so change with it.
_STATE_TAGS = ("status:", "priority:")


@dataclass(frozen=True, kw_only=True)
class PeerNote(Note):
    # What an earlier release made of the record, if that was another text.
    former_content: str | None = None
    # It is `local_only` only since its program makes all notes so, and not by anyone's choice.
    private_by_default: bool = False


@dataclass
class Export(Document):
    """One program's records. Its notes name their projects as that program does."""

    deleted: list[Note] = field(default_factory=list)
    # By the name of a project, the folders in which the program worked on it.
    folders: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # A key names the same record in every copy of the store, and no record of another store.
    has_lasting_keys: bool = False
    # Its links say which of its notes block each other, and so also which no longer do.
    has_blockers: bool = False
    # Left by `prepare` for `finish`: the capsules that the program no longer shares.
    withdrawn: list[int] = field(default_factory=list)


def prepare(context: Context, export: Export) -> None:
    """Gives each note its project, and takes out those that must not be offered to the gate."""
    with context.store.read() as tx:
        projects = Projects(tx, context)
        names = dict.fromkeys(note.project for note in export.notes + export.deleted)
        ours = {name: projects.named(name, export.folders) for name in names}
        export.warnings += projects.out_of_sight(ours[note.project] for note in export.notes)
        notes = [_worded(tx, replace(it, project=ours[it.project])) for it in export.notes]
        export.deleted = [replace(it, project=ours[it.project]) for it in export.deleted]
        export.notes = [kept for note in notes if (kept := _unless_shared(tx, note, export))]
        deleted = (_known(tx, note.project, note.content) for note in export.deleted)
        export.withdrawn += filter(None, deleted)


def _worded(tx: Transaction, note: Note) -> Note:
    """New words would bring back a note that was forgotten or corrected under the old ones."""
    former = isinstance(note, PeerNote) and note.former_content
    if former and (number := _known(tx, note.project, former)):
        capsule = capsules.get(tx, number)
        if (capsule is None or capsule.barred) and not _known(tx, note.project, note.content):
            return replace(note, content=former)
    return note


def _unless_shared(tx: Transaction, note: Note, export: Export) -> Note | None:
    """A shared capsule can never become local-only, so a note made private is withdrawn."""
    number = note.local_only and _known(tx, note.project, note.content)
    capsule = capsules.get(tx, number) if number else None
    if capsule is None or capsule.local_only or capsule.attestation.origin != "import":
        return note
    if isinstance(note, PeerNote) and note.private_by_default:
        return replace(note, local_only=False)
    export.skipped["notes made private"] += 1
    export.deleted.append(note)
    if not capsule.barred:
        name = capsule_id(capsule.id)
        export.warnings.append(
            f"{note.place[1:]} is private now, so {name} is archived. A sync may have taken it "
            f"elsewhere: `nmemory forget {name}` erases it there too."
        )
    return None


def _known(tx: Transaction, project: str | None, content: str) -> int | None:
    try:
        stored = Fields().text("content", content)
    except NMemoryError:
        return None
    return capsules.by_key(tx, capsule_key(project or "", content_hash(stored)))


def finish(writer: Writer, export: Export, entries: list[Entry], changes: Changes) -> None:
    """Retires what other files brought in of these records, and follows their tags of state."""
    tx, held = writer.tx, {entry.done.number for entry in entries if entry.done}
    by_key = repeats.capsules_by_key(tx) if export.has_lasting_keys else {}

    def versions(note: Note) -> list[int]:
        former = isinstance(note, PeerNote) and note.former_content
        number = former and _known(tx, note.project, former)
        return by_key.get(text_hash(note.key or ""), []) + ([number] if number else [])

    def imported(numbers: list[int]) -> Iterator[Capsule]:
        others = capsules.load(tx, sorted(set(numbers) - held)) if numbers else ()
        return (it for it in others if it.attestation.origin == "import")

    withdrawn = export.withdrawn + [number for it in export.deleted for number in versions(it)]
    for entry in entries:
        if entry.done and entry.admitted:
            others = [
                it for it in imported(versions(entry.note)) if it.project == entry.note.project
            ]
            if others:
                _keep_latest(writer, entry.done.number, others, changes)
            if entry.note.local_only:
                # Other stores never hear of a local-only successor.
                withdrawn += (it.id for it in others if not it.local_only)
            if not entry.done.is_new:
                _follow_state(writer, entry.done.number, entry.admitted.labels.get("tags", "[]"))
    for capsule in imported(withdrawn):
        if "tier" not in labels.of(tx, capsule.id):
            writer.label(capsule.id, {"tier": "archived"})
            changes.archived.append(capsule.id)
    if export.has_blockers and not export.problems:
        _follow_blockers(writer, export, entries)


def _follow_blockers(writer: Writer, export: Export, entries: list[Entry]) -> None:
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


def _follow_state(writer: Writer, capsule: int, offered: str) -> None:
    """An import leaves a known capsule's tags alone, but for those that only repeat the source."""
    now = [tag for tag in orjson.loads(offered) if tag.startswith(_STATE_TAGS)]
    tags = labels.tags(labels.of(writer.tx, capsule)) if now else []
    if now and now != [tag for tag in tags if tag.startswith(_STATE_TAGS)]:
        kept = [tag for tag in tags if not tag.startswith(_STATE_TAGS)]
        writer.label(
            capsule, {"tags": Fields().stored_label("tags", orjson.dumps(kept + now).decode())}
        )
