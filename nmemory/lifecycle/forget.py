"""memory_forget: removes the text of a capsule, or of turns, for good."""

from collections.abc import Sequence
from typing import Annotated

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.fields import Fields
from nmemory.gate.turns import forget as forget_turn
from nmemory.gate.writer import Writer, writing
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.ids import capsule_id
from nmemory.model.records import ForgetMode
from nmemory.model.replies import FRAMED, Reply, optional
from nmemory.model.requests import request
from nmemory.model.turns import cited_uids, parse_span
from nmemory.store import capsules, listing, references, turns


@request
class ForgetRequest:
    id: Annotated[str, "cap-7, or turns: sess-3:4-6, all of sess-3"]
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
        spans = [given for given in dict.fromkeys(ids) if given.startswith("sess-")]
        others = [given for given in dict.fromkeys(ids) if not given.startswith("sess-")]
        numbers = [references.live_capsule(tx, given) for given in others]
        keys = {}
        for capsule in listing.loaded(tx, numbers):
            forgetting.forget(writer, capsule, mode, reason)
            keys[capsule.id] = capsule.key
        markers = [
            forgetting.marker(tx, number)
            | optional(copies_remaining=list(map(capsule_id, capsules.copies(tx, key))))
            for number, key in keys.items()
        ]
        markers += [_forget_turns(writer, given, mode, reason) for given in spans]
    after = optional(masked=fields.masked, erasure=context.store.erasure_pending and "pending")
    return [marker | after for marker in markers]


def _forget_turns(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Reply:
    tx, name = writer.tx, given.partition(":")[0]
    session = references.any_session(tx, name)[0]
    span, total = parse_span(given), turns.count(tx, session)
    if span is None or (span.last or 1) > total:
        raise NMemoryError(
            "unknown_turn",
            f"There are no turns {quoted(given)}: {name} has {total}.",
            "Name turns as in sess-3:4-6, by the numbers that memory_transcript shows.",
        )
    uids, forgotten = turns.uids(tx, span), 0
    for turn in [placed.turn for placed in turns.within(tx, span)]:
        if turn.text is not None or turn.forgotten_at is None or (turn.role and mode == "purged"):
            forget_turn(writer, turn, mode, reason)
            forgotten += 1
    writer.journal(name)
    gone = set(uids)
    citing = [number for number, cites in turns.citing(tx, session) if gone & {*cited_uids(cites)}]
    return {
        **FRAMED,
        "outcome": "tombstoned",
        "id": given,
        "mode": mode,
        "at": writer.at,
        "reason": reason,
        "turns": forgotten,
        **optional(cited_by=list(map(capsule_id, dict.fromkeys(citing)))),
    }
