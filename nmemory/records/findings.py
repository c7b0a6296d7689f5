"""Defines a finding of `nmemory check`: a fault in the store, and its remedy."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from nmemory.records.replies import Reply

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
        return {
            "code": self.code,
            "message": self.summary,
            "ids": list(self.ids),
            "total": self.total,
            "remedy": self.remedy,
        }


def finding_for(ids: Iterable[str], code: str, message: str, remedy: str) -> Iterator[Finding]:
    """Yield one finding for all these records, if there are any. It lists only the first few."""
    remaining = iter(ids)
    if first := tuple(islice(remaining, _MOST_IDS)):
        yield Finding(code, message, remedy, first, len(first) + sum(1 for _ in remaining))
