"""memory_forget: removes a record's text for good, and every copy of it that nMEMORY made."""

from collections.abc import Iterator, Sequence
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.gate import forgetting
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer, write_in_steps
from nmemory.records.anchors import cited_uids
from nmemory.records.definitions import Capsule, CapsuleRecord, ForgetMode
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fences import Fence
from nmemory.records.ids import Span, capsule_id, digests, is_shared, parse_span, session_id
from nmemory.records.replies import Reply, one_warning, optional, tombstone_reply
from nmemory.records.requests import request
from nmemory.store import capsules, labels, old_copies, references, stored_texts, turns
from nmemory.store.stored_texts import StoredText
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.team import serving, stale_files

_WHY = "Say why; the marker will show it."
# How many notes go in one set of statements.
_BATCH = 250


@request
class ForgetRequest:
    id: Annotated[str, "cap-7, or turns: sess-3:4-6, all of sess-3"]
    mode: Annotated[ForgetMode, "redacted keeps source and anchor"]
    reason: Annotated[str, "Kept, so do not quote the text"]


class ForgetPlan(NamedTuple):
    """The notes, conversation turns and other records that one forget command is to erase."""

    capsules: Sequence[Capsule] = ()
    # The ids of turns or of whole sessions, as a caller gave them.
    turns: Sequence[str] = ()
    records: Sequence[StoredText] = ()
    warning: str | None = None


class Forgotten(NamedTuple):
    """The result of erasing one record: what is left of it, and where its text may remain."""

    id: str
    marker: Reply
    # What remains: the same text in other projects, and capsules that cite forgotten turns.
    copies: Sequence[str] = ()
    cited_by: Sequence[str] = ()
    # The team's files that hold the text.
    shared_in: Sequence[str] = ()
    # Of several results, only the last has the rest, which is true of them all.
    # The records that went because they quoted the text, and those that share its rare words.
    quotes: Sequence[str] = ()
    mentions: Sequence[str] = ()
    masked: int = 0
    erasure_pending: bool = False
    warning: str | None = None

    def reply(self) -> Reply:
        return self.marker | optional(
            quotes_erased=self.quotes,
            mentioned_in=self.mentions,
            copies_remaining=self.copies,
            cited_by=self.cited_by,
            masked=self.masked,
            erasure=self.erasure_pending and "pending",
            shared_in=self.shared_in,
            warning=self.warning,
        )


def forget(context: Context, request: ForgetRequest) -> Forgotten:
    """Erase the text of the note, turns or other record that an id names. Refuse a pinned note."""
    Fields().required("reason", request.reason, _WHY)
    plan = plan_forget(context, [request.id])
    with context.read() as tx:
        pins = [labels.of_capsule(tx, capsule.id).get("pinned") for capsule in plan.capsules]
    # A tool that unpins leaves "false". Only the user's unpinning removes the label.
    if any(pin and pin.value for pin in pins):
        message = f"{request.id} was pinned, so only the user can forget it."
        hint = f"If it is outdated, supersede it. The user can run `nmemory forget {request.id}`."
        raise NMemoryError("pinned_capsule", message, hint)
    return forget_all(context, plan, request.mode, request.reason)[0]


def plan_forget(context: Context, ids: Sequence[str]) -> ForgetPlan:
    """Look up the notes, turns and other records to erase by id, or raise if one is unknown."""
    shared = serving.load_served_notes(context, ids)
    own, spans, reports = [], [], []
    with context.read() as tx:
        for given in dict.fromkeys(ids):
            if given.startswith("sess-"):
                _existing_span(tx, given)
                spans.append(given)
            elif given.startswith(("out-", "pref-", "alias-")):
                reports.append(_existing_report(tx, given))
            elif given not in shared:
                own.append(references.live_capsule(tx, given))
        return ForgetPlan([*capsules.load(tx, own), *shared.values()], spans, reports)


def forget_all(
    context: Context, plan: ForgetPlan, mode: ForgetMode, reason: str
) -> list[Forgotten]:
    """Erase all that a plan names and the records that quote it, and return a result for each."""
    fields = Fields()
    reason = fields.required("reason", reason, _WHY)
    notes = list(plan.capsules)
    batches = [notes[start : start + _BATCH] for start in range(0, len(notes), _BATCH)]
    # Turns come after capsules, so that what still cites them is known.
    tasks: list[list[Capsule] | str | StoredText] = [*batches, *plan.turns, *plan.records]
    results: list[Forgotten] = []
    quotes: list[StoredText] = []

    def forget_one(writer: Writer, place: int) -> None:
        writer.tx.erases_later = place < len(tasks) - 1
        # Quotes go first: after an interruption, only a note's text could find them again.
        if place == 0:
            quotes.extend(unplanned_quotes(writer.tx, plan))
            for quote in quotes:
                forgetting.forget_text(writer, quote, mode, reason)
        match tasks[place]:
            case list() as batch:
                results.extend(_forget_capsules(writer, batch, mode, reason))
            case StoredText() as record:
                forgetting.forget_text(writer, record, mode, reason)
                summary = optional(summary=record.type == "summary" and "forgotten")
                marker = tombstone_reply(record.id, mode, writer.at, reason) | summary
                results.append(Forgotten(record.id, marker))
            case given:
                results.append(_forget_turns(writer, given, mode, reason))

    write_in_steps(context, "memory_forget", forget_one, len(tasks))
    # The forget has committed, so nothing below may make it fail.
    snapshots = " and ".join(old_copies.erase_in_snapshots(context.store))
    hashes = {digest for note in notes for digest in digests(note.content)}
    files = stale_files.files_with_forgotten(context, hashes)
    warning = one_warning(
        stale_files.forgotten_warning([path for paths in files.values() for path in paths]),
        old_copies.erase(context.store),
        snapshots and f"Run `nmemory sync` to take it out of {snapshots} too.",
    )
    gone = {result.id for result in results}
    for place, note in enumerate(notes):
        copies = [name for name in results[place].copies if name not in gone]
        paths = {path for digest in digests(note.content) for path in files.get(digest, ())}
        results[place] = results[place]._replace(copies=copies, shared_in=sorted(paths))
    *earlier, last = results
    with debug.ignoring(NMemoryError), context.read() as tx:
        texts = (note.content for note in notes[-_BATCH:])
        mentions = stored_texts.sharing_rare_words(tx, texts, tx.reach)
        last = last._replace(mentions=[name for name in mentions if name not in last.copies])
    last = last._replace(quotes=[quote.id for quote in quotes], masked=fields.masked)
    return [*earlier, last._replace(erasure_pending=context.store.erasure_pending, warning=warning)]


def unplanned_quotes(tx: Transaction, plan: ForgetPlan) -> list[StoredText]:
    """Return the turns and other records that quote notes to be forgotten, but are not listed."""
    # A note can be quoted only where it was visible.
    texts = [
        (note.content, tx.reach if note.scope == "global" else Fence(note.project))
        for note in plan.capsules
    ]
    planned = {record.id for record in plan.records}
    return [quote for quote in stored_texts.quoting(tx, texts) if quote.id not in planned]


def _forget_capsules(
    writer: Writer, notes: list[Capsule], mode: ForgetMode, reason: str
) -> Iterator[Forgotten]:
    """Erase notes, and yield each one's tombstone with the ids of its copies in other projects."""
    tx = writer.tx
    for note in (note for note in notes if is_shared(note.id)):
        # A teammate's note gets a row with no text, whose tombstone keeps it from being served.
        # Not even its source may enter this store, from where it would travel.
        row = CapsuleRecord._make(getattr(note, name) for name in CapsuleRecord._fields)
        number = capsules.by_key(tx, note.key) or capsules.insert(tx, row._replace(content=None))
        forgetting.forget_capsules(writer, [note._replace(id=number)], "purged", reason)
    # Another writer may have forgotten some since the plan was made.
    gone = capsules.forgotten(tx, (note.id for note in notes))
    own = [note for note in notes if not (is_shared(note.id) or note.id in gone)]
    forgetting.forget_capsules(writer, own, mode, reason)
    for note in notes:
        name = capsule_id(note.id)
        marker = references.marker(tx, capsules.by_key(tx, note.key) or note.id)._replace(id=name)
        yield Forgotten(name, marker.reply(), list(map(capsule_id, capsules.copies(tx, note.key))))


def _existing_span(tx: Transaction, given: str) -> Span:
    """Return the turns that an id such as `sess-3:4-6` names, or raise if there are none such."""
    name = given.partition(":")[0]
    number, session = references.any_session(tx, name)
    span, total = parse_span(given), turns.count(tx, number)
    # A whole session needs no turns, if it has or had a summary.
    least = 0 if session.summary is not None or session.forgotten_at else 1
    if span is None or (span.last or least) > total:
        message = f"There are no turns {quoted(given)}: {name} has {total}."
        hint = "Name turns as in sess-3:4-6, by the numbers that memory_transcript shows."
        raise NMemoryError("unknown_turn", message, hint)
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


def _existing_report(tx: Transaction, given: str) -> StoredText:
    """Return the caller's work report, note preference or search synonym with an id, or raise."""
    for record in stored_texts.read(tx, only_turns=()):
        if record.id == given and record.may_be_in(tx.reach):
            return record
    hint = "memory_outcome and memory_preference list them."
    raise NMemoryError("unknown_capsule", f"There is no {quoted(given)} to forget here.", hint)
