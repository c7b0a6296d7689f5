"""Tells a caller which capsules already say nearly what it is capturing."""

from nmemory.gate.items import Admitted
from nmemory.model.ids import capsule_id
from nmemory.model.replies import Reply, optional, rounded
from nmemory.store import capsules
from nmemory.store.similar import similar
from nmemory.store.transaction import Transaction
from nmemory.text.words import index_words

_MOST_SIBLINGS = 3


def hints(tx: Transaction, admitted: Admitted) -> Reply:
    """`dedup_hint` and `siblings`, for text that is not in the index yet."""
    scores = dict(similar(tx, set(index_words(admitted.content))))
    alike = [
        capsule
        for capsule in (capsules.load(tx, scores) if scores else ())
        if not capsule.superseded and capsule_id(capsule.id) != admitted.item.supersedes
    ]
    if not alike:
        return {}
    siblings = [
        {"id": capsule_id(capsule.id), "score": rounded(scores[capsule.id])}
        for capsule in alike
        if capsule.project == admitted.project and not capsule.barred
    ]
    nearest = {"similar_id": capsule_id(alike[0].id), "score": rounded(scores[alike[0].id])}
    return {"dedup_hint": nearest, **optional(siblings=siblings[:_MOST_SIBLINGS])}
