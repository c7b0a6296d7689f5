"""Examines a store from the bottom up: pages, schema, canonical records, then derived tables."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from nmemory.records.findings import REPAIR, RESTORE, Finding, finding_for
from nmemory.store import schema
from nmemory.store.audit import rebuilt, row_checks
from nmemory.store.migrations import upgrade
from nmemory.store.sqlite_errors import is_damage
from nmemory.store.transaction import Transaction


def examine(copy: Transaction, expect_head: str | None) -> tuple[list[Finding], bool]:
    """The damage, and whether the copy has been left rebuilt and fit to be read."""
    found = _caught(partial(_check_pages, copy))
    torn = bool(found)
    if torn and not _caught(partial(_check_canonical_pages, copy)):
        found = [finding._replace(code="derived_pages", remedy=REPAIR) for finding in found]
    found += _caught(partial(upgrade.upgrade_copy, copy))
    found += _caught(partial(_check_schema, copy))
    for step in (row_checks.values, row_checks.hashes, row_checks.references):
        found += _caught(partial(step, copy))
    found += _caught(partial(row_checks.chain, copy, expect_head))
    if not _is_past_repair(found):
        found += _caught(partial(rebuilt.differences, copy, torn=torn))
    if _is_past_repair(found):
        return [finding._replace(remedy=RESTORE) for finding in dict.fromkeys(found)], False
    return found, True


def unreadable(error: object) -> Finding:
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


def _is_past_repair(found: list[Finding]) -> bool:
    """Nothing can be derived from rows that cannot be read, and a repair must not write there."""
    return any(finding.code in ("sqlite", "schema", "bad_record") for finding in found)


def _caught(step: Callable[[], Iterator[Finding] | None]) -> list[Finding]:
    """What a step finds, and as a finding whatever stopped it."""
    found: list[Finding] = []
    try:
        found.extend(step() or ())
    except Exception as error:
        if not is_damage(error):
            raise
        found.append(unreadable(error))
    return found
