"""memory_relate: declares an edge, or takes one back."""

from typing import Annotated

from nmemory.context import Context
from nmemory.gate.writer import writing
from nmemory.model.errors import invalid
from nmemory.model.ids import parse_id
from nmemory.model.records import EdgeKind, Outcome
from nmemory.model.replies import Reply
from nmemory.model.requests import request
from nmemory.store import references, rows
from nmemory.store.transaction import Transaction


@request
class RelateRequest:
    kind: EdgeKind
    from_: Annotated[str, "A capsule id; for falsifies, also an outcome's"]
    to: str
    retract: Annotated[bool, "Take the edge back"] = False

    def __post_init__(self) -> None:
        if self.from_ == self.to:
            raise invalid("from and to are the same.", "An edge joins two different records.")


def relate(context: Context, request: RelateRequest) -> Reply:
    with writing(context, "memory_relate") as writer:
        start, end = _start(writer.tx, request), references.any_capsule(writer.tx, request.to)
        stood = writer.relate(request.kind, start, end, active=not request.retract)
        writer.journal(request.from_)
    edge = {"kind": request.kind, "from": request.from_, "to": request.to}
    if request.retract:
        return {**edge, "recorded": False, "retracted": stood}
    return {**edge, "recorded": True, "already_recorded": stood}


def _start(tx: Transaction, request: RelateRequest) -> int:
    outcome = parse_id("out", request.from_) if request.kind == "falsifies" else None
    if outcome and rows.exists(tx, Outcome, outcome):
        return -outcome
    return references.any_capsule(tx, request.from_)
