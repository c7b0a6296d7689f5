"""memory_forget: removes the text of a capsule, or of turns, for good."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.fields import Fields
from nmemory.gate.turns import forget as forget_turn
from nmemory.gate.writer import Writer, writing
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.fingerprints import cited_uids
from nmemory.model.ids import capsule_id
from nmemory.model.records import Capsule, ForgetMode
from nmemory.model.replies import Reply, optional, tombstoned
from nmemory.model.requests import request
from nmemory.model.turns import parse_span
from nmemory.store import capsules, references, turns
from nmemory.store.transaction import Transaction


@request
class ForgetRequest:
    id: Annotated[str, "cap-7, or turns: sess-3:4-6, all of sess-3"]
    mode: Annotated[ForgetMode, "redacted keeps source and anchor"]
    reason: Annotated[str, "Kept, so do not quote the text"]


class Forgotten(NamedTuple):
    id: str
    marker: Reply
    # What remains: the same text in other projects, and capsules that cite forgotten turns.
    copies: Sequence[str] = ()
    cited_by: Sequence[str] = ()
    masked: int = 0
    erasure_pending: bool = False

    def reply(self) -> Reply:
        remaining = optional(copies_remaining=self.copies, cited_by=self.cited_by)
        erasure = self.erasure_pending and "pending"
        return self.marker | remaining | optional(masked=self.masked, erasure=erasure)


def forget(context: Context, request: ForgetRequest) -> Forgotten:
    return forget_all(context, [request.id], request.mode, request.reason)[0]


def forget_all(
    context: Context, ids: Sequence[str], mode: ForgetMode, reason: str
) -> list[Forgotten]:
    """Forgets all of these or none, in one transaction and with one scrub of the index."""
    fields = Fields()
    reason = fields.required("reason", reason, "Say why; the marker will show it.")
    with writing(context, "memory_forget") as writer:
        held, spans = named(writer.tx, ids)
        for capsule in held:
            forgetting.forget(writer, capsule, mode, reason)
        results = [_forgotten(writer.tx, capsule) for capsule in held]
        results += [_forget_turns(writer, given, mode, reason) for given in spans]
    pending = context.store.erasure_pending
    return [it._replace(masked=fields.masked, erasure_pending=pending) for it in results]


def named(tx: Transaction, ids: Sequence[str]) -> tuple[list[Capsule], list[str]]:
    """The live capsules among these ids, and the ids of turns."""
    spans = [given for given in dict.fromkeys(ids) if given.startswith("sess-")]
    others = [given for given in dict.fromkeys(ids) if not given.startswith("sess-")]
    return capsules.load(tx, [references.live_capsule(tx, given) for given in others]), spans


def _forgotten(tx: Transaction, capsule: Capsule) -> Forgotten:
    marker, copies = references.marker(tx, capsule.id), capsules.copies(tx, capsule.key)
    return Forgotten(marker.id, marker.reply(), list(map(capsule_id, copies)))


def _forget_turns(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Forgotten:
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
    marker = tombstoned(given, mode, writer.at, reason) | {"turns": forgotten}
    return Forgotten(given, marker, cited_by=list(map(capsule_id, dict.fromkeys(citing))))
