"""Looks for damage in a store, in this order: pages, schema, records, then derived tables."""

import re
from collections.abc import Callable, Iterator
from hashlib import sha256
from itertools import chain, islice
from types import NoneType

from nmemory.records.definitions import LABELS, label_problem
from nmemory.records.findings import REPAIR, RESTORE, Finding, finding_for
from nmemory.records.ids import KEY_PREFIX, capsule_id, capsule_key
from nmemory.records.tables import SYNCED, TABLES
from nmemory.records.turn_ids import turns_id
from nmemory.safety.secrets.masking import mask
from nmemory.safety.secrets.secret_values import MARKER
from nmemory.store import capsules, journal, meta, schema, sync_records, turns
from nmemory.store.audit import rebuilt
from nmemory.store.connection import is_damage
from nmemory.store.migrations import upgrade
from nmemory.store.transaction import Transaction
from nmemory.system import debug

_CHUNK = 200
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
# Each field's declaration, by table and column.
_DECLARED = {
    (table.name, field.column): field for table in TABLES.values() for field in table.fields
}


def examine(copy: Transaction, expect_head: str | None) -> tuple[list[Finding], bool]:
    """Return the damage found in a copy of a store, and whether the copy can now be read.

    The copy is upgraded, and its derived tables are rebuilt.
    """
    findings = _run_check(_check_pages, copy)
    torn = bool(findings)
    if torn and not any(_run_check(_check_pages, copy, table) for table in _canonical_tables()):
        findings = [finding._replace(code="derived_pages", remedy=REPAIR) for finding in findings]
    findings += _run_check(upgrade.upgrade_copy, copy)
    for step in (_check_schema, _check_values, _check_hashes, _check_references):
        findings += _run_check(step, copy)
    findings += _run_check(_check_journal, copy, expect_head)
    if not _is_past_repair(findings):
        findings += _run_check(rebuilt.differences, copy, torn)
    if _is_past_repair(findings):
        return [finding._replace(remedy=RESTORE) for finding in dict.fromkeys(findings)], False
    return findings, True


def unreadable_finding(error: object) -> Finding:
    return Finding("sqlite", f"The file cannot be read: {error}", RESTORE)


def _check_pages(tx: Transaction, only: str = "3") -> Iterator[Finding]:
    """Run SQLite's integrity check. `only` is a table, or else how many problems to list."""
    problems = tx.column(f"PRAGMA main.integrity_check({only})")
    if problems != ["ok"]:
        listed = "; ".join(map(str, problems)).replace("*** in database main ***\n", "")
        yield Finding("sqlite", f"SQLite reports: {listed}", RESTORE)


def _canonical_tables() -> list[str]:
    return [item.name for item in schema.objects(*schema.CANONICAL) if item.sort == "TABLE"]


def _check_schema(tx: Transaction) -> Iterator[Finding]:
    message = "Tables or indexes are missing or altered."
    yield from finding_for(_altered(tx, schema.CANONICAL), "schema", message, RESTORE)
    if schema.is_indexed(tx):
        yield from finding_for(_altered(tx, schema.DERIVED), "derived_schema", message, REPAIR)


def _altered(tx: Transaction, files: tuple[str, ...]) -> Iterator[str]:
    """Yield the names of the tables and indexes that are not as these SQL files define them."""
    actual = dict(tx.rows("SELECT name, sql FROM sqlite_master"))
    for expected in schema.objects(*files):
        if _sql_tokens(actual.get(expected.name)) != _sql_tokens(expected.sql):
            yield expected.name
    if files == schema.DERIVED:
        # How FTS5 spells its own tables is up to the SQLite that made them.
        yield from (name for name in rebuilt.shadow_tables() if name not in actual)


def _sql_tokens(sql: object) -> list[str]:
    return re.findall(r"\w+|[^\s;]", re.sub(r"--.*", "", str(sql)))


def _is_past_repair(findings: list[Finding]) -> bool:
    """Return whether the records themselves are unreadable, so that nothing can be derived."""
    return any(finding.code in ("sqlite", "schema", "bad_record") for finding in findings)


def _run_check(check: Callable[..., Iterator[Finding] | None], *arguments: object) -> list[Finding]:
    """Return a check's findings, and one more if damage to the file stopped it."""
    findings: list[Finding] = []
    try:
        findings.extend(check(*arguments) or ())
    except Exception as error:
        if not is_damage(error):
            raise
        debug.log_exception(error)
        findings.append(unreadable_finding(error))
    return findings


def _check_references(tx: Transaction) -> Iterator[Finding]:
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
    incomplete = tx.column(
        """SELECT id FROM capsules c WHERE iif(typeof(content) = 'null',
            id NOT IN (SELECT capsule FROM tombstones),
            id IN (SELECT capsule FROM tombstones)
                OR NOT EXISTS (SELECT 1 FROM attestations WHERE capsule = c.id))"""
    )
    message = "A note has neither text with an attestation, nor a tombstone in their place."
    yield from finding_for(map(capsule_id, incomplete), "incomplete", message, RESTORE)


def _check_journal(tx: Transaction, expect_head: str | None) -> Iterator[Finding]:
    """Yield findings if the journal's chain is broken, lacks `expect_head` or misses a write."""
    broken = journal.verify(tx)[1]
    if broken is not None:
        yield Finding("journal_chain", f"The journal's chain breaks at row {broken}.", RESTORE)
    if expect_head and not tx.row("SELECT 1 FROM journal WHERE hash = ?", (expect_head,)):
        message = "The expected head is not in the journal: it was cut, or this is another store."
        yield Finding("journal_head", message, "Restore a backup that has that head.")
    message = "The journal does not record this text, or its forgetting."
    unrecorded = map(capsule_id, journal.out_of_band(tx))
    yield from finding_for(unrecorded, "out_of_band", message, RESTORE)
    message = "The journal does not record this source, anchor or authority."
    altered = map(capsule_id, journal.misattributed(tx))
    yield from finding_for(altered, "attribution", message, RESTORE)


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


def _check_values(tx: Transaction) -> Iterator[Finding]:
    message = "Values are of the wrong type or form, in these columns."
    yield from finding_for(_malformed_places(tx), "bad_record", message, RESTORE)


def _check_hashes(tx: Transaction) -> Iterator[Finding]:
    message = "Text or its project no longer matches its hash."
    remedy = (
        "Merging a backup mends a note's text. Otherwise restore one, or forget these."
        " Recall leaves out text that fails its hash."
    )
    yield from finding_for(_failing_their_hash(tx), "content_hash", message, remedy)


def _malformed_places(tx: Transaction) -> Iterator[str]:
    for table in sorted({*_canonical_tables()} - {"journal"}):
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


def holding_secrets(tx: Transaction) -> Iterator[str]:
    """Yield the ids of the capsules and turns that masking would change."""
    for number, content in capsules.contents(tx):
        cited = tx.rows("SELECT source, anchor FROM attestations WHERE capsule = ?", (number,))
        if any(mask(text)[1] for text in chain([content], *cited)):
            yield capsule_id(number)
    for placed in turns.everything(tx):
        if placed.turn.text and mask(placed.turn.text)[1]:
            yield turns_id(placed.session, [placed.number])
