"""memory_relate: declares an edge, or takes one back."""

from typing import Annotated, NamedTuple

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


class Related(NamedTuple):
    request: RelateRequest
    # Whether the edge stood before the call.
    stood: bool

    def reply(self) -> Reply:
        it = self.request
        edge = {"kind": it.kind, "from": it.from_, "to": it.to, "recorded": not it.retract}
        return {**edge, "retracted" if it.retract else "already_recorded": self.stood}


def relate(context: Context, request: RelateRequest) -> Related:
    with writing(context, "memory_relate") as writer:
        start, end = _start(writer.tx, request), references.any_capsule(writer.tx, request.to)
        stood = writer.relate(request.kind, start, end, active=not request.retract)
        writer.journal(request.from_)
    return Related(request, stood)


def _start(tx: Transaction, request: RelateRequest) -> int:
    outcome = parse_id("out", request.from_) if request.kind == "falsifies" else None
    if outcome and rows.exists(tx, Outcome, outcome):
        return -outcome
    return references.any_capsule(tx, request.from_)
