"""memory_check: audits a private copy of the whole store, so that no writer has to wait."""

import re
from typing import Annotated

from nmemory.context import Context
from nmemory.lifecycle.gaps import gaps
from nmemory.model.errors import NMemoryError, invalid, quoted
from nmemory.model.findings import Finding
from nmemory.model.replies import FRAMED, Reply, optional
from nmemory.model.requests import request
from nmemory.store import journal, listing
from nmemory.store.audit.damage import examine, unreadable


@request
class CheckRequest:
    expect_head: Annotated[str | None, "A journal head from an earlier check"] = None

    def __post_init__(self) -> None:
        if self.expect_head is not None and not re.fullmatch("[0-9a-fA-F]{64}", self.expect_head):
            raise invalid(
                f"expect_head {quoted(self.expect_head)} is not 64 hexadecimal digits.",
                "Give journal.head exactly as an earlier check showed it.",
            )


def check(context: Context, request: CheckRequest) -> Reply:
    found: list[Finding] = []
    try:
        with context.store.private_copy() as copy:
            found, readable = examine(copy, request.expect_head and request.expect_head.lower())
            if readable:
                rows, head = journal.head(copy)
                # A capsule with no attestation cannot be loaded.
                whole = all(finding.code != "incomplete" for finding in found)
                return _reply(found, gaps(context, copy) if whole else None) | {
                    "capsules": sum(listing.tier_counts(copy).values()),
                    "journal": {"rows": rows, "head": str(head) if head else None},
                }
    except NMemoryError as error:
        if error.code not in ("store_damaged", "foreign_store"):
            raise
        found.append(unreadable(error.message))
    return _reply(found, None)


def _reply(damage: list[Finding], found_gaps: list[Finding] | None) -> Reply:
    skipped = "The damage kept the gaps from being looked for."
    return {
        **FRAMED,
        "ok": not damage,
        "damage": [finding.as_reply() for finding in damage],
        "gaps": [finding.as_reply() for finding in found_gaps or ()],
        **optional(warning=found_gaps is None and skipped),
    }
