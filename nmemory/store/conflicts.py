"""Finds the current capsules that contradict one, by way of its telling words."""

from nmemory.model.records import Capsule
from nmemory.store import capsules, index
from nmemory.store.fences import eligible
from nmemory.store.transaction import Transaction
from nmemory.text import claims
from nmemory.text.english import stems_of

_PROBED_WORDS = 5
_COMPARED = 16
_REPORTED = 5

_SHARING = f"""SELECT s.id, search.words FROM search CROSS JOIN state s ON s.id = search.rowid
    WHERE search MATCH :query AND s.id <> :id AND s.project = :project AND {eligible()}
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
    families = []
    for word in claims.telling_words(words, _PROBED_WORDS):
        forms = {f: n for stem in stems_of(word) for f, n in index.forms(tx, stem).items()}
        if sum(forms.values()) <= 1:
            return []
        families.append(f"({' OR '.join(index.all_of([form]) for form in forms)})")
    if not families:
        return []
    params = {"id": capsule.id, "project": capsule.project, "now": now}
    params |= {"query": " AND ".join(families), "longest": 2 * len(" ".join(words)) + 20}
    own = set(words)
    rows = tx.rows(_SHARING, params)
    return [number for number, theirs in rows if claims.could_conflict(own, set(theirs.split()))]
