"""Finds the current capsules that contradict one, by way of its telling words."""

from collections.abc import Iterable
from itertools import islice

from nmemory.model.eligibility import ELIGIBLE
from nmemory.model.records import Capsule
from nmemory.store import capsules, index, listing
from nmemory.store.transaction import Transaction
from nmemory.text import claims
from nmemory.text.english import stems_of

_WORDS_COUNTED = 6
_UNLIKELY = 0.5
_COMPARED = 16
_REPORTED = 5

_SHARING = f"""SELECT s.id, search.words FROM search CROSS JOIN state s ON s.id = search.rowid
    WHERE search MATCH :query AND s.id <> :id AND s.project = :project AND {ELIGIBLE}
        AND length(search.words) <= :longest
    ORDER BY search.rowid DESC LIMIT {_COMPARED}"""


def of(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Those of the same project that say nearly the same with another value or a negation."""
    similar = _similar(tx, capsule, now) if len(capsule.content) <= claims.LONGEST else []
    claimed = claims.claim(capsule.content) if similar else None
    if claimed is None:
        return []
    conflicting = [
        other.id
        for other in capsules.load(tx, similar)
        if not other.corrupt
        and (theirs := claims.claim(other.content))
        and claims.in_conflict(claimed, theirs)
    ]
    return sorted(conflicting[:_REPORTED])


def _similar(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    words = index.words_of(tx, [capsule.id]).get(capsule.id, [])
    query = _probe(tx, claims.telling_words(capsule.content, words))
    if not query:
        return []
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    rows = tx.rows(_SHARING, params | {"query": query, "longest": 2 * len(" ".join(words)) + 20})
    own = set(words)
    return [number for number, theirs in rows if claims.could_conflict(own, set(theirs.split()))]


def _probe(tx: Transaction, telling: Iterable[str]) -> str:
    """An FTS5 query that any conflicting capsule matches; empty if there can be none."""
    size = listing.highest_number(tx)
    families: list[tuple[int, str]] = []
    # Each word costs a look-up and a seek, so more are taken only while chance could match.
    for word in islice(telling, _WORDS_COUNTED):
        forms = index.forms(tx, stems_of(word))
        if (holders := sum(forms.values())) <= 1:
            return ""
        families = sorted([*families, (holders, " OR ".join(f'"{form}"' for form in forms))])
        by_chance = float(size)
        for count, (holders, _) in enumerate(families, 1):
            by_chance *= holders / size
            if by_chance < _UNLIKELY:
                return _all(families[:count])
    return _all(families)


def _all(families: list[tuple[int, str]]) -> str:
    return " AND ".join(f"({family})" for _, family in families)
