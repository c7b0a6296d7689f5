"""Merges another store's records into this one, one by one, and counts what came of each."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from nmemory.exchange.selection import REASON, outdates, revived_keys
from nmemory.exchange.validate import Offer, admit
from nmemory.gate.fields import Fields
from nmemory.gate.forgetting import content_hmac, forget_text, hmac_key
from nmemory.gate.writer import Writer
from nmemory.records import tables
from nmemory.records.definitions import Alias, CapsuleRecord, Edge, Session, Turn
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.records.ids import alias_id, capsule_id, node_id, session_id
from nmemory.records.replies import Reply, optional
from nmemory.records.tables import Record, identity, is_forgotten, is_live_capsule, undone_imports
from nmemory.store import (
    aliases,
    capsules,
    edges,
    imported_files,
    imports,
    labels,
    meta,
    rows,
    sessions,
    stored_texts,
    turns,
)
from nmemory.store.sync_records import as_row, by_identity, number_of
from nmemory.store.transaction import Transaction

_MOST_SHOWN = 20


@dataclass
class Tally:
    """The counts of what a merge added, changed, forgot and skipped."""

    # The source's live capsules, less those found to be new, forgotten here or unfit.
    collapsed: int = 0
    local_only: int = 0
    added: int = 0
    relations: int = 0
    forgotten: int = 0
    changed: int = 0
    already_forgotten: int = 0
    masked: int = 0
    skipped: int = 0
    # Where the source has each, and why it was left out.
    first_skipped: list[tuple[str, str]] = field(default_factory=list)
    # Whether a forget met the text that it is of, on either side.
    erased: bool = False
    erasure_pending: bool = False
    old_copies_warning: str | None = None
    source_format: int = 0

    def counters(self) -> Reply:
        """Return the counts under the names that memory_merge's reply gives them."""
        return {
            "capsules_added": self.added,
            "capsules_collapsed": self.collapsed,
            "relations_added": self.relations,
            "tombstones_applied": self.forgotten,
            "id_remap_size": self.added + self.collapsed,
            "records_changed": self.changed,
        } | optional(
            already_forgotten=self.already_forgotten,
            local_only_withheld=self.local_only,
            masked=self.masked,
            skipped_count=self.skipped,
        )

    def skip(self, place: str, reason: str) -> None:
        """Count a record that was left out, and keep the first few with their reasons."""
        self.skipped += 1
        if len(self.first_skipped) < _MOST_SHOWN:
            self.first_skipped.append((place, reason))

    def count(self, before: Record | None, offered: Record, after: Record) -> None:
        """Update the merge's counts for one record, given its local, incoming and merged forms."""
        self.changed += after != before
        self.erased |= before is not None and is_forgotten(before) != is_forgotten(offered)
        if after["type"] == "edge":
            self.relations += after["active"] and not (before and before["active"])
        elif is_live_capsule(offered) and not is_live_capsule(after):
            self.already_forgotten += 1
            self.collapsed -= 1
        elif is_live_capsule(offered) and not is_live_capsule(before):
            self.added += 1
            self.collapsed -= 1
        elif is_live_capsule(before) and not is_live_capsule(after):
            self.forgotten += 1


class WouldRevive(Exception):
    """Raised if outdated notes would arrive as current. The merge is then retried without them."""


def apply(writer: Writer, offers: Iterable[Offer], tally: Tally, left_behind: set[str]) -> None:
    """Validate, merge and write each incoming record, skipping the notes in `left_behind`."""
    tx = writer.tx
    changed_edges: list[Edge] = []
    added: set[str] = set()
    carried: list[Record] = []
    lost: list[Record] = []
    forgotten: list[tuple[str, Fence]] = []
    for offer in offers:
        fields = Fields()
        flaw = REASON if offer.record.get("key") in left_behind else offer.flaw
        offered = flaw or _admit_or_reason(tx, offer.record, fields)
        if outdates(offer.record):
            (lost if isinstance(offered, str) else carried).append(offer.record)
        if isinstance(offered, str):
            tally.skip(offer.place, offered)
            tally.collapsed -= is_live_capsule(offer.record)
            continue
        if offer.unknown:
            tally.skip(offer.place, offer.unknown)
        before = by_identity(tx, identity(offered))
        if before and undone_imports(offered):
            before = _kept_if_used(writer, before, offered)
        after = tables.merged(before, offered)
        tally.count(before, offered, after)
        if after == before:
            continue
        if before is None and is_live_capsule(after):
            added.add(after["key"])
        if before and is_live_capsule(before) and after["tombstone"] and not undone_imports(after):
            forgotten.append((before["content"], Fence(before["project"])))
        tally.masked += fields.masked
        if isinstance(row := _write_record(writer, before, after, offer.number), Edge):
            changed_edges.append(row)
    if keys := revived_keys(added, carried, lost):
        raise WouldRevive(*keys)
    edges.mark_loops(tx, changed_edges)
    # The store that forgot these texts may never have seen this one's quotes of them.
    for quote in () if meta.is_mirror(tx) else stored_texts.quoting(tx, forgotten):
        forget_text(writer, quote, "purged", "it quoted a forgotten note")


def _admit_or_reason(tx: Transaction, given: Record, fields: Fields) -> Record | str:
    """Return an incoming record validated and with secrets masked, or else why it is skipped."""
    try:
        offered = admit(given, fields)
    except NMemoryError as error:
        return error.message.removesuffix(".")
    for table, record in tables.with_parts(offered):
        for reference in table.with_role("reference"):
            record_type, key = tables.referenced_identity(reference, record)
            if key is None or number_of(tx, (record_type, key)):
                continue
            # A forget must arrive even if the session that it names did not.
            if not (is_forgotten(offered) and reference.nullable):
                return f"the {record_type} that it refers to is missing or was skipped"
            record[reference.name] = None
    return offered


def _kept_if_used(writer: Writer, ours: Record, undone: Record) -> Record:
    """Protect a local note from another store's `import --undo` if records here depend on it."""
    # Edges and outcomes are records of their own, which the rule for capsules cannot see. So the
    # capsule's tier is stamped anew, and with that it outlasts the undo in every store.
    if not is_live_capsule(ours) or is_live_capsule(tables.merged(ours, undone)):
        return ours
    number, runs = number_of(writer.tx, identity(ours)) or 0, undone_imports(undone)
    if all(by in runs for *_, by in imports.uses(writer.tx, [number])):
        return ours
    tier = labels.of_capsule(writer.tx, number).get("tier")
    writer.label(number, {"tier": tier.value if tier else "active"})
    return by_identity(writer.tx, identity(ours)) or ours


def _write_record(
    writer: Writer, before: Record | None, after: Record, number: int | None
) -> object:
    """Write a record as reconciled with another store's copy, and return the row written."""
    tx, table = writer.tx, tables.SYNCED[after["type"]]
    for part, record in tables.with_parts(after):
        for stamp in part.with_role("stamp"):
            meta.saw_stamp(tx, record.get(stamp.name) or "0")
    # Another writer may have taken the id that was set aside.
    if number and rows.exists(tx, table.row, number):
        number = None
    match row := as_row(tx, table, after):
        case CapsuleRecord():
            _write_capsule(writer, row, before or {}, after, number)
        case Session():
            writer.journal(session_id(sessions.put(tx, row)))
        case Turn():
            turns.put(tx, row)
            writer.journal(session_id(row.session))
        case Edge():
            edges.put_unmarked(tx, row)
            if row.origin == "import":
                imported_files.adopt(tx, row.to_id)
            writer.journal(node_id(row.from_id))
        case Alias():
            aliases.put(tx, row)
            writer.journal(alias_id(row.term))
        case _ if before:
            number = number_of(tx, identity(after)) or 0
            rows.forget(tx, table.row, number)
            writer.journal(f"{table.series}-{number}")
        case _:
            writer.journal(f"{table.series}-{rows.insert(tx, row, id=number)}")
    return row


def _write_capsule(
    writer: Writer, row: CapsuleRecord, before: Record, after: Record, new_number: int | None
) -> None:
    """Write a note from another store, with any deletion, sources and labels new to this one."""
    tx, our_text = writer.tx, before.get("content")
    if undone_imports(before) and is_live_capsule(after):
        new_number, before = number_of(tx, identity(after)) or 0, {}
        row = row._replace(local_only=writer.is_local_only(new_number))
        capsules.clear_undone(tx, new_number)
    number = number_of(tx, identity(after)) if before else None
    number = number or capsules.insert(tx, row, new_number)
    brings_text = row.content not in (None, our_text)
    if after["tombstone"] not in (None, before.get("tombstone")):
        tombstone = as_row(tx, tables.TOMBSTONES, after["tombstone"])
        # A mirror has no key of its own, and vouches for nothing.
        if our_text is not None and not meta.is_mirror(tx):
            hmac = content_hmac(hmac_key(writer.context), number, our_text)
            tombstone = tombstone._replace(content_hmac=hmac)
        capsules.forget(tx, {number: tombstone})
        if tombstone.undone:
            imported_files.unfollow(tx, tombstone.undone.split())
    if before:
        capsules.update(tx, number, row, reindex=brings_text)
    known_stamps = {attestation["stamp"] for attestation in before.get("attestations", ())}
    for attestation in after["attestations"]:
        if attestation["stamp"] not in known_stamps:
            capsules.attest(tx, number, as_row(tx, tables.ATTESTATIONS, attestation))
    for label in after["labels"]:
        if label not in before.get("labels", ()):
            labels.put(tx, number, as_row(tx, tables.LABELS, label))
    if any(attestation["origin"] == "import" for attestation in after["attestations"]):
        imported_files.adopt(tx, number)
    writer.journal(capsule_id(number), row.source_hash if brings_text else None)
