"""memory_forget: removes the text of a capsule, of turns or of a session, for good."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer, write_in_steps, writing
from nmemory.records.definitions import Capsule, CapsuleRecord, ForgetMode
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fingerprints import cited_uids
from nmemory.records.ids import capsule_id, digests, session_id
from nmemory.records.replies import Reply, one_warning, optional, tombstone_reply
from nmemory.records.requests import request
from nmemory.records.turn_ids import Span, parse_span
from nmemory.store import capsules, old_copies, references, turns
from nmemory.store.transaction import Transaction
from nmemory.team import by_id, stale_files

_WHY = "Say why; the marker will show it."


@request
class ForgetRequest:
    id: Annotated[str, "cap-7, or turns: sess-3:4-6, all of sess-3"]
    mode: Annotated[ForgetMode, "redacted keeps source and anchor"]
    reason: Annotated[str, "Kept, so do not quote the text"]


class ForgetPlan(NamedTuple):
    """The capsules, turns and summaries that the shell shows before it asks to forget them."""

    capsules: list[Capsule]
    # The ids of turns or of whole sessions, and of sessions that lose only their summary.
    turns: list[str]
    summaries: Sequence[str] = ()
    warning: str | None = None


class Forgotten(NamedTuple):
    """The result of forgetting one id: its marker, and where the text may still be found."""

    id: str
    marker: Reply
    # What remains: the same text in other projects, and capsules that cite forgotten turns.
    copies: Sequence[str] = ()
    cited_by: Sequence[str] = ()
    # The files beside the store that may still hold the text.
    old_copies: Sequence[str] = ()
    masked: int = 0
    erasure_pending: bool = False
    # The hashes by which a team's file would know the text, and the files that hold it.
    digests: Collection[str] = ()
    shared_in: Sequence[str] = ()

    def reply(self) -> Reply:
        remaining = optional(copies_remaining=self.copies, cited_by=self.cited_by)
        erasure = self.erasure_pending and "pending"
        notes = optional(masked=self.masked, erasure=erasure, shared_in=self.shared_in)
        return self.marker | remaining | notes | optional(warning=left_in_files_warning([self]))


def left_in_files_warning(results: Sequence[Forgotten]) -> str | None:
    """Return a warning that names the shared files and backups that still hold forgotten text."""
    return one_warning(
        stale_files.forgotten_warning([path for result in results for path in result.shared_in]),
        old_copies.warning(path for result in results for path in result.old_copies),
    )


def forget(context: Context, request: ForgetRequest) -> Forgotten:
    """Forget one capsule, or turns of a session, in one transaction."""
    fields = Fields()
    reason = fields.required("reason", request.reason, _WHY)
    shared = by_id.load_served_notes(context, [request.id])
    with writing(context, "memory_forget") as writer:
        result = _forget_id(shared, writer, request.id, request.mode, reason)
    return _with_what_remains(context, [result], fields)[0]


def forget_all(
    context: Context,
    ids: Sequence[str],
    mode: ForgetMode,
    reason: str,
    summaries: Sequence[str] = (),
) -> list[Forgotten]:
    """Forget many ids in short transactions, each erased in full. An unknown id stops them all."""
    fields = Fields()
    reason = fields.required("reason", reason, _WHY)
    # Turns come last, so that what still cites them is known.
    wanted = sorted(dict.fromkeys(ids), key=_names_turns)
    shared = by_id.load_served_notes(context, wanted)
    with context.read() as tx:
        for given in wanted:
            if _names_turns(given):
                _existing_span(tx, given)
            elif given not in shared:
                references.live_capsule(tx, given)
    tasks = [*wanted, *summaries]
    results: list[Forgotten] = []

    def forget_one(writer: Writer, place: int) -> None:
        remove = partial(_forget_id, shared) if place < len(wanted) else _forget_summary
        try:
            results.append(remove(writer, tasks[place], mode, reason))
        except NMemoryError as error:
            # Another writer may have forgotten it between two steps.
            if error.code != "tombstoned_capsule":
                raise

    write_in_steps(context, "memory_forget", forget_one, len(tasks))
    return _with_what_remains(context, results, fields)


def _with_what_remains(
    context: Context, results: list[Forgotten], fields: Fields
) -> list[Forgotten]:
    """Add to each result the files that still hold its text, as known after the last commit."""
    gone = {result.id for result in results}
    backups = old_copies.holding(context.store, gone)
    hashes = {digest for result in results for digest in result.digests}
    files = stale_files.files_with_forgotten(context, hashes)
    return [
        result._replace(
            copies=[other for other in result.copies if other not in gone],
            old_copies=backups[result.id],
            shared_in=sorted({path for digest in result.digests for path in files.get(digest, ())}),
            masked=fields.masked,
            erasure_pending=context.store.erasure_pending,
        )
        for result in results
    ]


def plan_forget(context: Context, ids: Sequence[str]) -> ForgetPlan:
    """Return the plan for forgetting these ids: the live capsules they name, and the turns."""
    spans = [given for given in dict.fromkeys(ids) if _names_turns(given)]
    others = [given for given in dict.fromkeys(ids) if not _names_turns(given)]
    shared = by_id.load_served_notes(context, others)
    with context.read() as tx:
        own = [references.live_capsule(tx, given) for given in others if given not in shared]
        return ForgetPlan([*capsules.load(tx, own), *shared.values()], spans)


def _names_turns(given: str) -> bool:
    return given.startswith("sess-")


def _forget_id(
    shared: Mapping[str, Capsule], writer: Writer, given: str, mode: ForgetMode, reason: str
) -> Forgotten:
    if _names_turns(given):
        return _forget_turns(writer, given, mode, reason)
    tx = writer.tx
    if note := shared.get(given):
        # Not even its source may enter this store, from where it would travel.
        capsule, mode = _stand_in(tx, note), "purged"
    else:
        (capsule,) = capsules.load(tx, [references.live_capsule(tx, given)])
    forgetting.forget_capsule(writer, capsule, mode, reason)
    marker, copies = references.marker(tx, capsule.id), capsules.copies(tx, capsule.key)
    reply, texts = marker._replace(id=given).reply(), digests(capsule.content)
    return Forgotten(given, reply, list(map(capsule_id, copies)), digests=texts)


def _stand_in(tx: Transaction, note: Capsule) -> Capsule:
    """Give a teammate's note a row with no text, whose tombstone will keep it from being served."""
    record = CapsuleRecord._make(getattr(note, name) for name in CapsuleRecord._fields)
    number = capsules.by_key(tx, note.key) or capsules.insert(tx, record._replace(content=None))
    return note._replace(id=number)


def _existing_span(tx: Transaction, given: str) -> Span:
    """Return the turns that an id such as `sess-3:4-6` names, or raise if there are none such."""
    name = given.partition(":")[0]
    number, session = references.any_session(tx, name)
    span, total = parse_span(given), turns.count(tx, number)
    # A whole session needs no turns, if it has or had a summary.
    least = 0 if session.summary is not None or session.forgotten_at else 1
    if span is None or (span.last or least) > total:
        raise NMemoryError(
            "unknown_turn",
            f"There are no turns {quoted(given)}: {name} has {total}.",
            "Name turns as in sess-3:4-6, by the numbers that memory_transcript shows.",
        )
    references.refuse_turns_elsewhere(tx, span, given)
    return span


def _forget_turns(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Forgotten:
    tx, span = writer.tx, _existing_span(writer.tx, given)
    gone, forgotten = set(turns.uids(tx, span)), 0
    for turn in [placed.turn for placed in turns.within(tx, span)]:
        if turn.text is not None or turn.forgotten_at is None or (turn.role and mode == "purged"):
            forgetting.forget_turn(writer, turn, mode, reason)
            forgotten += 1
    writer.journal(session_id(span.session))
    citing = [note for note, cites in turns.citing(tx, span.session) if gone & {*cited_uids(cites)}]
    marker = tombstone_reply(given, mode, writer.at, reason) | {"turns": forgotten}
    if span.last is None and forgetting.forget_summary(writer, span.session, reason):
        marker["summary"] = "forgotten"
    return Forgotten(given, marker, cited_by=list(map(capsule_id, dict.fromkeys(citing))))


def _forget_summary(writer: Writer, given: str, mode: ForgetMode, reason: str) -> Forgotten:
    forgetting.forget_summary(writer, references.any_session(writer.tx, given)[0], reason)
    writer.journal(given)
    marker = tombstone_reply(given, mode, writer.at, reason) | {"summary": "forgotten"}
    return Forgotten(given, marker)
