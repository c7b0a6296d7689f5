"""memory_check: audits a private copy of the whole store, so that no writer has to wait."""

import re
from typing import Annotated, NamedTuple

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


class Audit(NamedTuple):
    damage: list[Finding]
    # None where the damage kept them from being looked for, or counted.
    gaps: list[Finding] | None = None
    capsules: int | None = None
    journal_rows: int = 0
    journal_head: str | None = None
    # The codes of the damage that `nmemory check --repair` mended, if it tried.
    repaired: list[str] | None = None

    @property
    def warning(self) -> str | None:
        return "The damage kept the gaps from being looked for." if self.gaps is None else None

    def reply(self) -> Reply:
        chain = {"rows": self.journal_rows, "head": self.journal_head}
        return {
            **FRAMED,
            "ok": not self.damage,
            "damage": [finding.as_reply() for finding in self.damage],
            "gaps": [finding.as_reply() for finding in self.gaps or ()],
            **optional(warning=self.warning),
            **({} if self.capsules is None else {"capsules": self.capsules, "journal": chain}),
            **({} if self.repaired is None else {"repaired": self.repaired}),
        }


def check(context: Context, request: CheckRequest) -> Audit:
    damage: list[Finding] = []
    try:
        with context.store.private_copy() as copy:
            damage, readable = examine(copy, request.expect_head and request.expect_head.lower())
            if readable:
                rows, head = journal.head(copy)
                # A capsule with no attestation cannot be loaded.
                whole = all(finding.code != "incomplete" for finding in damage)
                found = gaps(context, copy) if whole else None
                count = sum(listing.tier_counts(copy).values())
                return Audit(damage, found, count, rows, str(head) if head else None)
    except NMemoryError as error:
        if error.code not in ("store_damaged", "foreign_store"):
            raise
        damage.append(unreadable(error.message))
    return Audit(damage)
