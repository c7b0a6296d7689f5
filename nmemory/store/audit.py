"""Checks a copy of a store for damage, and repairs the store's indexes and derived tables."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from hashlib import sha256
from itertools import chain, islice, product
from typing import NamedTuple

from nmemory.records.definitions import LABELS, label_problem
from nmemory.records.ids import KEY_PREFIX, capsule_id, capsule_key, turns_id
from nmemory.records.replies import Reply
from nmemory.records.tables import SYNCED, TABLES
from nmemory.safety.secrets.masking import mask
from nmemory.safety.secrets.secret_values import MARKER
from nmemory.store import capsules, derived, erasure, journal, meta, schema, sync_records, turns
from nmemory.store.connection import code_of
from nmemory.store.store import Store
from nmemory.store.transaction import IDS, Transaction
from nmemory.store.upgrade import upgrade_copy
from nmemory.system import debug

REPAIR = "Run `nmemory check --repair`."
RESTORE = "Restore a backup. With none, `nmemory merge --from` this file into a new store."

_MOST_IDS = 20
_LONGEST_MESSAGE = 300


class Finding(NamedTuple):
    """One kind of fault that the audit found, with the records that have it and a remedy."""

    code: str
    message: str
    remedy: str
    # The first few of `total` records; both are empty where the fault lies with no record.
    ids: tuple[str, ...] = ()
    total: int = 0

    @property
    def summary(self) -> str:
        return self.message[:_LONGEST_MESSAGE]

    def as_reply(self) -> Reply:
        records = {"ids": list(self.ids), "total": self.total}
        return {"code": self.code, "message": self.summary, **records, "remedy": self.remedy}


def finding_for(ids: Iterable[str], code: str, message: str, remedy: str) -> Iterator[Finding]:
    """Yield one finding with the first 20 of these ids and their total, or none if no ids."""
    remaining = iter(ids)
    if first := tuple(islice(remaining, _MOST_IDS)):
        yield Finding(code, message, remedy, first, len(first) + sum(1 for _ in remaining))


_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
# Each field's declaration, by table and column.
_DECLARED = {
    (table.name, field.column): field for table in TABLES.values() for field in table.fields
}
_FTS = ["search", "turn_search", "wording_search"]
# The plain tables in which FTS5 keeps its indexes.
_SHADOWS = list(map("_".join, product(_FTS, ("data", "idx", "content", "docsize", "config"))))
_NO_DAMAGE = ("disk_full", "store_unavailable", "old_sqlite")
_TOTALS = "SELECT * FROM meta WHERE value <> 0 AND name NOT IN ('index_version', 'stemmer')"


def examine(copy: Transaction, expect_head: str | None) -> tuple[list[Finding], bool]:
    """Return the damage found in a copy of a store, and whether the copy can now be read.

    The copy is upgraded, and its derived tables are rebuilt.
    """
    findings = _run_check(_check_pages, copy)
    torn = bool(findings)
    if torn and not any(_run_check(_check_pages, copy, name) for name in _tables(schema.CANONICAL)):
        findings = [finding._replace(code="derived_pages", remedy=REPAIR) for finding in findings]
    findings += _run_check(upgrade_copy, copy)
    for step in (_check_schema, _check_values, _check_references):
        findings += _run_check(step, copy)
    findings += _run_check(_check_journal, copy, expect_head)
    if not _is_past_repair(findings):
        findings += _run_check(_check_derived, copy, torn)
    if _is_past_repair(findings):
        return [finding._replace(remedy=RESTORE) for finding in dict.fromkeys(findings)], False
    return findings, True


def repair(store: Store, *, torn: bool) -> None:
    """Rebuild a store's indexes and computed tables. `torn` says that their pages are damaged."""
    if torn:
        # Dropping a torn table could free pages of a sound one. So the derived tables are only
        # let go of, and the file is rewritten without them before anything is added to it.
        with store.write() as tx:
            _unlink_tables(tx, _tables(schema.DERIVED) + _SHADOWS)
            # If this process dies here, the next one to open the store builds them.
            schema.mark_unindexed(tx)
            erasure.ask_for_rewrite(tx)
        with store.write():
            pass
    with store.write() as tx:
        # FTS5 will not drop an index that it cannot open, but its plain tables can be dropped.
        _unlink_tables(tx, _FTS)
        for name in _SHADOWS:
            tx.run(f"DROP TABLE IF EXISTS {name}")
        derived.rebuild(tx)


def holding_secrets(tx: Transaction) -> Iterator[str]:
    """Yield the ids of the notes and transcript turns that still hold an unmasked secret."""
    for number, content in capsules.contents(tx):
        cited = tx.rows("SELECT source, anchor FROM attestations WHERE capsule = ?", (number,))
        if any(mask(text)[1] for text in chain([content], *cited)):
            yield capsule_id(number)
    for placed in turns.everything(tx):
        if placed.turn.text and mask(placed.turn.text)[1]:
            yield turns_id(placed.session, [placed.number])


def unreadable_finding(error: object) -> Finding:
    return Finding("sqlite", f"The file cannot be read: {error}", RESTORE)


def _tables(files: tuple[str, ...]) -> list[str]:
    return [item.name for item in schema.objects(*files) if item.sort == "TABLE"]


def _is_past_repair(findings: list[Finding]) -> bool:
    """Return whether any finding is of damage that rebuilding the indexes cannot get past."""
    return any(finding.code in ("sqlite", "schema", "bad_record") for finding in findings)


def _run_check(check: Callable[..., Iterator[Finding] | None], *arguments: object) -> list[Finding]:
    """Return a check's findings, and one more if damage to the file stopped it."""
    findings: list[Finding] = []
    try:
        findings.extend(check(*arguments) or ())
    # A damaged length can show as a lack of memory.
    except (sqlite3.Error, ValueError, TypeError, OverflowError, MemoryError) as error:
        if isinstance(error, sqlite3.Error) and code_of(error) in _NO_DAMAGE:
            raise
        debug.log_exception(error)
        findings.append(unreadable_finding(error))
    return findings


def _fails(copy: Transaction, sql: str) -> bool:
    """Run an SQL statement, and return True if it failed because the database is damaged."""
    return bool(_run_check(copy.stream, sql))


def _check_pages(tx: Transaction, only: str = "3") -> Iterator[Finding]:
    """Yield a finding if SQLite's integrity check of the file, or of the table `only`, fails."""
    problems = tx.column(f"PRAGMA main.integrity_check({only})")
    if problems != ["ok"]:
        listed = "; ".join(map(str, problems)).replace("*** in database main ***\n", "")
        yield Finding("sqlite", f"SQLite reports: {listed}", RESTORE)


def _check_schema(tx: Transaction) -> Iterator[Finding]:
    actual = dict(tx.rows("SELECT name, sql FROM sqlite_master"))

    def altered(files: tuple[str, ...]) -> Iterator[str]:
        for expected in schema.objects(*files):
            if _sql_tokens(actual.get(expected.name)) != _sql_tokens(expected.sql):
                yield expected.name

    message = "Tables or indexes are missing or altered."
    yield from finding_for(altered(schema.CANONICAL), "schema", message, RESTORE)
    if schema.is_indexed(tx):
        # How FTS5 spells its own tables is up to the SQLite that made them.
        names = [*altered(schema.DERIVED), *(name for name in _SHADOWS if name not in actual)]
        yield from finding_for(names, "derived_schema", message, REPAIR)


def _sql_tokens(sql: object) -> list[str]:
    return re.findall(r"\w+|[^\s;]", re.sub(r"--.*", "", str(sql)))


def _check_values(tx: Transaction) -> Iterator[Finding]:
    message = "Values are of the wrong type or form, in these columns."
    yield from finding_for(_malformed_columns(tx), "bad_record", message, RESTORE)
    message = "Text or its project no longer matches its hash. Recall leaves out such text."
    remedy = "Merging a backup mends a note's text. Otherwise restore one, or forget these."
    yield from finding_for(_failing_their_hash(tx), "content_hash", message, remedy)


def _malformed_columns(tx: Transaction) -> Iterator[str]:
    for table in sorted({*_tables(schema.CANONICAL)} - {"journal"}):
        for _, column, declared, *_ in tx.rows(f"PRAGMA table_info({table})"):
            if declared in _TYPES and not _is_well_formed(tx, table, column, _TYPES[declared]):
                yield f"{table}.{column}"
    for name in LABELS:
        values = tx.stream("SELECT value FROM labels WHERE name = ?", (name,))
        if any(not isinstance(value, str) or label_problem(name, value) for (value,) in values):
            yield f"labels.value ({name})"
    if not (isinstance(uid := meta.get(tx, "uid"), str) and uid):
        yield "meta.value (uid)"


def _is_well_formed(tx: Transaction, table: str, column: str, kind: type) -> bool:
    """Return whether a column's non-null values all have this type and are valid for the field."""
    field = _DECLARED.get((table, column))
    if field and field.role.hashed:
        return True  # Its hash checks it.
    values = tx.stream(f'SELECT DISTINCT "{column}" FROM {table} WHERE "{column}" IS NOT NULL')
    # A flag or a reference is stored as a number, of which any will do.
    if field and field.type is kind and (field.choices or field.role.is_valid):
        return all(type(value) is kind and field.accepts(value) for (value,) in values)
    return all(type(value) is kind for (value,) in values)


def _failing_their_hash(tx: Transaction) -> Iterator[str]:
    sql = """SELECT id, key, project, source_hash, CAST(content AS BLOB) FROM capsules
        WHERE content IS NOT NULL"""
    for number, key, project, source_hash, raw in tx.stream(sql):
        # A key outlives the masking of a secret in the text or project that it was made from.
        keyed = capsule_key(str(project), str(source_hash))[KEY_PREFIX:] == key[KEY_PREFIX:]
        if sha256(raw).hexdigest() != source_hash or not (keyed or MARKER in str(project)):
            yield capsule_id(number)
    for placed in turns.everything(tx):
        if placed.corrupt:
            yield turns_id(placed.session, [placed.number])


def _check_references(tx: Transaction) -> Iterator[Finding]:
    columns = [(name, *key) for key, field in _DECLARED.items() if (name := field.role.target)]
    for sort, synced in SYNCED.items():
        columns += [(sort, part.name, sort) for part in synced.parts.values()]
    queries = [
        f"SELECT '{SYNCED[sort].series}-' || {number} FROM {table}"
        f" WHERE {number} > 0 AND {number} NOT IN (SELECT id FROM {SYNCED[sort].name})"
        for name, table, column in columns
        for sort, number in sync_records.targets(name, column)
    ]
    sql = f"""{" UNION ".join(queries)}
        UNION SELECT subject FROM journal WHERE digest IS NOT NULL AND subject LIKE 'cap-%'
            AND CAST(substr(subject, 5) AS INTEGER) NOT IN (SELECT id FROM capsules)
        UNION SELECT 'turns' FROM turns GROUP BY NULL HAVING count(*) <> max(id)"""
    message = "Records that once existed are gone."
    yield from finding_for(map(str, tx.column(sql)), "missing_record", message, RESTORE)
    sql = """SELECT 'cap-' || id FROM capsules c WHERE iif(typeof(content) = 'null',
        id NOT IN (SELECT capsule FROM tombstones),
        id IN (SELECT capsule FROM tombstones) OR id NOT IN (SELECT capsule FROM attestations))"""
    message = "A note has neither text with an attestation, nor a tombstone in their place."
    yield from finding_for(tx.column(sql), "incomplete", message, RESTORE)


def _check_journal(tx: Transaction, expect_head: str | None) -> Iterator[Finding]:
    if (broken := journal.verify(tx)[1]) is not None:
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


def _check_derived(copy: Transaction, torn: bool) -> Iterator[Finding]:
    """Rebuild the derived tables, and yield a finding for each that came out changed.

    `torn` says that their pages are damaged, so that their old rows are not worth reading.
    """
    present = [] if torn else copy.column("SELECT name FROM sqlite_master")
    saved = []
    for name in filter(present.__contains__, _tables(schema.DERIVED)):
        if name in _FTS:
            if _fails(copy, f"INSERT INTO {name} ({name}) VALUES ('integrity-check')"):
                yield Finding("index", f"The word index `{name}` is unsound.", REPAIR)
            name += "_content"
        save = f"CREATE TEMP TABLE old_{name} AS SELECT * FROM main.{name}"
        # What another version derived is no damage: the next write derives it again.
        if schema.is_indexed(copy) and not _fails(copy, save):
            saved.append(name)
    totals = set(copy.rows(_TOTALS))
    _unlink_tables(copy, _tables(schema.DERIVED) + _SHADOWS)
    if torn:
        copy.run("VACUUM")
    copy.run("BEGIN")
    derived.rebuild(copy)
    copy.run("COMMIT")
    for name in saved:
        yield from _compare_with_old(copy, name)
    wrong = sorted({str(name) for name, _ in totals ^ set(copy.rows(_TOTALS))})
    yield from finding_for(wrong, "totals", "Running totals differ from the records.", REPAIR)


def _compare_with_old(copy: Transaction, table: str) -> Iterator[Finding]:
    types = dict(copy.rows("SELECT name, type FROM pragma_table_info(?, 'main')", (table,)))
    # The last bit of a logarithm may depend on the machine that took it.
    columns = ", ".join(f"round({name}, 6)" if types[name] == "REAL" else name for name in types)
    old, new = f"SELECT {columns} FROM temp.old_{table}", f"SELECT {columns} FROM main.{table}"
    if _fails(copy, f"{old} LIMIT 0"):
        return  # Its columns were altered, which the check of the schema reports.
    differing = f"(SELECT * FROM ({old} EXCEPT {new}) UNION ALL SELECT * FROM ({new} EXCEPT {old}))"
    code = "index" if table.endswith(("search_content", "forms")) else "state"
    message = f"`{table}` differs from the records that it is derived from."
    capsule = next((name for name in ("id", "capsule", "to_id") if name in types), None)
    if capsule and not table.startswith("turn"):
        numbers = copy.column(f"SELECT DISTINCT {capsule} FROM {differing} ORDER BY 1")
        yield from finding_for(map(capsule_id, numbers), code, message, REPAIR)
    elif copy.row(f"SELECT 1 FROM {differing}"):
        yield Finding(code, message, REPAIR)


def _unlink_tables(tx: Transaction, names: list[str]) -> None:
    """Delete tables from `sqlite_master` without reading or freeing their pages."""
    version = tx.value("PRAGMA schema_version")
    tx.run("PRAGMA writable_schema = ON")
    try:
        tx.run(f"DELETE FROM sqlite_master WHERE name IN {IDS} OR tbl_name IN {IDS}", ids=names)
        tx.run(f"PRAGMA schema_version = {version + 1}")
    finally:
        tx.run("PRAGMA writable_schema = RESET")
