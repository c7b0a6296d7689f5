"""The merge plan: which records would change, and to what. Making it writes nothing."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nmemory.exchange.revival_guard import REASON, outdates, revived
from nmemory.exchange.sources import Offer
from nmemory.exchange.validate import admit
from nmemory.gate.fields import Fields
from nmemory.model.errors import NMemoryError
from nmemory.model.merge_rules import joined
from nmemory.model.replies import Reply, optional
from nmemory.model.shared import Identity, Record, SharedCapsule, SharedEdge, identity, references

Lookup = Callable[[Identity], Record | None]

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
    first_skipped: list[Reply] = field(default_factory=list)
    erasure_pending: bool = False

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

    def skip(self, offer: Offer, reason: str) -> None:
        self.skipped += 1
        self.collapsed -= _is_live(offer.record)
        if len(self.first_skipped) < _MOST_SHOWN:
            self.first_skipped.append({"record": offer.place, "reason": reason})

    def count(self, before: Any, offered: Record, after: Record) -> None:
        self.changed += after != before
        if isinstance(after, SharedEdge):
            self.relations += after.active and not (before and before.active)
        elif _is_live(offered) and not _is_live(after):
            self.already_forgotten += 1
            self.collapsed -= 1
        elif _is_live(offered) and before is None:
            self.added += 1
            self.collapsed -= 1
        elif _is_live(before) and not _is_live(after):
            self.forgotten += 1


class WouldRevive(Exception):
    """The plan must be dropped, and made again without these capsules."""

    def __init__(self, keys: set[str]) -> None:
        self.keys = keys


def plan(
    offers: Iterable[Offer], held: Lookup, tally: Tally, left_behind: set[str]
) -> Iterator[tuple[Record | None, Record]]:
    """Yields each record as it is and as it will be. `held` looks one up in this store."""
    present: set[Identity] = set()
    added: set[str] = set()
    carried: list[SharedEdge] = []
    lost: list[SharedEdge] = []
    for offer in offers:
        fields = Fields()
        offered = _admitted(offer, fields, lambda name: name in present or bool(held(name)))
        if isinstance(offered, SharedCapsule) and offered.key in left_behind:
            offered = REASON
        if outdates(offer.record):
            (lost if isinstance(offered, str) else carried).append(offer.record)
        if isinstance(offered, str):
            tally.skip(offer, offered)
            continue
        before = held(identity(offered))
        after = joined(before, offered)
        tally.count(before, offered, after)
        if offered.type in ("session", "capsule", "outcome"):
            present.add(identity(offered))
        if before is None and isinstance(after, SharedCapsule) and _is_live(after):
            added.add(after.key)
        if after != before:
            tally.masked += fields.masked
            yield before, after
    if keys := revived(added, carried, lost):
        raise WouldRevive(keys)


def _admitted(offer: Offer, fields: Fields, exists: Callable[[Identity], bool]) -> Record | str:
    """The record as it may be stored, or why it must be skipped."""
    if offer.flaw:
        return offer.flaw
    try:
        offered = admit(offer.record, fields)
    except NMemoryError as error:
        return error.message.removesuffix(".")
    if missing := [name for name in references(offered) if not exists(name)]:
        return f"the {missing[0][0]} that it refers to is missing or was skipped"
    return offered


def _is_live(record: Record | None) -> bool:
    return isinstance(record, SharedCapsule) and record.tombstone is None
