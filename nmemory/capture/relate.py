"""memory_relate: records an edge between two capsules, or retracts one."""

from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate.corrections import proposal_warning
from nmemory.gate.writer import writing
from nmemory.records.definitions import DECIDING, EdgeKind, Outcome
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import Reply, one_warning, optional
from nmemory.records.requests import request
from nmemory.store import capsules, proposals, references, rows
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files


@request
class RelateRequest:
    kind: EdgeKind
    from_: Annotated[str, "A capsule id; for falsifies, also an outcome's"]
    to: str
    retract: Annotated[bool, "Take the edge back"] = False

    def __post_init__(self) -> None:
        if self.from_ == self.to:
            raise invalid("from and to are the same.", "An edge joins two different records.")


class RelateResult(NamedTuple):
    """The edge that memory_relate was asked for, and whether it was active already."""

    request: RelateRequest
    stood: bool
    warning: str | None = None

    def reply(self) -> Reply:
        asked = self.request
        edge = {"kind": asked.kind, "from": asked.from_, "to": asked.to}
        before = {"retracted" if asked.retract else "already_recorded": self.stood}
        return {**edge, "recorded": not asked.retract, **before, **optional(warning=self.warning)}


def relate(context: Context, request: RelateRequest) -> RelateResult:
    """Record or retract the edge that a request names."""
    with writing(context, "memory_relate") as writer:
        start, end = _start_node(writer.tx, request), references.any_capsule(writer.tx, request.to)
        stood = writer.relate(request.kind, start, end, active=not request.retract)
        writer.journal(request.from_)
        if request.kind in DECIDING and not request.retract and proposals.waits(writer.tx, start):
            return RelateResult(request, stood, proposal_warning(start))
        replaces = request.kind == "supersedes" and not request.retract
        lost_kind = _lost_kind_warning(writer.tx, start, end) if replaces else None
    return RelateResult(request, stood, one_warning(lost_kind, stale_files.warning(context, [end])))


def _lost_kind_warning(tx: Transaction, new: int, old: int) -> str | None:
    """Return a warning if a capsule with a kind is superseded by one that has none."""
    # An edge alone passes no label on, so a rule could drop out of sight unnoticed.
    successor, former = capsules.get(tx, new), capsules.get(tx, old)
    if not (successor and former and former.kind) or successor.kind:
        return None
    return (
        f"{capsule_id(old)} was of kind {former.kind}, and {capsule_id(new)} has none. "
        f"To pass that on, capture its text again with supersedes: {capsule_id(old)}."
    )


def _start_node(tx: Transaction, request: RelateRequest) -> int:
    """Return the number of the edge's start: a capsule's, or an outcome's negated."""
    outcome = parse_id("out", request.from_) if request.kind == "falsifies" else None
    if outcome and rows.exists(tx, Outcome, outcome):
        return -outcome
    return references.any_capsule(tx, request.from_)
