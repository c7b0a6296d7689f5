"""Finds current capsules of one project that say nearly the same with another value or a negation.

Only capsules with the same names in `subjects` can conflict. Where there are many, each is compared
with its nearest by wording, so the cost of a recall does not grow with the store.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import groupby, islice
from operator import itemgetter
from typing import TYPE_CHECKING

from nmemory.records.definitions import Capsule
from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.store import capsules, index, paths, review_candidates
from nmemory.store.fence_sql import inside
from nmemory.store.transaction import IDS, Transaction

if TYPE_CHECKING:
    from nmemory.text.claims import Claim
    from nmemory.text.scopes import Scope

# On each side.
_NEIGHBOURS = 8
_REPORTED = 5

_NEAREST = f"""SELECT capsule FROM subjects CROSS JOIN state s ON s.id = capsule
    WHERE names = :names AND (wording, capsule) {{0}} (:wording, :id)
        AND s.project = :project AND {ELIGIBLE}
    ORDER BY wording {{1}}, capsule {{1}} LIMIT {_NEIGHBOURS}"""
_ALL_SHARED = f"""SELECT names, s.project, capsule
    FROM subjects CROSS JOIN state s ON s.id = capsule
    WHERE names IN (SELECT names FROM subjects GROUP BY names HAVING count(*) > 1) AND {ELIGIBLE}
        AND {{}}
    ORDER BY names, s.project, wording, capsule"""


def newest_with(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Return the newest few capsules that conflict with this one, in the order of their ids."""
    return sorted(islice(_newest_first(tx, capsule, tx, now), _REPORTED))


def with_a_shared_subject(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return those of these capsules that share a subject with another, and so may conflict."""
    sql = f"""SELECT capsule FROM subjects own WHERE capsule IN {IDS} AND EXISTS
        (SELECT 1 FROM subjects WHERE names = own.names AND capsule <> own.capsule)"""
    return set(tx.column(sql, ids=numbers))


def all_with(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Return all the capsules that conflict with this one, in the order of their ids."""
    return sorted(_newest_first(tx, capsule, tx, now))


def _newest_first(tx: Transaction, capsule: Capsule, other: Transaction, now: int) -> Iterator[int]:
    """Yield the conflicting capsules of `other`, among those with the most similar wordings."""
    subjects = tx.rows("SELECT names, wording FROM subjects WHERE capsule = ?", (capsule.id,))
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    nearest = {
        number
        for names, wording in subjects
        for sql in (_NEAREST.format("<", "DESC"), _NEAREST.format(">", "ASC"))
        for number in other.column(sql, **params, names=names, wording=wording)
    }
    if nearest:
        own = _Rival(tx, capsule.id)
        for number in sorted(nearest, reverse=True):
            if own.conflicts_with(_Rival(other, number)):
                yield number


def in_other_store(tx: Transaction, capsule: Capsule, other: Transaction, now: int) -> list[int]:
    """Return the newest few capsules of another store that conflict with this one."""
    return sorted(islice(_newest_first(tx, capsule, other, now), _REPORTED))


def everywhere(tx: Transaction, now: int) -> list[int]:
    """Return every current capsule that conflicts with another, the newest first."""
    return sorted({number for pair in pairs(tx, EVERYTHING, now) for number in pair}, reverse=True)


def pairs(tx: Transaction, fence: Fence, now: int) -> Iterator[tuple[int, int]]:
    """Yield each pair of current capsules inside the fence that conflict."""
    rows = tx.stream(_ALL_SHARED.format(inside(fence)), fence=fence, now=now)
    for _, group in groupby(rows, itemgetter(0, 1)):
        before: deque[_Rival] = deque(maxlen=_NEIGHBOURS)
        for *_, number in group:
            note = _Rival(tx, number)
            yield from ((number, other.number) for other in before if note.conflicts_with(other))
            before.append(note)


class _Rival:
    """A capsule to compare with others, read only as far as the comparison needs."""

    def __init__(self, tx: Transaction, number: int) -> None:
        self._tx = tx
        self.number = number
        self._words = set(index.words_of(tx, [number]).get(number, ()))

    def conflicts_with(self, other: "_Rival") -> bool:
        from nmemory.text import claims

        if not claims.could_conflict(self._words, other._words):
            return False
        if not (self._claim and other._claim and claims.in_conflict(self._claim, other._claim)):
            return False
        if self._tx is other._tx and review_candidates.both_hold(
            self._tx, self.number, other.number
        ):
            return False
        ours, theirs = self._scope(), other._scope()
        return ours is None or theirs is None or not ours.is_disjoint(theirs)

    def _scope(self) -> "Scope | None":
        return paths.scopes(self._tx, [self.number]).get(self.number)

    @cached_property
    def _claim(self) -> "Claim | None":
        from nmemory.text import claims

        capsule = capsules.get(self._tx, self.number)
        return claims.claim(capsule.content) if capsule and not capsule.corrupt else None
