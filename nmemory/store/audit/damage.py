"""Looks for damage in a store, in this order: pages, schema, records, then derived tables."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from nmemory.records.findings import REPAIR, RESTORE, Finding, finding_for
from nmemory.store import schema
from nmemory.store.audit import rebuilt, row_checks
from nmemory.store.migrations import upgrade
from nmemory.store.sqlite_errors import is_damage
from nmemory.store.transaction import Transaction
from nmemory.system import debug


def examine(copy: Transaction, expect_head: str | None) -> tuple[list[Finding], bool]:
    """Return the damage found in a copy of a store, and whether the copy can now be read.

    The copy is upgraded, and its derived tables are rebuilt.
    """
    findings = _run_check(partial(_check_pages, copy))
    torn = bool(findings)
    if torn and not _run_check(partial(_check_canonical_pages, copy)):
        findings = [finding._replace(code="derived_pages", remedy=REPAIR) for finding in findings]
    findings += _run_check(partial(upgrade.upgrade_copy, copy))
    findings += _run_check(partial(_check_schema, copy))
    for step in (row_checks.check_values, row_checks.check_hashes, row_checks.check_references):
        findings += _run_check(partial(step, copy))
    findings += _run_check(partial(row_checks.check_journal, copy, expect_head))
    if not _is_past_repair(findings):
        findings += _run_check(partial(rebuilt.differences, copy, torn=torn))
    if _is_past_repair(findings):
        return [finding._replace(remedy=RESTORE) for finding in dict.fromkeys(findings)], False
    return findings, True


def unreadable_finding(error: object) -> Finding:
    """Return the finding for a store's file that SQLite cannot read."""
    return Finding("sqlite", f"The file cannot be read: {error}", RESTORE)


def _check_pages(tx: Transaction, only: str = "3") -> Iterator[Finding]:
    """Run SQLite's integrity check. `only` is a table, or else how many problems to list."""
    problems = tx.column(f"PRAGMA main.integrity_check({only})")
    if problems != ["ok"]:
        listed = "; ".join(map(str, problems)).replace("*** in database main ***\n", "")
        yield Finding("sqlite", f"SQLite reports: {listed}", RESTORE)


def _check_canonical_pages(tx: Transaction) -> Iterator[Finding]:
    for table in row_checks.canonical_tables():
        yield from _check_pages(tx, table)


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


def _run_check(check: Callable[[], Iterator[Finding] | None]) -> list[Finding]:
    """Return a check's findings, and one more if damage to the file stopped it."""
    findings: list[Finding] = []
    try:
        findings.extend(check() or ())
    except Exception as error:
        if not is_damage(error):
            raise
        debug.log_exception(error)
        findings.append(unreadable_finding(error))
    return findings
