"""Checks the canonical rows: their values, hashes and references, and the journal over them."""

import re
from collections.abc import Callable, Iterator
from hashlib import sha256
from typing import Any, get_args

import orjson

from nmemory.model import records
from nmemory.model.findings import RESTORE, Finding, finding_for
from nmemory.model.ids import KEY_PREFIX, capsule_id, capsule_key
from nmemory.model.times import instant
from nmemory.model.turns import turns_id
from nmemory.store import capsules, journal, turns
from nmemory.store.audit import layout
from nmemory.store.transaction import Transaction
from nmemory.text.secret_settings import MARKER

Rule = Callable[[Any], object]

_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
# A hash already vouches for these.
_HASHED = {"capsules.content", "turns.text"}
_LABEL_VALUES = {
    "kind": records.Kind,
    "scope": records.Scope,
    "tier": records.Tier,
    "evidence_state": records.EvidenceState,
}
_CLOSED_SETS = {
    "capsules.authority": records.Authority,
    "attestations.origin": records.Origin,
    "labels.name": records.LabelName,
    "edges.kind": records.EdgeKind,
    "tombstones.mode": records.ForgetMode,
}
# A column, and the table that it refers to.
_REFERENCES = (
    ("attestations.capsule", "capsules"),
    ("labels.capsule", "capsules"),
    ("tombstones.capsule", "capsules"),
    ("edges.from_id", "capsules"),
    ("edges.to_id", "capsules"),
    ("outcomes.capsule", "capsules"),
    ("preferences.preferred", "capsules"),
    ("preferences.rejected", "capsules"),
    ("capsules.session", "sessions"),
    ("attestations.anchor_session", "sessions"),
    ("turns.session", "sessions"),
)


def values(tx: Transaction) -> Iterator[Finding]:
    message = "Values are of the wrong type or form, in these columns."
    yield from finding_for(_malformed(tx), "bad_record", message, RESTORE)


def hashes(tx: Transaction) -> Iterator[Finding]:
    message = "Text or its project no longer matches its hash."
    remedy = "Restore a backup, or forget these. Recall leaves out text that fails its hash."
    yield from finding_for(_mismatched(tx), "content_hash", message, remedy)


def references(tx: Transaction) -> Iterator[Finding]:
    lost = [
        f"SELECT '{'cap' if target == 'capsules' else 'sess'}-' || {column}"
        f" FROM {column.partition('.')[0]}"
        f" WHERE {column} > 0 AND {column} NOT IN (SELECT id FROM {target})"
        for column, target in _REFERENCES
    ]
    lost += [
        "SELECT 'out' || from_id FROM edges"
        " WHERE from_id < 0 AND -from_id NOT IN (SELECT id FROM outcomes)",
        "SELECT subject FROM journal WHERE digest IS NOT NULL AND subject LIKE 'cap-%'"
        " AND CAST(substr(subject, 5) AS INTEGER) NOT IN (SELECT id FROM capsules)",
        "SELECT 'turns' FROM turns GROUP BY NULL HAVING count(*) <> max(id)",
    ]
    ids = (str(row[0]) for row in tx.stream(" UNION ".join(lost)))
    yield from finding_for(ids, "missing_record", "Records that once existed are gone.", RESTORE)
    incomplete = tx.stream(
        """SELECT id FROM capsules c WHERE iif(typeof(content) = 'null',
            id NOT IN (SELECT capsule FROM tombstones),
            id IN (SELECT capsule FROM tombstones)
                OR NOT EXISTS (SELECT 1 FROM attestations WHERE capsule = c.id))"""
    )
    message = "A capsule has neither text with an attestation, nor a tombstone in their place."
    yield from finding_for(
        (capsule_id(row[0]) for row in incomplete), "incomplete", message, RESTORE
    )


def chain(tx: Transaction, expect_head: str | None) -> Iterator[Finding]:
    broken = journal.verify(tx)[1]
    if broken is not None:
        yield Finding("journal_chain", f"The journal's chain breaks at row {broken}.", RESTORE)
    if expect_head and not tx.row("SELECT 1 FROM journal WHERE hash = ?", (expect_head,)):
        message = "The expected head is not in the journal: it was cut, or this is another store."
        yield Finding("journal_head", message, "Restore a backup that has that head.")
    message = "The journal does not record this text, or its forgetting."
    yield from finding_for(
        map(capsule_id, journal.out_of_band(tx)), "out_of_band", message, RESTORE
    )


def texts(tx: Transaction) -> Iterator[tuple[int, str]]:
    """Each live capsule's text, sources and anchors, capsule by capsule."""
    for number, content in capsules.contents(tx):
        yield number, content
        for row in tx.rows("SELECT source, anchor FROM attestations WHERE capsule = ?", (number,)):
            yield from ((number, text) for text in row)


def _mismatched(tx: Transaction) -> Iterator[str]:
    rows = tx.stream(
        "SELECT id, key, project, source_hash, CAST(content AS BLOB) FROM capsules"
        " WHERE content IS NOT NULL"
    )
    for number, key, project, source_hash, raw in rows:
        # A key outlives the masking of a secret in the text or project that it was made from.
        keyed = capsule_key(str(project), str(source_hash))[KEY_PREFIX:] == key[KEY_PREFIX:]
        if sha256(raw).hexdigest() != source_hash or not (keyed or MARKER in str(project)):
            yield capsule_id(number)
    for placed in turns.everything(tx):
        if placed.corrupt:
            yield turns_id(placed.session, [placed.number])


def _malformed(tx: Transaction) -> Iterator[str]:
    for table in sorted({*layout.canonical_tables()} - {"journal"}):
        for _, column, declared, *_ in tx.rows(f"PRAGMA table_info({table})"):
            name = f"{table}.{column}"
            if declared in _TYPES and name not in _HASHED:
                rows = tx.stream(f'SELECT "{column}" FROM {table} WHERE "{column}" IS NOT NULL')
                if not _all_hold(rows, _TYPES[declared], _rule(name, declared)):
                    yield name
    for label, allowed in _LABEL_VALUES.items():
        rows = tx.stream("SELECT DISTINCT value FROM labels WHERE name = ?", (label,))
        if not _all_hold(rows, str, get_args(allowed).__contains__):
            yield f"labels.value ({label})"
    if not _all_hold(tx.stream("SELECT value FROM labels WHERE name = 'tags'"), str, _is_tag_list):
        yield "labels.value (tags)"
    if not _all_hold(iter([tx.row("SELECT max(value) FROM meta WHERE name = 'uid'")]), str, bool):
        yield "meta.value (uid)"


def _all_hold(rows: Iterator[Any], kind: type, rule: Rule | None) -> bool:
    try:
        return all(type(value) is kind and (rule is None or rule(value)) for (value,) in rows)
    except (ValueError, TypeError):
        return False


def _rule(name: str, declared: str) -> Rule | None:
    if name in _CLOSED_SETS:
        return get_args(_CLOSED_SETS[name]).__contains__
    if name == "capsules.confidence":
        return lambda value: 0 <= value <= 1
    if name.endswith("stamp"):
        return re.compile(r"[0-9]{17}-.*").fullmatch
    if declared == "TEXT" and name.endswith((".at", "_at", "valid_from", "valid_to")):
        return lambda value: instant(value) is not None
    return None


def _is_tag_list(value: str) -> bool:
    tags = orjson.loads(value)
    return isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)
