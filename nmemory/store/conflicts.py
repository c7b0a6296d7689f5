"""Finds the current capsules that contradict one, by way of its rarest words."""

from nmemory.model.records import Capsule
from nmemory.store import capsules, index
from nmemory.store.fences import eligible
from nmemory.store.transaction import Transaction
from nmemory.text.claims import Claim, claim, in_conflict
from nmemory.text.english import stems_of

_PROBED_WORDS = 4
_COMPARED = 12
_REPORTED = 5


def of(tx: Transaction, capsule: Capsule, now: int) -> list[int]:
    """Those of the same project that say nearly the same with another value or a negation."""
    claimed = claim(capsule.content)
    query = claimed and _probe(tx, claimed)
    if not claimed or not query:
        return []
    # A conflicting note is about as long, which spares reading most that share the words.
    similar = tx.column(
        f"""SELECT s.id FROM search CROSS JOIN state s ON s.id = search.rowid
        WHERE search MATCH :query AND s.id <> :id AND s.project = :project AND {eligible()}
            AND length(search.words) <= :longest
        ORDER BY search.rowid DESC LIMIT {_COMPARED}""",
        {
            "query": query,
            "id": capsule.id,
            "project": capsule.project,
            "now": now,
            "longest": 3 * len(capsule.content.encode()) // 2 + 40,
        },
    )
    conflicting = [
        other.id
        for other in (capsules.load(tx, similar) if similar else ())
        if not other.corrupt and (theirs := claim(other.content)) and in_conflict(claimed, theirs)
    ]
    return sorted(conflicting[:_REPORTED])


def _probe(tx: Transaction, claimed: Claim) -> str | None:
    """An FTS5 query that any conflicting capsule matches, or None if there can be none."""
    families = []
    for word in claimed.telling_words():
        forms = {f: n for stem in stems_of(word) for f, n in index.forms(tx, stem).items()}
        if sum(forms.values()) == 1:
            return None
        if forms:
            families.append((sum(forms.values()), " OR ".join(index.all_of([f]) for f in forms)))
    return " AND ".join(f"({query})" for _, query in sorted(families)[:_PROBED_WORDS])
