"""Declares each type of record that syncs: its table, its identity, and its merge rule."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from nmemory.records import definitions
from nmemory.records.definitions import FORGOTTEN, Role
from nmemory.records.ids import content_hash, writer_of
from nmemory.records.times import instant

# A record as it goes between stores, and as a dump spells it: references are keys and uids.
Record = dict[str, Any]
# A record's type, then the values that tell it from all others of that type.
Identity = tuple[str, ...]


def _newest(own: Record, offered: Record) -> Record:
    """Pick between two copies of a record: a forgotten one, else the later write, else our own."""
    return max(own, offered, key=lambda record: (is_forgotten(record), record.get("stamp", "")))


def _merge_session(own: Record, offered: Record) -> Record:
    """Return the winning copy of a session: a forgotten one, one with a summary, or the newer."""

    def rank(record: Record) -> tuple[str, bool, str]:
        return record.get("forgotten_stamp", ""), record["summary"] is not None, record["stamp"]

    return max(own, offered, key=rank)


def _merge_turn(own: Record, offered: Record) -> Record:
    """Merge two stores' copies of a turn: the earlier wins, but it stays erased if either is."""
    first = min(own, offered, key=lambda record: record["stamp"])
    stub = max(own, offered, key=_forgetting_order)
    if not stub["forgotten_stamp"]:
        return first
    place = {name: first[name] for name in ("stamp", "at", "by", "project")}
    return stub | place | {"role": own["role"] and offered["role"] and first["role"]}


def _forgetting_order(turn: Record) -> tuple[bool, str]:
    is_for_good = turn["reason"] not in (None, definitions.IMPORT_UNDONE)
    return is_for_good, turn["forgotten_stamp"] or ""


def _merge_tombstone(own: Record, offered: Record) -> Record:
    """Return which of two stores' records of a note's erasure to keep: the stronger, else older."""
    # Forgetting beats undoing an import, and a purge beats a redaction, which keeps the source.

    def rank(tombstone: Record) -> tuple[bool, bool, str]:
        return "undone" in tombstone, tombstone["mode"] != "purged", tombstone["stamp"]

    first = min(own, offered, key=rank)
    if "undone" not in first:
        return first
    imports = {*own["undone"].split(), *offered["undone"].split()}
    return first | {"undone": " ".join(sorted(imports))}


def _merge_capsule(own: Record, offered: Record) -> Record:
    """Merge two stores' copies of a note, keeping the older and any prompt-injection flag."""
    # Texts under one key differ only by masking or by damage, and only damage is made good.
    restores = content_hash(offered["content"] or "") == own["source_hash"]
    return min(own, offered, key=_capture_order) | {
        "project": own["project"],
        "source_hash": own["source_hash"],
        "taint": own["taint"] or offered["taint"],
        "content": (offered if restores else own)["content"],
    }


def _capture_order(capsule: Record) -> tuple[object, ...]:
    created = (instant(capsule["created_at"]), capsule["created_at"])
    in_session = (capsule["session"] is None, capsule["session"])
    return *created, *in_session, capsule["authority"], capsule["confidence"]


class Field(NamedTuple):
    """One field of a record that syncs: its SQL column, its Python type and its validation rule."""

    column: str
    # Its name and Python type between stores, where a reference is a key and not a number.
    name: str
    type: type
    role: Role
    # The values of a `Literal`, which needs no other role.
    choices: tuple[str, ...]
    nullable: bool
    # It has a default, so a record may leave it out. Every field added after format 1 does.
    optional: bool

    def accepts(self, value: object) -> bool:
        """Return whether a value from another store is valid in this field."""
        if type(value) is not self.type:
            return self.nullable if value is None else False
        if self.choices:
            return value in self.choices
        return self.role.is_valid is None or bool(self.role.is_valid(value))


def fields_of(record: Any) -> list[Field]:
    """Describe each field of a record class from its annotation. Raise if one has no `Role`."""
    fields = []
    for column, hint in record.__annotations__.items():
        if nullable := get_origin(hint) is Union:
            hint = get_args(hint)[0]
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        if choices:
            hint = Annotated[str, Role("value", "a known value")]
        kind, role = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
        if not isinstance(role, Role):
            raise TypeError(f"{record.__name__}.{column} has no role. Give it a type such as Text.")
        name, optional = role.sent_as or column, column in record._field_defaults
        if role.target == "node":
            ends = ("capsule", "outcome")
            which = Role("value", "capsule or outcome")
            fields.append(Field(column, f"{name}_type", str, which, ends, nullable, optional))
        kind = str if role.target else kind
        fields.append(Field(column, name, kind, role, choices, nullable, optional))
    return fields


class Table:
    """A type of record that syncs: its SQL table, its fields, its identity and its merge rule."""

    def __init__(
        self,
        row: Any,
        name: str,
        identity: tuple[str, ...],
        rule: Callable[[Record, Record], Record] = _newest,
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
        # It gives the same result in any order and number of merges, so stores end up alike.
        self.rule = rule
        # What its ids start with, and the column that holds their number.
        self.series = series
        self.number = number
        # The fields that a dump sorts it by.
        self.order = order or identity
        # The records that belong to one of these and go inside it, by the field that holds them.
        self.parts = parts or {}

    # These wait for their first use, since the hook reads few of the tables.
    @cached_property
    def fields(self) -> list[Field]:
        return fields_of(self.row)

    @cached_property
    def shared(self) -> list[Field]:
        """Return the record's fields that are sent to other stores in a sync or a dump."""
        return [field for field in self.fields if field.role.name != "local"]

    @cached_property
    def erased(self) -> list[Field]:
        """Return the record's fields that are emptied when it is forgotten."""
        return [field for field in self.fields if field.role.erased]

    def with_role(self, role: str) -> list[Field]:
        return [field for field in self.fields if field.role.name == role]

    def without_text(self, record: Record) -> Record:
        """Return a record as it is once forgotten: with no text, labels or source records."""
        left: Record = record | {name: [] for name, part in self.parts.items() if part.identity}
        for field in self.erased:
            left[field.name] = field.role.stub
            if field.optional:
                del left[field.name]
        return left

    def distinct(self, copies: Iterable[Record]) -> list[Record]:
        """Merge the records that have the same identity, and return them sorted by identity."""
        winners: dict[Identity, Record] = {}
        for record in copies:
            key = tuple(record[name] for name in self.identity)
            winners[key] = self.rule(winners[key], record) if key in winners else record
        return [winners[key] for key in sorted(winners)]


ATTESTATIONS = Table(definitions.Attestation, "attestations", ("stamp",))
LABELS = Table(definitions.Label, "labels", ("name",))
TOMBSTONES = Table(definitions.Tombstone, "tombstones", (), _merge_tombstone, number="capsule")
# By the `type` that a dump gives. A record refers only to types that stand before its own.
SYNCED = {
    "session": Table(definitions.Session, "sessions", ("uid",), _merge_session, series="sess"),
    "turn": Table(
        definitions.Turn,
        "turns",
        ("session", "uid"),
        _merge_turn,
        order=("session", "stamp", "uid"),
    ),
    "capsule": Table(
        definitions.CapsuleRecord,
        "capsules",
        ("key",),
        _merge_capsule,
        series="cap",
        parts={"attestations": ATTESTATIONS, "labels": LABELS, "tombstone": TOMBSTONES},
    ),
    "outcome": Table(definitions.Outcome, "outcomes", ("uid",), series="out"),
    "preference": Table(definitions.Preference, "preferences", ("uid",), series="pref"),
    "edge": Table(
        definitions.Edge,
        "edges",
        ("start_type", "start", "kind", "end"),
        number="from_id",
        order=("start", "kind", "end"),
    ),
    "alias": Table(definitions.Alias, "aliases", ("term", "alias")),
}
# Every table, parts included, by the class of its rows.
TABLES = {table.row: table for top in SYNCED.values() for table in (top, *top.parts.values())}


def identity(record: Record) -> Identity:
    """Return a record's type and the values that tell it from all others of that type."""
    return record["type"], *(record[name] for name in SYNCED[record["type"]].identity)


def is_forgotten(record: Record) -> bool:
    is_stub = FORGOTTEN in (record.get("actor"), record.get("term"))
    return is_stub or bool(record.get("tombstone") or record.get("forgotten_stamp"))


def is_live_capsule(record: Record | None) -> bool:
    return record is not None and record["type"] == "capsule" and not record["tombstone"]


def undone_imports(record: Record) -> list[str]:
    """Return the ids of the imports whose undoing removed a note, or an empty list if none did."""
    return str((record.get("tombstone") or {}).get("undone", "")).split()


def _outlasts_undo(capsule: Record, other: Record) -> bool:
    """Return whether a note stays when another store undid its import, as others also edited it."""
    if not ((imports := undone_imports(other)) and is_live_capsule(capsule)):
        return False
    parts = (*capsule["attestations"], *capsule["labels"])
    return any(writer_of(part["stamp"]) not in imports for part in parts)


def members(value: Any) -> list[Record]:
    """Return a field's nested records as a list, whether it holds a list, one record or None."""
    return value if isinstance(value, list) else [value] if value else []


def as_field_value(part: Table, parts: list[Record]) -> Any:
    """Return nested records as a list, or as one record or None if their type occurs only once."""
    return parts if part.identity else next(iter(parts), None)


def with_parts(record: Record) -> Iterator[tuple[Table, Record]]:
    """Yield a record and the records nested in it, such as a note's labels, each with its table."""
    table = SYNCED[record["type"]]
    yield table, record
    for name, part in table.parts.items():
        yield from ((part, member) for member in members(record[name]))


def referenced_identity(field: Field, record: Record) -> Identity:
    """Return the type and key of the record that a foreign-key field of `record` points to."""
    sort = record[f"{field.name}_type"] if field.role.target == "node" else field.role.target
    return sort, record[field.name]


def merged(own: Record | None, offered: Record) -> Record:
    """Merge a record from another store with this store's copy, if any, and return the result."""
    if own is None or _outlasts_undo(offered, own):
        return offered
    if _outlasts_undo(own, offered):
        return own
    table = SYNCED[offered["type"]]
    record = table.rule(own, offered) | {
        name: as_field_value(part, part.distinct(members(own[name]) + members(offered[name])))
        for name, part in table.parts.items()
    }
    return table.without_text(record) if is_forgotten(record) else record
