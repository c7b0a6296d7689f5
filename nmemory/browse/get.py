"""memory_get: one capsule whole, in whatever state, or the marker that it left."""

from collections.abc import Iterable
from typing import Annotated

from nmemory.browse.history import history
from nmemory.context import Context
from nmemory.gate.forgetting import marker
from nmemory.model.errors import NMemoryError
from nmemory.model.fences import EVERYTHING
from nmemory.model.ids import capsule_id, session_id
from nmemory.model.pages import page
from nmemory.model.records import EPISTEMICS, Capsule, Label, LabelName
from nmemory.model.replies import FRAMED, Reply, freshness, optional, provenance, relations
from nmemory.model.requests import request
from nmemory.model.turns import Placed, parse_span
from nmemory.store import capsules, edges, journal, labels, other_stores, references, turns
from nmemory.store.transaction import Transaction
from nmemory.text.taint import scan
from nmemory.workspace.cited_turns import anchor_now, cited, turn_row


@request
class GetRequest:
    id: Annotated[str, "As in cap-7"]


def get(context: Context, request: GetRequest) -> Reply:
    now = context.clock()
    if request.id.startswith("@"):
        return _from_another_store(context, request.id, now)
    with context.store.read() as tx:
        span = parse_span(request.id)
        if span and span.last and span.last <= turns.count(tx, span.session):
            said = _turns(turns.within(tx, span), span.last - span.first + 1)
            return {**FRAMED, "id": request.id, **said}
        number = references.any_capsule(tx, request.id)
        capsule = capsules.get(tx, number)
        if capsule is None:
            return marker(tx, number)
        return (
            _whole(tx, capsule, now)
            | _cited(tx, capsule)
            | optional(history=history(tx, number, now))
        )


def _from_another_store(context: Context, given: str, now: int) -> Reply:
    """With no history or turns: those could show text that this store has forgotten."""
    path = other_stores.owner(context.also, given)
    prefix = other_stores.prefix(path)
    with other_stores.reading(path) as tx:
        number = references.any_capsule(tx, given.partition("/")[2])
        capsule = capsules.get(tx, number)
        reply = _whole(tx, capsule, now, prefix) if capsule else marker(tx, number, prefix)
    verdicts = other_stores.overruled(context.store, [capsule.key] if capsule else [], EVERYTHING)
    for own, reason in verdicts.values():
        if reason == "tombstoned":
            raise NMemoryError(
                "tombstoned_capsule",
                f"This store forgot that text, as {capsule_id(own)}.",
                "memory_get on that id shows when and why.",
            )
        reply["excluded_here"] = {"as": capsule_id(own), "reason": reason}
    return {**reply, "store": path}


def _cited(tx: Transaction, capsule: Capsule) -> Reply:
    said = cited(tx, capsule.attestation)
    if not said:
        return {}
    return optional(anchor_now=anchor_now(capsule.attestation, said)) | _turns(said, len(said))


def _turns(said: Iterable[Placed], count: int) -> Reply:
    """As many as fit a page. memory_transcript has the rest."""
    rows = page((placed.number, turn_row(placed)) for placed in said)[0]
    return {"turns": rows, **optional(turns_left_out=count - len(rows))}


def _whole(tx: Transaction, capsule: Capsule, now: int, prefix: str = "") -> Reply:
    standing = labels.of(tx, capsule.id)
    corrections = edges.sources(tx, "corrects", capsule.id)
    classified = _latest(standing, ("kind", "scope"))
    assessed = _latest(standing, EPISTEMICS)
    epistemics = {name: standing[name].value for name in EPISTEMICS if name in standing}
    classification = {"kind": capsule.kind, "scope": capsule.scope or "project", "at": classified}
    return {
        **FRAMED,
        "id": prefix + capsule_id(capsule.id),
        "seq": capsule.id,
        "capsule": {
            "content": capsule.content,
            "provenance": provenance(capsule, prefix),
            "confidence": capsule.confidence,
            "freshness": freshness(capsule),
            "scope": {"project_id": capsule.project},
            "authority_class": capsule.authority,
            "instruction_taint": capsule.taint,
        },
        "created_at": capsule.created_at,
        **optional(session_id=capsule.session and prefix + session_id(capsule.session)),
        "relations": relations(edges.touching(tx, capsule.id), prefix),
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
            corrected_by=[prefix + capsule_id(number) for number in corrections],
            taint_findings=scan(capsule.content),
            last_mutation=journal.last_mutation(tx, capsule_id(capsule.id)),
        ),
    }


def _latest(standing: dict[LabelName, Label], names: tuple[LabelName, ...]) -> str | None:
    """When any of these labels was last set."""
    present = [standing[name] for name in names if name in standing]
    return max(present, key=lambda label: label.stamp).at if present else None
