"""memory_forget: removes a capsule's text for good."""

from collections.abc import Sequence
from typing import Annotated

from nmemory.gate import forgetting, references
from nmemory.gate.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.model.ids import capsule_id
from nmemory.model.records import ForgetMode
from nmemory.model.replies import Reply, optional
from nmemory.model.requests import request
from nmemory.store import capsules, listing


@request
class ForgetRequest:
    id: str
    mode: Annotated[ForgetMode, "redacted keeps source and anchor"]
    reason: Annotated[str, "Kept, so do not quote the text"]


def forget(context: Context, request: ForgetRequest) -> Reply:
    return forget_all(context, [request.id], request.mode, request.reason)[0]


def forget_all(context: Context, ids: Sequence[str], mode: ForgetMode, reason: str) -> list[Reply]:
    """Forgets all of these or none, in one transaction and with one scrub of the index."""
    fields = Fields()
    reason = fields.required("reason", reason, "Say why; the marker will show it.")
    with writing(context, "memory_forget") as writer:
        tx = writer.tx
        numbers = [references.live_capsule(tx, given) for given in dict.fromkeys(ids)]
        keys = {}
        for capsule in listing.loaded(tx, numbers):
            forgetting.forget(writer, capsule, mode, reason)
            keys[capsule.id] = capsule.key
        markers = [
            forgetting.marker(tx, number)
            | optional(copies_remaining=list(map(capsule_id, capsules.copies(tx, key))))
            for number, key in keys.items()
        ]
    after = optional(masked=fields.masked, erasure=context.store.erasure_pending and "pending")
    return [marker | after for marker in markers]
