"""memory_forget: removes the text of a capsule, or of turns, for good."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.fields import Fields
from nmemory.gate.steps import write_step
from nmemory.gate.turns import forget as forget_turn
from nmemory.gate.writer import Writer, writing
from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.fingerprints import cited_uids
from nmemory.model.ids import capsule_id, session_id
from nmemory.model.records import Capsule, ForgetMode
from nmemory.model.replies import Reply, optional, tombstoned
from nmemory.model.requests import request
from nmemory.model.turns import Span, parse_span
from nmemory.store import capsules, references, turns
from nmemory.store.transaction import Transaction

_WHY = "Say why; the marker will show it."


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
    fields = Fields()
    reason = fields.required("reason", request.reason, _WHY)
    with writing(context, "memory_forget") as writer:
        result = _forget(writer, request.id, request.mode, reason)
    return result._replace(masked=fields.masked, erasure_pending=context.store.erasure_pending)


def forget_all(
    context: Context, ids: Sequence[str], mode: ForgetMode, reason: str
) -> list[Forgotten]:
    """For the shell: in steps, each erased in full. One unknown id stops it before the first."""
    fields = Fields()
    reason = fields.required("reason", reason, _WHY)
    # Turns come last, so that what still cites them is known.
    wanted = sorted(dict.fromkeys(ids), key=_names_turns)
    with context.store.read() as tx:
        for given in wanted:
            (_span if _names_turns(given) else references.live_capsule)(tx, given)
    results: list[Forgotten] = []

    def forget_one(writer: Writer, place: int) -> None:
        try:
            results.append(_forget(writer, wanted[place], mode, reason))
        except NMemoryError as error:
            # Another writer may have forgotten it between two steps.
            if error.code != "tombstoned_capsule":
                raise

    left = range(len(wanted))
    while left:
        left = write_step(context, "memory_forget", forget_one, left)
    gone, pending = set(wanted), context.store.erasure_pending
    return [
        it._replace(
            copies=[other for other in it.copies if other not in gone],
            masked=fields.masked,
            erasure_pending=pending,
        )
        for it in results
    ]


def named(tx: Transaction, ids: Sequence[str]) -> tuple[list[Capsule], list[str]]:
    """The live capsules among these ids, and the ids of turns."""
    spans = [given for given in dict.fromkeys(ids) if _names_turns(given)]
    others = [given for given in dict.fromkeys(ids) if not _names_turns(given)]
    return capsules.load(tx, [references.live_capsule(tx, given) for given in others]), spans


def _names_turns(given: str) -> bool:
    return given.startswith("sess-")


def _forget(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Forgotten:
    if _names_turns(given):
        return _forget_turns(writer, given, mode, reason)
    tx = writer.tx
    (capsule,) = capsules.load(tx, [references.live_capsule(tx, given)])
    forgetting.forget(writer, capsule, mode, reason)
    marker, copies = references.marker(tx, capsule.id), capsules.copies(tx, capsule.key)
    return Forgotten(marker.id, marker.reply(), list(map(capsule_id, copies)))


def _span(tx: Transaction, given: str) -> Span:
    name = given.partition(":")[0]
    session = references.any_session(tx, name)[0]
    span, total = parse_span(given), turns.count(tx, session)
    if span is None or (span.last or 1) > total:
        raise NMemoryError(
            "unknown_turn",
            f"There are no turns {quoted(given)}: {name} has {total}.",
            "Name turns as in sess-3:4-6, by the numbers that memory_transcript shows.",
        )
    return span


def _forget_turns(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Forgotten:
    tx, span = writer.tx, _span(writer.tx, given)
    uids, forgotten = turns.uids(tx, span), 0
    for turn in [placed.turn for placed in turns.within(tx, span)]:
        if turn.text is not None or turn.forgotten_at is None or (turn.role and mode == "purged"):
            forget_turn(writer, turn, mode, reason)
            forgotten += 1
    writer.journal(session_id(span.session))
    gone = set(uids)
    citing = [
        number for number, cites in turns.citing(tx, span.session) if gone & {*cited_uids(cites)}
    ]
    marker = tombstoned(given, mode, writer.at, reason) | {"turns": forgotten}
    return Forgotten(given, marker, cited_by=list(map(capsule_id, dict.fromkeys(citing))))
