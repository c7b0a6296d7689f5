"""The merge plan: which records must change, and to what."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from nmemory.exchange.revival_guard import REASON, outdates, revived
from nmemory.exchange.validate import Offer, admit
from nmemory.gate.fields import Fields
from nmemory.model.errors import NMemoryError
from nmemory.model.replies import Reply, optional
from nmemory.model.tables import (
    Record,
    identity,
    is_forgotten,
    is_live_capsule,
    merged,
    target,
    with_parts,
)
from nmemory.store import sync_records
from nmemory.store.transaction import Transaction

_MOST_SHOWN = 20


@dataclass
class Tally:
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
    erasure_pending: bool = False
    source_format: int = 0

    def counters(self) -> Reply:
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
        self.skipped += 1
        if len(self.first_skipped) < _MOST_SHOWN:
            self.first_skipped.append((place, reason))

    def count(self, before: Record | None, offered: Record, after: Record) -> None:
        self.changed += after != before
        if after["type"] == "edge":
            self.relations += after["active"] and not (before and before["active"])
        elif is_live_capsule(offered) and not is_live_capsule(after):
            self.already_forgotten += 1
            self.collapsed -= 1
        elif is_live_capsule(offered) and before is None:
            self.added += 1
            self.collapsed -= 1
        elif is_live_capsule(before) and not is_live_capsule(after):
            self.forgotten += 1


class WouldRevive(Exception):
    """The plan must be dropped, and made again without these capsules."""

    def __init__(self, keys: set[str]) -> None:
        self.keys = keys


def plan(
    tx: Transaction, offers: Iterable[Offer], tally: Tally, left_behind: set[str]
) -> Iterator[tuple[Record | None, Record]]:
    """Yields each record as it is and as it must become. Apply each before taking the next."""
    added: set[str] = set()
    carried: list[Record] = []
    lost: list[Record] = []
    for offer in offers:
        fields = Fields()
        offered = REASON if offer.record.get("key") in left_behind else _admitted(tx, offer, fields)
        if outdates(offer.record):
            (lost if isinstance(offered, str) else carried).append(offer.record)
        if isinstance(offered, str):
            tally.skip(offer.place, offered)
            tally.collapsed -= is_live_capsule(offer.record)
            continue
        if offer.unknown:
            tally.skip(offer.place, offer.unknown)
        before = sync_records.held(tx, identity(offered))
        after = merged(before, offered)
        tally.count(before, offered, after)
        if before is None and is_live_capsule(after):
            added.add(after["key"])
        if after != before:
            tally.masked += fields.masked
            yield before, after
    if keys := revived(added, carried, lost):
        raise WouldRevive(keys)


def _admitted(tx: Transaction, offer: Offer, fields: Fields) -> Record | str:
    """The record as it may be stored, or why it must be skipped."""
    if offer.flaw:
        return offer.flaw
    try:
        offered = admit(offer.record, fields)
    except NMemoryError as error:
        return error.message.removesuffix(".")
    for table, record in with_parts(offered):
        for reference in table.with_role("reference"):
            sort, key = target(reference, record)
            if key is None or sync_records.number_of(tx, (sort, key)):
                continue
            # A forget must arrive even if the session that it names did not.
            if not (is_forgotten(offered) and reference.nullable):
                return f"the {sort} that it refers to is missing or was skipped"
            record[reference.name] = None
    return offered
