"""memory_ingest: stores one note or a batch, and reports duplicates and conflicts for each."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from nmemory.context import Context
from nmemory.gate.corrections import current_version, require_lasting_heir
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import Captured, capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.anchors import Passage, placed_fingerprint
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError, misshapen, quoted
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import Reply, one_warning, optional, rounded
from nmemory.store import capsules, conflicts, derived, edges, labels, listing, paths
from nmemory.store.index import similar
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files
from nmemory.text.similarity import only_repeats
from nmemory.text.words import fold, index_words
from nmemory.workspace.drift import Checkout

_NO_WORDINGS = "Without asked_as, only its own words will find it."
_MOST_SIBLINGS, _MOST_NAMED = 3, 20
# Comparing is slow, so only this many of a file's notes, or of a text's parts, are looked at.
_MOST_COMPARED = 50
# A Markdown heading or list item, without its mark, number or check box.
_PART = r"(?m)^[ \t]{0,40}(?:#{1,6}|[-*+]|[0-9]{1,9}[.)]) (?:\[.\] )?(.{1,120})"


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
            hint = "Send one item's arguments, or items alone with each item's arguments inside."
            raise misshapen("items must be a list, and the only argument.", hint)
        items: list[IngestItem | NMemoryError] = []
        for place, raw in enumerate(batch):
            try:
                items.append(parse(IngestItem, raw, f"items[{place}]"))
            except NMemoryError as error:
                items.append(error)
        return cls(items, is_batch=True)


class Stored:
    """A note that was stored or was already known, with the hints and warnings for its caller."""

    def __init__(self, admitted: Admitted, captured: Captured) -> None:
        self.admitted, self.captured = admitted, captured
        self.warning = one_warning(self._why_duplicate(), captured.hidden, captured.anchor_warning)
        self.similar: Reply = {}
        self.lacks_wordings = False
        self.conflicts_with: list[str] = []
        self.dropped: list[str] = []

    def _why_duplicate(self) -> str | None:
        if self.captured.is_new:
            return None
        item, name = self.admitted.item, capsule_id(self.captured.number)
        kept = f", and {name} was not superseded" if item.supersedes == name else ""
        if self.admitted.content != item.content:
            return (
                f"Once masked, this text is the same as {name}, so no new text was stored{kept}. "
                "To record a change, describe it outside the secret or private part."
            )
        return f"This text is the same as {name}{kept}." if kept else None

    def reply(self, *, with_id: bool = True) -> Reply:
        admitted, captured = self.admitted, self.captured
        kinds = {"was": captured.former_kind, "now": admitted.item.kind}
        return {
            "status": "captured" if captured.is_new else "deduplicated",
            **optional(id=with_id and capsule_id(captured.number)),
            **(self.similar or {"dedup_hint": None}),
            **optional(
                proposed=captured.proposed,
                superseded=captured.superseded and capsule_id(captured.superseded),
                conflicts_with=self.conflicts_with,
                dropped=self.dropped,
                taint_findings=admitted.findings,
                reclassified=captured.former_kind and kinds,
                attested=captured.attested,
                masked=admitted.masked,
                warning=self.warning,
                hint=self.lacks_wordings and _NO_WORDINGS,
            ),
        }


class Rejected(NamedTuple):
    """A note that was not stored, and the error that says why."""

    error: NMemoryError
    # The item's place in a batch or a file.
    where: str = ""

    def reply(self) -> Reply:
        names_place = self.error.message.startswith(self.where)
        text = str(self.error) if names_place else f"{self.where}: {self.error}"
        return {"status": "rejected", "error": text, "code": self.error.code}


class Ingested(NamedTuple):
    """The result of an ingest or an import: what became of each note."""

    outcomes: Sequence[Stored | Rejected]
    warning: str | None = None

    def counts(self) -> dict[str, int]:
        is_new = [row.captured.is_new for row in self.outcomes if isinstance(row, Stored)]
        rejected = len(self.outcomes) - len(is_new)
        return {"captured": sum(is_new), "deduped": is_new.count(False), "rejected": rejected}

    def reply(self) -> Reply:
        rows = [outcome.reply() for outcome in self.outcomes]
        return {"outcomes": rows, **self.counts(), **optional(warning=self.warning)}


def ingest(context: Context, request: IngestRequest) -> Ingested:
    """Store the request's notes in one transaction, and return what became of each."""
    # Masking and scanning happen before the lock is taken, so that other writers do not wait.
    offered = [_admit_or_error(item, context) for item in request.items]
    with writing(context, "memory_ingest") as writer:
        outcomes = [
            _try_to_store(writer, item, f"items[{place}]" if request.is_batch else "")
            for place, item in enumerate(offered)
        ]
        stored = [outcome for outcome in outcomes if isinstance(outcome, Stored)]
        checkout = Checkout(context.roots, writer.tx)
        for row in stored:
            note = capsules.get(writer.tx, row.captured.number)
            if note and not note.exclusion(writer.now):
                row.conflicts_with = _conflicting(writer.tx, checkout, note, writer.now)
                row.dropped = dropped(writer.tx, note) if row.captured.superseded else []
    for row in stored:
        number, old = row.captured.number, row.captured.superseded
        over_limit = work_limit_warning(context, number) if row.admitted.item.tags else None
        still_shared = stale_files.warning(context, [old]) if old else None
        row.warning = one_warning(row.warning, over_limit, still_shared)
    items = [row.admitted.item for row in stored]
    uses_default_project = any(not item.project_id and item.scope != "global" for item in items)
    return Ingested(outcomes, context.write_warning if uses_default_project else None)


def _admit_or_error(item: IngestItem | NMemoryError, context: Context) -> Admitted | NMemoryError:
    if isinstance(item, NMemoryError):
        return item
    project = context.project
    # A correction that names no project stays in that of the note which it corrects.
    if number := parse_id("cap", item.supersedes or ""):
        with context.store.read() as tx:
            old = capsules.get(tx, number)
        project = old.project if old and old.scope != "global" else project
    try:
        return admit(item, project, context.roots.top)
    except NMemoryError as error:
        return error


def _try_to_store(writer: Writer, item: Admitted | NMemoryError, where: str) -> Stored | Rejected:
    if isinstance(item, NMemoryError):
        return Rejected(item, where)
    alike = {} if capsules.by_key(writer.tx, item.key) else _similar_notes(writer, item)
    try:
        with derived.savepoint(writer.tx):
            captured = capture(writer, item)
            if captured.superseded:
                require_lasting_heir(writer, captured.number, captured.superseded)
    except NMemoryError as error:
        return Rejected(error, where)
    stored = Stored(item, captured)
    # A converted store knows a text with a secret under the key that it had unmasked.
    if captured.is_new:
        # A correction may have inherited its wordings.
        stored.lacks_wordings = "asked_as" not in labels.of_capsule(writer.tx, captured.number)
        stored.similar = alike
    return stored


def _similar_notes(writer: Writer, admitted: Admitted) -> Reply:
    """Find stored notes like a new text, and return reply fields that warn of near-duplicates."""
    scores = dict(similar(writer.tx, set(index_words(admitted.content))))
    topic = admitted.labels.get("topic")
    replaced = current_version(writer, admitted.project, topic, admitted.item.scope)
    alike = [
        capsule
        for capsule in (capsules.load(writer.tx, scores) if scores else ())
        if not (capsule.superseded or capsule.id == replaced)
        if capsule_id(capsule.id) != admitted.item.supersedes
    ]
    if not alike:
        return {}
    nearest = {"similar_id": capsule_id(alike[0].id), "score": rounded(scores[alike[0].id])}
    in_project = [note for note in alike if note.project == admitted.project]
    in_use = [note.id for note in in_project if not note.barred][:_MOST_SIBLINGS]
    siblings = [{"id": capsule_id(number), "score": rounded(scores[number])} for number in in_use]
    repeated = next((note for note in in_project if _repeats(writer, admitted, note)), None)
    notice = repeated and (
        f"This adds nothing new to {capsule_id(repeated.id)}, which you captured before. "
        "It was stored; there is no need to capture it again."
    )
    return {"dedup_hint": nearest, **optional(siblings=siblings, notice=notice)}


def _repeats(writer: Writer, admitted: Admitted, capsule: Capsule) -> bool:
    """Return whether a new note only restates a still valid note stored by the same client."""
    return (
        not capsule.exclusion(writer.now)
        and not (admitted.valid_from or admitted.valid_to or capsule.valid_to)
        and not (admitted.item.supersedes or admitted.item.topic)
        and only_repeats(admitted.content, capsule.content)
        and any(earlier.by == writer.by for earlier in capsules.attestations(writer.tx, capsule.id))
    )


def _conflicting(tx: Transaction, checkout: Checkout, note: Capsule, now: int) -> list[str]:
    """List ids of current notes that contradict `note`, or cite an old state of the same lines."""
    rivals = set(conflicts.newest_with(tx, note, now))
    path, lines = _cited_lines(note)
    on_file = paths.citing(tx, Fence(note.project), [path], below=False) if lines else []
    for other in capsules.load(tx, sorted(on_file)[-_MOST_COMPARED:]):
        other_path, other_lines = _cited_lines(other)
        if other_lines and other_path == path and not other.exclusion(now):
            overlaps = lines.start in other_lines or other_lines.start in lines
            if overlaps and checkout.check(other).drift == "drifted":
                rivals.add(other.id)
    return list(map(capsule_id, sorted(rivals - {note.id})))


def _cited_lines(note: Capsule) -> tuple[str, range]:
    """Return the file and line range that a note cites. The range is empty if it cites no lines."""
    cited = placed_fingerprint(note.attestation.anchor, note.attestation.fingerprint)
    length = cited.hashes.length if isinstance(cited.hashes, Passage) else 0
    return cited.path, range(cited.line, cited.line + length)


def dropped(tx: Transaction, note: Capsule) -> list[str]:
    """Return the headings and list items that `note` lost from the version it replaces."""
    # Only a note with a topic, a name under which each new note replaces the last, is compared.
    if "topic" not in labels.of_capsule(tx, note.id):
        return []
    # Most writes have no topic, and should not wait for this.
    from difflib import get_close_matches

    earlier = capsules.load(tx, edges.targets(tx, "supersedes", note.id)[:1])
    before, after = _parts(earlier[0].content) if earlier else {}, _parts(note.content)
    added = [key for key in after if key not in before][:_MOST_COMPARED]
    gone = [key for key in before if key not in after][:_MOST_COMPARED]
    return [before[key] for key in gone if not get_close_matches(key, added, 1)][:_MOST_NAMED]


def _parts(text: str) -> dict[str, str]:
    """Return a Markdown text's headings and list items, keyed without case or extra spaces."""
    return {" ".join(fold(part).split()): part.strip() for part in re.findall(_PART, text)}


def work_limit_warning(context: Context, tagged: int) -> str | None:
    """Return a warning if tagging a task put more in progress than NMEMORY_WIP_LIMIT allows."""
    limit = (context.variable("NMEMORY_WIP_LIMIT") or "0").strip()
    if limit == "0":
        return None
    with context.store.read() as tx:
        capsule = capsules.get(tx, tagged)
        tasks = listing.in_progress(tx, capsule.project, context.clock()) if capsule else []
    if tagged not in tasks:
        return None
    if not (limit.isdecimal() and len(limit) < 10):
        return f"NMEMORY_WIP_LIMIT is {quoted(limit)}, and was ignored: set it to a whole number."
    if not 0 < int(limit) < len(tasks):
        return None
    others = [capsule_id(task) for task in tasks if task != tagged]
    named = ", ".join(others[:_MOST_NAMED]) + (", …" if others[_MOST_NAMED:] else "")
    return (
        f"{len(tasks)} tasks are now in progress, and the limit is {int(limit)}. "
        f"Finish one of the others, or take its tag off: {named}."
    )
