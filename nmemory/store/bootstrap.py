"""The current capsules of a kind inside a fence, as a session's start lists them."""

from collections.abc import Iterable

from nmemory.model.eligibility import ELIGIBLE
from nmemory.model.fences import Fence
from nmemory.model.records import PINNED_WEIGHT, Kind
from nmemory.store import fences, index
from nmemory.store.fences import Order, inside
from nmemory.store.transaction import IDS, Transaction, listed

_CURRENT_OF_KIND = f"s.kind = :kind AND {ELIGIBLE}"
_HEAVIEST = Order("weight DESC, id", ("state_by_kind", "state_project_kinds", "state_global_kinds"))


class Briefing:
    def __init__(self, tx: Transaction, fence: Fence, now: int, kinds: tuple[Kind, ...]) -> None:
        self._tx, self._fence, self._now = tx, fence, now
        self._inside, params = inside(fence)
        self._params = {**params, **listed(kinds), "now": now}

    def total(self, kind: Kind) -> int:
        sql = f"""SELECT count(*) FROM state s INDEXED BY state_timed
            WHERE timed AND {_CURRENT_OF_KIND} AND {self._inside}"""
        timed = int(self._tx.value(sql, {**self._params, "kind": kind}))
        untimed = "kind = :kind AND standing = 'current'"
        return timed + fences.total(self._tx, self._fence, untimed, kind=kind)

    def heaviest(self, kind: Kind, most: int | None) -> list[int]:
        """The pinned, then by decayed weight, then oldest first."""
        return fences.first(
            self._tx, self._fence, _CURRENT_OF_KIND, _HEAVIEST, most, kind=kind, now=self._now
        )

    def pinned(self, kind: Kind) -> set[int]:
        sql = f"SELECT id FROM state WHERE kind = ? AND barred IS NULL AND weight > {PINNED_WEIGHT}"
        return set(self._tx.column(sql, (kind,)))

    def holding(self, words: Iterable[str]) -> list[tuple[float, int, Kind]]:
        """Those that have all these words, each as its negated weight, its number and its kind."""
        return self._tx.rows(
            f"""SELECT -weight, id, kind FROM search CROSS JOIN state s ON id = search.rowid
            WHERE search MATCH :words AND kind IN {IDS} AND {ELIGIBLE} AND {self._inside}""",
            {**self._params, "words": index.all_of(words)},
        )
