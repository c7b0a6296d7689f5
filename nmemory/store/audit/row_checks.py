"""Checks a store's records for bad values, wrong hashes, missing rows and a broken journal."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from types import NoneType

from nmemory.records.definitions import LABELS, label_problem
from nmemory.records.findings import RESTORE, Finding, finding_for
from nmemory.records.ids import KEY_PREFIX, capsule_id, capsule_key
from nmemory.records.tables import SYNCED, TABLES
from nmemory.records.turn_ids import turns_id
from nmemory.safety.secrets.secret_values import MARKER
from nmemory.store import capsules, journal, meta, schema, sync_records, turns
from nmemory.store.transaction import Transaction

_CHUNK = 200
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
# Each field's declaration, by table and column.
_DECLARED = {
    (table.name, field.column): field for table in TABLES.values() for field in table.fields
}


def canonical_tables() -> list[str]:
    """Return the names of the tables that hold records, from which all others are derived."""
    return [item.name for item in schema.objects(*schema.CANONICAL) if item.sort == "TABLE"]


def check_values(tx: Transaction) -> Iterator[Finding]:
    """Yield a finding if any column holds a value of the wrong type or form."""
    message = "Values are of the wrong type or form, in these columns."
    yield from finding_for(_malformed_places(tx), "bad_record", message, RESTORE)


def check_hashes(tx: Transaction) -> Iterator[Finding]:
    """Yield a finding if the text of any capsule or turn no longer matches its hash."""
    message = "Text or its project no longer matches its hash."
    remedy = (
        "Merging a backup mends a capsule's text. Otherwise restore one, or forget these."
        " Recall leaves out text that fails its hash."
    )
    yield from finding_for(_failing_their_hash(tx), "content_hash", message, remedy)


def check_references(tx: Transaction) -> Iterator[Finding]:
    """Yield findings for records that are referred to but gone, and for incomplete capsules."""
    columns = [(name, *key) for key, field in _DECLARED.items() if (name := field.role.target)]
    columns += [
        (sort, part.name, sort) for sort, synced in SYNCED.items() for part in synced.parts.values()
    ]
    queries = [
        f"SELECT '{SYNCED[sort].series}-' || {number} FROM {table}"
        f" WHERE {number} > 0 AND {number} NOT IN (SELECT id FROM {SYNCED[sort].name})"
        for name, table, column in columns
        for sort, number in sync_records.targets(name, column)
    ]
    queries += [
        "SELECT subject FROM journal WHERE digest IS NOT NULL AND subject LIKE 'cap-%'"
        " AND CAST(substr(subject, 5) AS INTEGER) NOT IN (SELECT id FROM capsules)",
        "SELECT 'turns' FROM turns GROUP BY NULL HAVING count(*) <> max(id)",
    ]
    ids = (str(row[0]) for row in tx.stream(" UNION ".join(queries)))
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


def check_journal(tx: Transaction, expect_head: str | None) -> Iterator[Finding]:
    """Yield findings if the journal's chain is broken, lacks `expect_head` or misses a write."""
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


def capsule_texts(tx: Transaction) -> Iterator[tuple[int, str]]:
    """Yield each live capsule's number with its text, and with each of its sources and anchors."""
    for number, content in capsules.contents(tx):
        yield number, content
        for row in tx.rows("SELECT source, anchor FROM attestations WHERE capsule = ?", (number,)):
            yield from ((number, text) for text in row)


def _failing_their_hash(tx: Transaction) -> Iterator[str]:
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


def _malformed_places(tx: Transaction) -> Iterator[str]:
    for table in sorted({*canonical_tables()} - {"journal"}):
        yield from (f"{table}.{column}" for column in _malformed_columns(tx, table))
    for name in LABELS:
        values = tx.stream("SELECT value FROM labels WHERE name = ?", (name,))
        if any(not isinstance(value, str) or label_problem(name, value) for (value,) in values):
            yield f"labels.value ({name})"
    if not (isinstance(uid := meta.get(tx, "uid"), str) and uid):
        yield "meta.value (uid)"


def _malformed_columns(tx: Transaction, table: str) -> list[str]:
    columns = []
    for _, column, declared, *_ in tx.rows(f"PRAGMA table_info({table})"):
        field, kind = _DECLARED.get((table, column)), _TYPES.get(declared)
        # Text that has a hash is checked by that.
        if kind and not (field and field.role.hashed):
            # A flag or a reference is stored as a number, of which any will do.
            has_form = field and field.type is kind and (field.choices or field.role.is_valid)
            columns.append((column, kind, field.accepts if field and has_form else None))
    selected = ", ".join(f'"{column}"' for column, *_ in columns) or "NULL"
    rows, wrong = tx.stream(f"SELECT {selected} FROM {table}"), set()
    while chunk := list(islice(rows, _CHUNK)):
        for (column, kind, accepts), values in zip(columns, zip(*chunk, strict=True), strict=False):
            is_typed = set(map(type, values)) <= {kind, NoneType}
            if not is_typed or (accepts and not all(map(accepts, set(values) - {None}))):
                wrong.add(column)
    return [column for column, *_ in columns if column in wrong]
