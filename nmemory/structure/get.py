"""memory_get: one capsule whole, in whatever state, or the marker that it left."""

from typing import Annotated

from nmemory.gate import references
from nmemory.gate.context import Context
from nmemory.gate.forgetting import marker
from nmemory.model.ids import capsule_id, session_id
from nmemory.model.records import EPISTEMICS, Capsule, Label, LabelName
from nmemory.model.replies import FRAMED, Reply, freshness, optional, provenance, relations
from nmemory.model.requests import request
from nmemory.store import capsules, edges, journal, labels
from nmemory.store.transaction import Transaction
from nmemory.text.taint import scan


@request
class GetRequest:
    id: Annotated[str, "As in cap-7"]


def get(context: Context, request: GetRequest) -> Reply:
    with context.store.read() as tx:
        number = references.any_capsule(tx, request.id)
        capsule = capsules.get(tx, number)
        return _whole(tx, capsule, context.clock()) if capsule else marker(tx, number)


def _whole(tx: Transaction, capsule: Capsule, now: int) -> Reply:
    standing = labels.of(tx, capsule.id)
    classified = _latest(standing, ("kind", "scope"))
    assessed = _latest(standing, EPISTEMICS)
    epistemics = {name: standing[name].value for name in EPISTEMICS if name in standing}
    classification = {"kind": capsule.kind, "scope": capsule.scope or "project", "at": classified}
    return {
        **FRAMED,
        "id": capsule_id(capsule.id),
        "seq": capsule.id,
        "capsule": {
            "content": capsule.content,
            "provenance": provenance(capsule),
            "confidence": capsule.confidence,
            "freshness": freshness(capsule),
            "scope": {"project_id": capsule.project},
            "authority_class": capsule.authority,
            "instruction_taint": capsule.taint,
        },
        "created_at": capsule.created_at,
        **optional(session_id=capsule.session and session_id(capsule.session)),
        "relations": relations(edges.touching(tx, capsule.id)),
        **optional(
            classification=classified and classification,
            epistemics=assessed and {**epistemics, "at": assessed},
            tags=labels.tags(standing),
            local_only=capsule.local_only,
        ),
        "tier": capsule.tier,
        **optional(
            expired=capsule.expired(now),
            not_yet_valid=capsule.valid_from > now,
            superseded=capsule.superseded,
            falsified=capsule.falsified,
            corrupt=capsule.corrupt,
            corrected_by=list(map(capsule_id, edges.sources(tx, "corrects", capsule.id))),
            taint_findings=scan(capsule.content),
            last_mutation=journal.last_mutation(tx, capsule_id(capsule.id)),
        ),
    }


def _latest(standing: dict[LabelName, Label], names: tuple[LabelName, ...]) -> str | None:
    """When any of these labels was last set."""
    present = [standing[name] for name in names if name in standing]
    return max(present, key=lambda label: label.stamp).at if present else None
