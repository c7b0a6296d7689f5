"""Finds current notes that conflict: two versions of one note, or two that contradict.

A note is compared with those of its project and the global ones, and a global one with all that the
reader sees. Two contradict if they say nearly the same with another value or a negation. Each is
compared only with its nearest by wording in `subjects`, so the cost does not grow with the store.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from nmemory.records.definitions import Capsule
from nmemory.records.eligibility import ELIGIBLE
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.store import capsules, index, paths, review_candidates
from nmemory.store.edges import IN_FORCE
from nmemory.store.fence_sql import admits, inside
from nmemory.store.transaction import IDS, Transaction

# On each side.
_NEIGHBOURS = 8

_IN_REACH = f"({admits('s.project')} OR s.scope = 'global') AND {ELIGIBLE}"
_NEAREST = f"""SELECT capsule FROM subjects CROSS JOIN state s ON s.id = capsule
    WHERE names = :names AND (wording, capsule) {{0}} (:wording, :id)
        AND {_IN_REACH}
    ORDER BY wording {{1}}, capsule {{1}} LIMIT {_NEIGHBOURS}"""
# Other corrections of what it corrects or proposed to, and a global note under its topic. Only a
# file may say that two notes replace one.
_OTHER_VERSIONS = f"""WITH RECURSIVE earlier (id) AS (
        SELECT :id UNION SELECT to_id FROM earlier JOIN edges e ON from_id = id
        WHERE kind = 'supersedes' AND ({IN_FORCE} OR origin = 'proposal')
    ), later (id) AS (
        SELECT id FROM earlier UNION SELECT from_id FROM later JOIN edges e ON to_id = id
        WHERE kind = 'supersedes' AND {IN_FORCE}
    ), versions (id) AS (
        SELECT id FROM later UNION SELECT other.capsule
        FROM topics own JOIN topics other USING (topic) WHERE own.capsule = :id AND other.standing
    )
    SELECT s.id FROM versions CROSS JOIN state s USING (id) WHERE s.id <> :id AND {_IN_REACH}
        AND EXISTS (SELECT 1 FROM capsules
            WHERE id IN (:id, s.id) AND authority <> 'externally-imported')"""

_IS_VERSION = """(EXISTS (SELECT 1 FROM topics WHERE capsule = s.id)
    OR EXISTS (SELECT 1 FROM edges WHERE from_id = s.id AND kind = 'supersedes'))"""
_ON_SHARED_SUBJECTS = """SELECT capsule FROM subjects
    WHERE names IN (SELECT names FROM subjects GROUP BY names HAVING count(*) > 1)"""


def suspects(tx: Transaction, numbers: Iterable[int]) -> set[int]:
    """Return which of these notes might conflict with another, by a cheap test of the indexes."""
    sql = f"""SELECT id FROM state s WHERE id IN {IDS} AND ({_IS_VERSION} OR EXISTS (
        SELECT 1 FROM subjects own JOIN subjects other USING (names)
        WHERE own.capsule = s.id AND other.capsule <> s.id))"""
    return set(tx.column(sql, ids=numbers))


def newest_with(
    tx: Transaction, note: Capsule, now: int, other: Transaction | None = None, most: int | None = 5
) -> list[int]:
    """Return the newest current notes that contradict `note`, or share its topic or predecessor."""
    other = other or tx
    subjects = tx.rows("SELECT names, wording FROM subjects WHERE capsule = ?", (note.id,))
    fence = tx.reach if note.scope == "global" else Fence(note.project)
    params = {"id": note.id, "fence": fence, "now": now}
    nearest = {
        number
        for names, wording in subjects
        for sql in (_NEAREST.format("<", "DESC"), _NEAREST.format(">", "ASC"))
        for number in other.column(sql, **params, names=names, wording=wording)
    }
    # A waiting proposal is meant to differ from the note that it would replace.
    has_versions = other is tx and not note.proposed
    versions = _other_versions(tx, note.id, fence, now) if has_versions else []
    contradicting = islice(_contradicting(tx, note, other, nearest), most) if nearest else ()
    return sorted(sorted({*versions, *contradicting}, reverse=True)[:most])


def _other_versions(tx: Transaction, number: int, fence: Fence, now: int) -> list[int]:
    """Return the other current notes that have a note's topic or replace the same earlier note."""
    # Those that the user has confirmed to be true alongside it are left out.
    versions = tx.column(_OTHER_VERSIONS, id=number, fence=fence, now=now)
    return [other for other in versions if not review_candidates.both_hold(tx, number, other)]


def everywhere(tx: Transaction, now: int) -> list[int]:
    """Return every current note that conflicts with another, the newest first."""
    return sorted({number for pair in pairs(tx, EVERYTHING, now) for number in pair}, reverse=True)


def pairs(tx: Transaction, fence: Fence, now: int) -> Iterator[tuple[int, int]]:
    """Yield each pair of conflicting current notes in the given projects, once or twice."""
    source = f"FROM state s WHERE {inside(fence)} AND {ELIGIBLE}"
    current = set(tx.column(f"SELECT id {source}", fence=fence, now=now))
    sharing = current.intersection(tx.column(_ON_SHARED_SUBJECTS))
    for note in filter(None, (capsules.get(tx, number) for number in sharing)):
        rivals = newest_with(tx, note, now, most=None)
        yield from ((note.id, rival) for rival in rivals if rival in current)
    # The others can conflict only as versions, so their texts are not read.
    sql = f"SELECT id, project, scope {source} AND {_IS_VERSION} AND id NOT IN {IDS}"
    for number, project, scope in tx.rows(sql, fence=fence, now=now, ids=sharing):
        rivals = _other_versions(tx, number, tx.reach if scope == "global" else Fence(project), now)
        yield from ((number, rival) for rival in rivals if rival in current)


def _contradicting(
    tx: Transaction, note: Capsule, other: Transaction, numbers: set[int]
) -> Iterator[int]:
    """Yield which of these notes of the store `other` contradict `note`, the newest first."""
    from nmemory.text import claims

    own_words = set(index.words_of(tx, [note.id]).get(note.id, ()))
    words = index.words_of(other, numbers)
    alike = [number for number in words if claims.could_conflict(own_words, set(words[number]))]
    if not (alike and _may_claim(note) and (own := claims.claim(note.content))):
        return
    for rival in filter(_may_claim, capsules.load(other, sorted(alike, reverse=True))):
        if not ((claim := claims.claim(rival.content)) and claims.in_conflict(own, claim)):
            continue
        if other is tx and review_candidates.both_hold(tx, note.id, rival.id):
            continue
        ours, theirs = paths.scopes(tx, [note.id]), paths.scopes(other, [rival.id])
        if not (ours and theirs and ours[note.id].is_disjoint(theirs[rival.id])):
            yield rival.id


def _may_claim(note: Capsule) -> bool:
    """Return whether a note can contradict others: it is not corrupt or a session handoff."""
    return not note.corrupt and note.attestation.origin != "handoff"
