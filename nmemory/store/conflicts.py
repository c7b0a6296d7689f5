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
from nmemory.store.transaction import IDS, Transaction, ids_param

if TYPE_CHECKING:
    from nmemory.text.claims import Claim
    from nmemory.text.scopes import Scope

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


def newest_with(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Return the newest few capsules that conflict with this one, in the order of their ids."""
    return sorted(islice(_newest_first(tx, capsule, now), _REPORTED))


def with_a_shared_subject(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return those of these capsules that share a subject with another, and so may conflict."""
    sql = f"""SELECT capsule FROM subjects own WHERE capsule IN {IDS} AND EXISTS
        (SELECT 1 FROM subjects WHERE names = own.names AND capsule <> own.capsule)"""
    return set(tx.column(sql, ids_param(numbers)))


def all_with(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Return all the capsules that conflict with this one, in the order of their ids."""
    return sorted(_newest_first(tx, capsule, now))


def _newest_first(tx: Transaction, capsule: Capsule, now: int) -> Iterator[int]:
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    nearest = _nearest(tx, tx.rows(_SHARED, params), params)
    return _conflicting(tx, capsule, tx, nearest)


def _conflicting(
    tx: Transaction, capsule: Capsule, other: Transaction, nearest: set[int]
) -> Iterator[int]:
    """Yield the capsules of `other` in `nearest` that conflict with this one, the newest first."""
    if nearest:
        own = _Rival(tx, capsule.id)
        yield from (
            number for number in sorted(nearest)[::-1] if own.conflicts_with(_Rival(other, number))
        )


def in_other_store(tx: Transaction, capsule: Capsule, other: Transaction, now: int) -> list[int]:
    """Return the newest few capsules of another store that conflict with this one."""
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    subjects = tx.rows("SELECT names, wording FROM subjects WHERE capsule = :id", params)
    numbers = _conflicting(tx, capsule, other, _nearest(other, subjects, params))
    return sorted(islice(numbers, _REPORTED))


def everywhere(tx: Transaction, now: int) -> list[int]:
    """Return every current capsule that conflicts with another, the newest first."""
    return sorted({number for pair in pairs(tx, EVERYTHING, now) for number in pair}, reverse=True)


def pairs(tx: Transaction, fence: Fence, now: int) -> Iterator[tuple[int, int]]:
    """Yield each pair of current capsules inside the fence that conflict."""
    where, params = inside(fence)
    rows = tx.stream(_ALL_SHARED.format(where), {**params, "now": now})
    for _, group in groupby(rows, itemgetter(0, 1)):
        yield from _among(_Rival(tx, number) for *_, number in group)


def _nearest(
    tx: Transaction, subjects: list[tuple[int, int]], params: dict[str, object]
) -> set[int]:
    """Return the current capsules that have these subjects and the most similar wordings."""
    return {
        other
        for names, wording in subjects
        for sql in (_NEAREST.format("<", "DESC"), _NEAREST.format(">", "ASC"))
        for other in tx.column(sql, params | {"names": names, "wording": wording})
    }


def _among(notes: Iterator["_Rival"]) -> Iterator[tuple[int, int]]:
    """Yield the pairs that conflict, comparing each capsule with the few before it."""
    before: deque[_Rival] = deque(maxlen=_NEIGHBOURS)
    for note in notes:
        for other in before:
            if note.conflicts_with(other):
                yield note.number, other.number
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
