"""Examines a store from the bottom up: pages, schema, canonical records, then derived tables."""

from collections.abc import Callable, Iterator
from functools import partial

from nmemory.records.findings import REPAIR, RESTORE, Finding
from nmemory.store.audit import layout, rebuilt, row_checks
from nmemory.store.migrations import upgrade
from nmemory.store.sqlite_errors import is_damage
from nmemory.store.transaction import Transaction


def examine(copy: Transaction, expect_head: str | None) -> tuple[list[Finding], bool]:
    """The damage, and whether the copy has been left rebuilt and fit to be read."""
    found = _caught(partial(layout.pages, copy))
    torn = bool(found)
    if torn and not _caught(partial(layout.canonical_pages, copy)):
        found = [finding._replace(code="derived_pages", remedy=REPAIR) for finding in found]
    found += _caught(partial(upgrade.upgrade_copy, copy))
    found += _caught(partial(layout.objects, copy))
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
