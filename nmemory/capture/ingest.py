"""memory_ingest: stores one note, or a batch in which each is stored or rejected by itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from nmemory.capture import work_limit
from nmemory.capture.dropped import dropped
from nmemory.capture.ingest_results import Hints, Ingested, Rejected, Stored
from nmemory.context import Context
from nmemory.gate.corrections import current_version, require_lasting_heir
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.anchors import placed_fingerprint
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError, misshapen
from nmemory.records.fences import Fence
from nmemory.records.fingerprints import Passage
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import rounded
from nmemory.store import capsules, conflicts, derived, paths
from nmemory.store.index import similar
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files
from nmemory.text.similarity import only_repeats
from nmemory.text.words import index_words
from nmemory.workspace.drift import Checkout

# Of a file with more notes, only the newest are checked for drift.
_MOST_ON_FILE = 50


class IngestRequest(NamedTuple):
    """The notes of one memory_ingest call. A malformed note of a batch is kept as its error."""

    items: Sequence[IngestItem | NMemoryError]
    is_batch: bool = False

    @classmethod
    def schema(cls) -> dict[str, Any]:
        """Return the tool's JSON schema: one note's arguments, or `items` for a batch."""
        from nmemory.records.arguments import schema

        single = schema(IngestItem)["properties"]
        bare = {
            name: {key: part[key] for key in ("type", "items") if key in part}
            for name, part in single.items()
        }
        items = {
            "type": "array",
            "items": {**schema(IngestItem), "properties": bare},
            "description": "A batch, in place of all other arguments",
        }
        return {"type": "object", "properties": {**single, "items": items}}

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        """Build the request from the JSON arguments of one note or of a batch."""
        from nmemory.records.arguments import as_declared, parse

        others = dict(arguments)
        given = others.pop("items", None)
        if given in (None, ""):
            return cls([parse(IngestItem, others)])
        batch = as_declared(given, {"type": "array", "items": {}}, "The batch")
        if not isinstance(batch, list) or any(value not in (None, "") for value in others.values()):
            raise misshapen(
                "items must be a list, and the only argument.",
                "Send one item's arguments, or items alone with each item's arguments inside.",
            )
        items: list[IngestItem | NMemoryError] = []
        for place, raw in enumerate(batch):
            try:
                items.append(parse(IngestItem, raw, f"items[{place}]"))
            except NMemoryError as error:
                items.append(error)
        return cls(items, is_batch=True)


def ingest(context: Context, request: IngestRequest) -> Ingested:
    """Store the request's notes in one transaction, and return what became of each."""
    # Masking and scanning happen before the lock is taken, so that other writers do not wait.
    offered = [_admit_or_error(item, context) for item in request.items]
    with writing(context, "memory_ingest") as writer:
        outcomes = [
            _store_or_reject(writer, item, f"items[{place}]" if request.is_batch else "")
            for place, item in enumerate(offered)
        ]
        checkout = Checkout(context.roots, writer.tx)
        outcomes = [_with_conflicts(writer.tx, checkout, writer.now, row) for row in outcomes]
    outcomes = [_with_warnings(context, outcome) for outcome in outcomes]
    items = [outcome.admitted.item for outcome in outcomes if isinstance(outcome, Stored)]
    uses_default_project = any(not item.project_id and item.scope != "global" for item in items)
    return Ingested(outcomes, context.write_warning if uses_default_project else None)


def _with_conflicts(
    tx: Transaction, checkout: Checkout, now: int, outcome: Stored | Rejected
) -> Stored | Rejected:
    """Add the notes that a stored one contradicts or whose lines it took, and what it dropped."""
    if isinstance(outcome, Rejected):
        return outcome
    note = capsules.get(tx, outcome.captured.number)
    if note is None or note.exclusion(now):
        return outcome
    rivals = set(conflicts.newest_with(tx, note, now))
    path, lines = _cited_lines(note)
    on_file = paths.citing(tx, Fence(note.project), [path], below=False) if lines else []
    for other in capsules.load(tx, sorted(on_file)[-_MOST_ON_FILE:]):
        other_path, other_lines = _cited_lines(other)
        overlaps = (
            other_lines
            and other_path == path
            and (lines.start in other_lines or other_lines.start in lines)
        )
        if overlaps and not other.exclusion(now) and checkout.check(other).drift == "drifted":
            rivals.add(other.id)
    return outcome._replace(
        conflicts_with=list(map(capsule_id, sorted(rivals - {note.id}))),
        dropped=dropped(tx, note) if outcome.captured.superseded else (),
    )


def _cited_lines(note: Capsule) -> tuple[str, range]:
    """Return the file that a note cites, and the numbers of the lines, if it cites only some."""
    cited = placed_fingerprint(note.attestation.anchor, note.attestation.fingerprint)
    length = cited.hashes.length if isinstance(cited.hashes, Passage) else 0
    return cited.path, range(cited.line, cited.line + length)


def _with_warnings(context: Context, outcome: Stored | Rejected) -> Stored | Rejected:
    """Add the warnings that can be worked out only after the commit."""
    if isinstance(outcome, Rejected):
        return outcome
    number, old = outcome.captured.number, outcome.captured.superseded
    return outcome._replace(
        over_work_limit=work_limit.warning(context, number) if outcome.admitted.item.tags else None,
        still_shared=stale_files.warning(context, [old]) if old else None,
    )


def _admit_or_error(item: IngestItem | NMemoryError, context: Context) -> Admitted | NMemoryError:
    if isinstance(item, NMemoryError):
        return item
    project = _project_for(item, context)
    try:
        return admit(item, project, context.roots.top)
    except NMemoryError as error:
        return error


def _project_for(item: IngestItem, context: Context) -> str:
    """Return the project for a note that names none: that of what it corrects, or the call's."""
    if number := parse_id("cap", item.supersedes or ""):
        with context.store.read() as tx:
            old = capsules.get(tx, number)
        if old and old.scope != "global":
            return old.project
    return context.project


def _store_or_reject(
    writer: Writer, item: Admitted | NMemoryError, where: str
) -> Stored | Rejected:
    if isinstance(item, NMemoryError):
        return Rejected(item, where)
    hints = None if capsules.by_key(writer.tx, item.key) else _similar_notes(writer, item)
    try:
        with derived.savepoint(writer.tx):
            captured = capture(writer, item)
            if captured.superseded:
                require_lasting_heir(writer, captured.number, captured.superseded)
    except NMemoryError as error:
        return Rejected(error, where)
    # A converted store knows a text with a secret under the key that it had unmasked.
    if not captured.is_new:
        return Stored(item, captured)
    return Stored(item, captured, hints, lacks_wordings=not item.item.asked_as)


def _similar_notes(writer: Writer, admitted: Admitted) -> Hints | None:
    """Return the stored capsules that say nearly the same as a text that is not stored yet."""
    scores = dict(similar(writer.tx, set(index_words(admitted.content))))
    replaced = current_version(
        writer, admitted.project, admitted.labels.get("topic"), admitted.item.scope
    )
    alike = [
        capsule
        for capsule in (capsules.load(writer.tx, scores) if scores else ())
        if not (capsule.superseded or capsule.id == replaced)
        if capsule_id(capsule.id) != admitted.item.supersedes
    ]
    if not alike:
        return None
    scored = {note.id: (capsule_id(note.id), rounded(scores[note.id])) for note in alike}
    in_project = [note for note in alike if note.project == admitted.project]
    siblings = [scored[note.id] for note in in_project if not note.barred]
    repeated = (capsule_id(note.id) for note in in_project if _repeats(writer, admitted, note))
    return Hints(scored[alike[0].id], siblings, next(repeated, None))


def _repeats(writer: Writer, admitted: Admitted, capsule: Capsule) -> bool:
    """Return whether a new note adds nothing to a current capsule that the same caller stored."""
    return (
        not capsule.exclusion(writer.now)
        and not (admitted.valid_from or admitted.valid_to or capsule.valid_to)
        and not (admitted.item.supersedes or admitted.item.topic)
        and only_repeats(admitted.content, capsule.content)
        and any(earlier.by == writer.by for earlier in capsules.attestations(writer.tx, capsule.id))
    )
