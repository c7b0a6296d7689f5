"""Finds current capsules of one project that say nearly the same with another value or a negation.

Only capsules with the same names in `subjects` can conflict. Where there are many, each is compared
with its nearest by wording, so the cost of a recall does not grow with the store.
"""

from collections import deque
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING

from nmemory.records.definitions import Capsule
from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.store import capsules, index, paths, review_candidates
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import Transaction

if TYPE_CHECKING:
    from nmemory.text.claims import Claim

# On each side.
_NEIGHBOURS = 8
_REPORTED = 5

_SHARED = """SELECT names, wording FROM subjects own WHERE capsule = :id
    AND EXISTS (SELECT 1 FROM subjects WHERE names = own.names AND capsule <> :id)"""
_NEAREST = f"""SELECT capsule FROM subjects CROSS JOIN state s ON s.id = capsule
    WHERE names = :names AND (wording, capsule) {{0}} (:wording, :id)
        AND s.project = :project AND {ELIGIBLE}
    ORDER BY wording {{1}}, capsule {{1}} LIMIT {_NEIGHBOURS}"""
_ALL_SHARED = f"""SELECT names, s.project, capsule
    FROM subjects CROSS JOIN state s ON s.id = capsule
    WHERE names IN (SELECT names FROM subjects GROUP BY names HAVING count(*) > 1) AND {ELIGIBLE}
        AND {{}}
    ORDER BY names, s.project, wording, capsule"""


def of(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """The newest few that conflict with this one, in the order of their ids."""
    return sorted(islice(_newest_first(tx, capsule, now), _REPORTED))


def every_one_of(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    return sorted(_newest_first(tx, capsule, now))


def _newest_first(tx: Transaction, capsule: Capsule, now: int) -> Iterator[int]:
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    nearest = _nearest(tx, tx.rows(_SHARED, params), params)
    return _conflicting(tx, capsule, tx, nearest)


def _conflicting(
    tx: Transaction, capsule: Capsule, other: Transaction, nearest: set[int]
) -> Iterator[int]:
    """Those of `nearest`, which are capsules of `other`, the newest first."""
    if nearest:
        own = _Note(tx, capsule.id)
        yield from (it for it in sorted(nearest)[::-1] if own.conflicts_with(_Note(other, it)))


def across(tx: Transaction, capsule: Capsule, other: Transaction, now: int) -> list[int]:
    """As `of`, among the capsules that another store has in the same project."""
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    subjects = tx.rows("SELECT names, wording FROM subjects WHERE capsule = :id", params)
    found = _conflicting(tx, capsule, other, _nearest(other, subjects, params))
    return sorted(islice(found, _REPORTED))


def everywhere(tx: Transaction, now: int) -> list[int]:
    """Each current capsule for which `of` would find any, the newest first."""
    return sorted({number for pair in pairs(tx, EVERYTHING, now) for number in pair}, reverse=True)


def pairs(tx: Transaction, fence: Fence, now: int) -> Iterator[tuple[int, int]]:
    where, params = inside(fence)
    found = tx.stream(_ALL_SHARED.format(where), {**params, "now": now})
    for _, group in groupby(found, itemgetter(0, 1)):
        yield from _among(_Note(tx, number) for *_, number in group)


def _nearest(
    tx: Transaction, subjects: list[tuple[int, int]], params: dict[str, object]
) -> set[int]:
    return {
        other
        for names, wording in subjects
        for sql in (_NEAREST.format("<", "DESC"), _NEAREST.format(">", "ASC"))
        for other in tx.column(sql, params | {"names": names, "wording": wording})
    }


def _among(notes: Iterator["_Note"]) -> Iterator[tuple[int, int]]:
    before: deque[_Note] = deque(maxlen=_NEIGHBOURS)
    for note in notes:
        for other in before:
            if note.conflicts_with(other):
                yield note.number, other.number
        before.append(note)


class _Note:
    """A capsule to compare, read only as far as need be. Most recalls never load `claims`."""

    def __init__(self, tx: Transaction, number: int) -> None:
        self._tx = tx
        self.number = number
        self._words = set(index.words_of(tx, [number]).get(number, ()))

    def conflicts_with(self, other: "_Note") -> bool:
        from nmemory.text import claims

        if not claims.could_conflict(self._words, other._words):
            return False
        if not (self._claim and other._claim and claims.in_conflict(self._claim, other._claim)):
            return False
        if self._tx is other._tx and review_candidates.both_hold(
            self._tx, self.number, other.number
        ):
            return False
        ours, theirs = self._globs(), other._globs()
        if not (ours and theirs):
            return True
        from nmemory.text.scopes import Scope

        return not Scope(ours).is_disjoint(Scope(theirs))

    def _globs(self) -> list[str] | None:
        return paths.applies_to(self._tx, [self.number]).get(self.number)

    @cached_property
    def _claim(self) -> "Claim | None":
        from nmemory.text import claims

        capsule = capsules.get(self._tx, self.number)
        return claims.claim(capsule.content) if capsule and not capsule.corrupt else None
