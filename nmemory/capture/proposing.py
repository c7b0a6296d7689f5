"""The writing tools of a `--propose` server, where whatever an agent stores awaits approval."""

from dataclasses import replace

from nmemory.capture import ingest as plain_ingest
from nmemory.capture import relate as plain_relate
from nmemory.capture import session_tools
from nmemory.capture.ingest import Ingested, IngestRequest, Rejected
from nmemory.capture.relate import RelateRequest, RelateResult
from nmemory.context import Context
from nmemory.gate.items import IngestItem
from nmemory.records.definitions import DECIDING
from nmemory.records.errors import invalid
from nmemory.records.replies import Reply
from nmemory.store import proposals, references


def ingest(context: Context, request: IngestRequest) -> Ingested:
    """Store each note as a proposal, which is not recalled until someone approves it."""
    items = [replace(n, staged=True) if isinstance(n, IngestItem) else n for n in request.items]
    return plain_ingest.ingest(context, request._replace(items=items))


def relate(context: Context, request: RelateRequest) -> RelateResult:
    """Link an unapproved note to another, with no effect until approval. Refuse other links."""
    with context.read() as tx:
        waits = proposals.waits(tx, references.any_capsule(tx, request.from_))
    if not (waits and request.kind in DECIDING):
        hint = f"Start the edge at a proposal, and give one of {', '.join(DECIDING)}."
        raise invalid("This server only takes proposals.", hint)
    return plain_relate.relate(context, request)


def finish(context: Context, request: session_tools.FinishRequest) -> Reply:
    """Close a session, but store its handoff as a note that awaits approval."""
    proposed: Reply = {}
    if request.handoff is not None:
        item = IngestItem(content=request.handoff, source="memory_session_finish", anchor="handoff")
        (outcome,) = ingest(context, IngestRequest([item])).outcomes
        if isinstance(outcome, Rejected):
            raise outcome.error
        proposed = {"proposed_handoff": outcome.reply()["id"]}
    return session_tools.finish(context, replace(request, handoff=None)) | proposed
