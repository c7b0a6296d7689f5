"""Tells a caller which capsules already say nearly what it is capturing."""

from nmemory.gate.items import Admitted
from nmemory.gate.writer import Writer
from nmemory.model.ids import capsule_id
from nmemory.model.records import Capsule
from nmemory.model.replies import Reply, optional, rounded
from nmemory.store import capsules
from nmemory.store.index import similar
from nmemory.text.repeats import only_repeats
from nmemory.text.words import index_words

_MOST_SIBLINGS = 3


def hints(writer: Writer, admitted: Admitted) -> Reply:
    """`dedup_hint`, `siblings` and `notice`, for text that is not in the index yet."""
    tx = writer.tx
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
    repeated = next((capsule for capsule in alike if _repeats(writer, admitted, capsule)), None)
    notice = repeated and (
        f"This adds nothing new to {capsule_id(repeated.id)}, which you captured before. "
        "It was stored; there is no need to capture it again."
    )
    return {"dedup_hint": nearest, **optional(siblings=siblings[:_MOST_SIBLINGS], notice=notice)}


def _repeats(writer: Writer, admitted: Admitted, capsule: Capsule) -> bool:
    return (
        capsule.project == admitted.project
        and not capsule.exclusion(writer.now)
        and not (admitted.valid_from or admitted.valid_to or capsule.valid_to)
        and not admitted.item.supersedes
        and only_repeats(admitted.content, capsule.content)
        and any(each.by == writer.by for each in capsules.attestations(writer.tx, capsule.id))
    )
