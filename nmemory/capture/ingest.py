"""memory_ingest: stores one note, or a batch in which each is stored or rejected by itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from nmemory.capture import hints
from nmemory.capture.hints import Hints
from nmemory.context import Context
from nmemory.gate.corrections import require_lasting_heir
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import Captured, capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.errors import NMemoryError, misshapen
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import Reply, one_warning, optional
from nmemory.store import capsules, derived
from nmemory.team import stale_files
from nmemory.workspace.drift import Checkout

_NO_WORDINGS = "Without asked_as, only its own words will find it."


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


class Stored:
    """A note that was stored or was already known, with the hints and warnings for its caller."""

    def __init__(self, admitted: Admitted, captured: Captured) -> None:
        self.admitted, self.captured = admitted, captured
        self.warning = one_warning(self._why_duplicate(), captured.hidden, captured.anchor_warning)
        self.hints: Hints | None = None
        self.lacks_wordings = False
        self.conflicts_with: list[str] = []
        self.dropped: list[str] = []

    def _why_duplicate(self) -> str | None:
        """Explain why a text that its caller may take for new is a duplicate, if it is one."""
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
            **(self.hints.reply() if self.hints else {"dedup_hint": None}),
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
            _store_or_reject(writer, item, f"items[{place}]" if request.is_batch else "")
            for place, item in enumerate(offered)
        ]
        stored = [outcome for outcome in outcomes if isinstance(outcome, Stored)]
        checkout = Checkout(context.roots, writer.tx)
        for row in stored:
            note = capsules.get(writer.tx, row.captured.number)
            if note and not note.exclusion(writer.now):
                row.conflicts_with = hints.conflicting(writer.tx, checkout, note, writer.now)
                row.dropped = hints.dropped(writer.tx, note) if row.captured.superseded else []
    for row in stored:
        number, old = row.captured.number, row.captured.superseded
        over_limit = hints.work_limit_warning(context, number) if row.admitted.item.tags else None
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


def _store_or_reject(
    writer: Writer, item: Admitted | NMemoryError, where: str
) -> Stored | Rejected:
    if isinstance(item, NMemoryError):
        return Rejected(item, where)
    alike = None if capsules.by_key(writer.tx, item.key) else hints.similar_notes(writer, item)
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
        stored.hints, stored.lacks_wordings = alike, not item.item.asked_as
    return stored
