"""Validates each record that a merge brings from another store, and masks its secrets."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from nmemory.gate.fields import Fields, all_private_error
from nmemory.records import tables
from nmemory.records.definitions import LABELS, label_problem
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.ids import capsule_key, content_hash
from nmemory.records.tables import SYNCED, TOMBSTONES, Record, Table, is_forgotten, members
from nmemory.safety.private_blocks import is_all_private
from nmemory.safety.secrets.secret_values import MARKER
from nmemory.safety.taint import is_tainted, scan
from nmemory.store import schema
from nmemory.text.words import fold


class Offer(NamedTuple):
    """A record that another store offers to a merge, with any reason to leave it out."""

    # Where the source has it, for a report: `cap-7`, `line 12`.
    place: str
    # It has every field of its type, even if it is flawed.
    record: Record
    # Why it must be left out.
    flaw: str | None = None
    # What was left out of it, if the rest can be taken.
    unknown: str | None = None
    # The id that is set aside for it, if it is new here.
    number: int | None = None


class MergeSource(NamedTuple):
    """The records that another store or a dump offers to a merge, with its totals and format."""

    # Each record comes after those that it refers to. Those that change nothing may be missing.
    offers: Iterable[Offer]
    live_capsules: int
    local_only: int = 0
    format: int = schema.FORMAT


def make_offer(place: str, given: Record) -> Offer:
    """Check an incoming record's fields and types, and return it with any reason to skip it."""
    # A record with a field or value that this version does not know is left out, since taking the
    # rest would lose that for good. A label is a record of its own. A forget is always taken.
    table = SYNCED.get(given["type"]) if isinstance(given.get("type"), str) else None
    if table is None:
        return Offer(place, {"type": None}, f"its type {quoted(given.get('type'))} is not known")
    forgets, unknown = is_forgotten(given), None
    labels = members(given.get("labels"))
    named = (label for label in labels if isinstance(label, dict))
    new_labels = [label for label in named if str(label.get("name")) not in LABELS]
    if forgets:
        given = table.without_text(given)
    elif new_labels:
        unknown = f"its label {quoted(new_labels[0].get('name'))} is not known; the rest was taken"
        given = given | {"labels": [label for label in labels if label not in new_labels]}
    flaws: list[str] = []
    record = {"type": given["type"], **_declared_fields(table, given, flaws, forgets)}
    return Offer(place, record, next(iter(flaws), None), unknown)


def admit(offered: Record, fields: Fields) -> Record:
    """Return an incoming record with its secrets masked, or raise if it is inconsistent."""

    def masked(name: str, part: Record) -> str:
        if name != "value":
            return fields.text(name, part[name], merged=True)
        _require(not (problem := label_problem(part["name"], part[name])), problem)
        return fields.stored_label(part["name"], part[name])

    # It keeps its key and its stamps, so that it is known the next time.
    record = with_texts(SYNCED[offered["type"]], offered, masked)
    match record["type"]:
        case "capsule":
            return _checked_capsule(offered, record)
        case "turn" | "session" if record.get("forgotten_stamp"):
            is_whole = record.get("forgotten_at") and record.get("reason")
            _require(is_whole, "it is forgotten with no time or reason")
        case "turn":
            _require_hash(offered["text"], offered["hash"])
            is_whole = record["role"] and not record["forgotten_at"]
            _require(is_whole, "it is neither whole nor forgotten")
            record["hash"] = content_hash(record["text"])
        case "alias":
            record |= {"term": fold(record["term"]), "alias": fold(record["alias"])}
        case "edge":
            _require(record["start"] != record["end"], "it joins a record to itself")
            from_capsule = record["start_type"] == "capsule"
            _require(from_capsule or record["kind"] == "falsifies", "an outcome can only falsify")
            if record["kind"] == "related":
                record["start"], record["end"] = sorted((record["start"], record["end"]))
    return record


def _declared_fields(table: Table, given: Any, flaws: list[str], forgets: bool) -> Record:
    """Return an incoming record's known fields, blanking bad values and noting them in `flaws`."""
    if not isinstance(given, dict):
        flaws.append(f"one of its {table.name} is no JSON object")
        given = {}
    record = {}
    for field in table.shared:
        value = given.get(field.name)
        if field.type is float and type(value) is int and value in (0, 1):
            value = float(value)
        is_valid = field.accepts(value)
        if not is_valid and forgets and field.choices:
            # Of the ways to forget, the first is the most thorough.
            value = field.choices[0]
        elif not is_valid:
            shown = f" {quoted(value)}" if field.choices else ""
            flaws.append(f"its {field.name}{shown} is not {field.role.expected}")
            value = field.type()
        if value is not None or not field.optional:
            record[field.name] = value
    for name, part in table.parts.items():
        items = [_declared_fields(part, item, flaws, forgets) for item in members(given.get(name))]
        record[name] = tables.as_field_value(part, part.distinct(items))
    for name in () if forgets else sorted(given.keys() - record.keys() - {"type"}):
        if given[name] is not None:
            flaws.append(f"its field {quoted(name)} is not known")
    return record


def with_texts(table: Table, record: Record, new_text: Callable[[str, Record], str]) -> Record:
    """Copy a record, replacing each text field, even nested, by `new_text(name, record)`."""
    changed = dict(record)
    for field in table.shared:
        if field.role.name in ("text", "label") and isinstance(record.get(field.name), str):
            changed[field.name] = new_text(field.name, record)
    for name, part in table.parts.items():
        items = [with_texts(part, item, new_text) for item in members(record[name])]
        changed[name] = tables.as_field_value(part, items)
    return changed


def _checked_capsule(offered: Record, masked: Record) -> Record:
    if tombstone := masked["tombstone"]:
        is_purged = tombstone["mode"] == "purged"
        return masked | {"tombstone": TOMBSTONES.without_text(tombstone)} if is_purged else masked
    _require_hash(offered["content"], offered["source_hash"])
    if is_all_private(offered["content"]):
        raise all_private_error("its text")
    # Only masking parts a key from the text that it was made of.
    was_masked = MARKER in offered["content"] or MARKER in offered["project"]
    has_its_key = offered["key"] == capsule_key(offered["project"], offered["source_hash"])
    _require(was_masked or has_its_key, "its key is not that of its project and text")
    vouched = [
        attestation["source"] and (attestation["anchor"] or attestation["anchor_session"])
        for attestation in masked["attestations"]
    ]
    _require(vouched and all(vouched), "it lacks a source or an anchor")
    text = masked["content"]
    taint = is_tainted(masked["authority"], masked["taint"], scan(text))
    return masked | {"source_hash": content_hash(text), "taint": taint}


def _require_hash(text: str | None, digest: str | None) -> None:
    _require(text and content_hash(text) == digest, "its text fails its hash")


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise NMemoryError("invalid_record", otherwise, "Run `nmemory check` on its store.")
