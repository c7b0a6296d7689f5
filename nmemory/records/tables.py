"""Each type of record that syncs: its table, its identity, and which copy wins a merge.

A merge rule takes this store's copy and the offered one. None depends on the order or the number
of merges, which is why stores end up alike. Nothing else decides between two copies.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from nmemory.records import definitions
from nmemory.records.ids import content_hash, writer_of
from nmemory.records.roles import Field, fields_of
from nmemory.records.times import instant

# A record as it goes between stores, and as a dump spells it: references are keys and uids.
Record = dict[str, Any]
# A record's type, then the values that tell it from all others of that type.
Identity = tuple[str, ...]


def _held(held: Record, offered: Record) -> Record:
    return held


def _newest(held: Record, offered: Record) -> Record:
    return max(held, offered, key=lambda record: record["stamp"])


def _session(held: Record, offered: Record) -> Record:
    """Forgetting beats all. Two machines can each finish a session, and a summary beats none."""

    def rank(record: Record) -> tuple[str, bool, str]:
        return record.get("forgotten_stamp", ""), record["summary"] is not None, record["stamp"]

    return max(held, offered, key=rank)


def _turn(held: Record, offered: Record) -> Record:
    """The first import fixes its place. Forgetting beats all, and a role once purged stays so."""
    first = min(held, offered, key=lambda record: record["stamp"])
    stub = max(held, offered, key=_forgetting_order)
    if not stub["forgotten_stamp"]:
        return first
    place = {name: first[name] for name in ("stamp", "at", "by", "project")}
    return stub | place | {"role": held["role"] and offered["role"] and first["role"]}


def _forgetting_order(turn: Record) -> tuple[bool, str]:
    is_for_good = turn["reason"] not in (None, definitions.IMPORT_UNDONE)
    return is_for_good, turn["forgotten_stamp"] or ""


def _tombstone(held: Record, offered: Record) -> Record:
    """A forget beats an undone import, and a purge a redaction; otherwise the first stands."""
    first = min(held, offered, key=lambda it: ("undone" in it, it["mode"] != "purged", it["stamp"]))
    if "undone" not in first:
        return first
    imports = {*held["undone"].split(), *offered["undone"].split()}
    return first | {"undone": " ".join(sorted(imports))}


def _capsule(held: Record, offered: Record) -> Record:
    """The first capture fixes a capsule, as it does within one store. Taint is never lost."""
    # Texts under one key differ only by masking or by damage, and only damage is made good.
    restores = content_hash(offered["content"] or "") == held["source_hash"]
    return min(held, offered, key=_capture_order) | {
        "project": held["project"],
        "source_hash": held["source_hash"],
        "taint": held["taint"] or offered["taint"],
        "content": (offered if restores else held)["content"],
    }


def _capture_order(capsule: Record) -> tuple[object, ...]:
    created = (instant(capsule["created_at"]), capsule["created_at"])
    in_session = (capsule["session"] is None, capsule["session"])
    return *created, *in_session, capsule["authority"], capsule["confidence"]


class Table:
    def __init__(
        self,
        row: Any,
        name: str,
        identity: tuple[str, ...],
        rule: Callable[[Record, Record], Record],
        *,
        series: str = "",
        number: str = "id",
        order: tuple[str, ...] = (),
        parts: "dict[str, Table] | None" = None,
    ) -> None:
        self.row = row
        self.name = name
        # The fields that tell one record from another. A part that has none occurs once at most.
        self.identity = identity
        self.rule = rule
        # What its ids start with, and the column that holds their number.
        self.series = series
        self.number = number
        # The fields that a dump sorts it by.
        self.order = order or identity
        # The records that belong to one of these and go inside it, by the field that holds them.
        self.parts = parts or {}
        self.fields = fields_of(row)
        self.shared = [field for field in self.fields if field.role.name != "local"]
        self.erased = [field for field in self.fields if field.role.erased]

    def with_role(self, role: str) -> list[Field]:
        return [field for field in self.fields if field.role.name == role]

    def without_text(self, record: Record) -> Record:
        """What is left of a record once it is forgotten. Of its parts, that is the tombstone."""
        left: Record = record | {name: [] for name, part in self.parts.items() if part.identity}
        left |= {field.name: None for field in self.erased}
        for field in self.erased:
            if field.optional:
                del left[field.name]
        return left

    def distinct(self, copies: Iterable[Record]) -> list[Record]:
        """One record for each identity among these, in the order of identities."""
        winners: dict[Identity, Record] = {}
        for record in copies:
            key = tuple(record[name] for name in self.identity)
            winners[key] = self.rule(winners[key], record) if key in winners else record
        return [winners[key] for key in sorted(winners)]


ATTESTATIONS = Table(definitions.Attestation, "attestations", ("stamp",), _held)
LABELS = Table(definitions.Label, "labels", ("name",), _newest)
TOMBSTONES = Table(definitions.Tombstone, "tombstones", (), _tombstone, number="capsule")
# By the `type` that a dump gives. A record refers only to types that stand before its own.
SYNCED = {
    "session": Table(definitions.Session, "sessions", ("uid",), _session, series="sess"),
    "turn": Table(
        definitions.Turn,
        "turns",
        ("session", "uid"),
        _turn,
        order=("session", "stamp", "uid"),
    ),
    "capsule": Table(
        definitions.CapsuleRecord,
        "capsules",
        ("key",),
        _capsule,
        series="cap",
        parts={"attestations": ATTESTATIONS, "labels": LABELS, "tombstone": TOMBSTONES},
    ),
    "outcome": Table(definitions.Outcome, "outcomes", ("uid",), _held, series="out"),
    "preference": Table(definitions.Preference, "preferences", ("uid",), _held, series="pref"),
    "edge": Table(
        definitions.Edge,
        "edges",
        ("start_type", "start", "kind", "end"),
        _newest,
        number="from_id",
        order=("start", "kind", "end"),
    ),
    "alias": Table(definitions.Alias, "aliases", ("term", "alias"), _newest),
}
# Every table, parts included, by the class of its rows.
TABLES = {each.row: each for table in SYNCED.values() for each in (table, *table.parts.values())}


def identity(record: Record) -> Identity:
    return record["type"], *(record[name] for name in SYNCED[record["type"]].identity)


def is_forgotten(record: Record) -> bool:
    return bool(record.get("tombstone") or record.get("forgotten_stamp"))


def is_live_capsule(record: Record | None) -> bool:
    return record is not None and record["type"] == "capsule" and not record["tombstone"]


def undone_imports(record: Record) -> list[str]:
    """The ids of the imports that were taken back, if that is why a capsule is gone."""
    return str((record.get("tombstone") or {}).get("undone", "")).split()


def _outlasts_undo(capsule: Record, other: Record) -> bool:
    """Whether the other copy went with imports that are not all that this one has."""
    if not ((imports := undone_imports(other)) and is_live_capsule(capsule)):
        return False
    parts = (*capsule["attestations"], *capsule["labels"])
    return any(writer_of(part["stamp"]) not in imports for part in parts)


def members(value: Any) -> list[Record]:
    """The parts that one field holds: a list of them, a single one, or none."""
    return value if isinstance(value, list) else [value] if value else []


def held_as(part: Table, found: list[Record]) -> Any:
    """The reverse of `members`."""
    return found if part.identity else next(iter(found), None)


def with_parts(record: Record) -> Iterator[tuple[Table, Record]]:
    """A record and each of its parts, with their tables."""
    table = SYNCED[record["type"]]
    yield table, record
    for name, part in table.parts.items():
        yield from ((part, each) for each in members(record[name]))


def target(field: Field, record: Record) -> Identity:
    """The record that a reference names."""
    sort = record[f"{field.name}_type"] if field.role.target == "node" else field.role.target
    return sort, record[field.name]


def merged(held: Record | None, offered: Record) -> Record:
    """What this store's copy, if it has one, and an offered one come to."""
    if held is None or _outlasts_undo(offered, held):
        return offered
    if _outlasts_undo(held, offered):
        return held
    table = SYNCED[offered["type"]]
    record = table.rule(held, offered) | {
        name: held_as(part, part.distinct(members(held[name]) + members(offered[name])))
        for name, part in table.parts.items()
    }
    return table.without_text(record) if is_forgotten(record) else record
