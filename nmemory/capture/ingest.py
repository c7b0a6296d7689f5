"""memory_ingest: one item, or a batch in which each is stored or rejected by itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from nmemory.capture import work_limit
from nmemory.capture.ingest_results import Hints, Ingested, Rejected, Stored
from nmemory.context import Context
from nmemory.gate.corrections import current_version
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError, misshapen
from nmemory.records.ids import capsule_id
from nmemory.records.replies import rounded
from nmemory.store import capsules, derived
from nmemory.store.index import similar
from nmemory.team import stale_files
from nmemory.text.similarity import only_repeats
from nmemory.text.words import index_words


class IngestRequest(NamedTuple):
    """In a batch, an item of the wrong shape is held as its error, to be a rejected row."""

    items: Sequence[IngestItem | NMemoryError]
    is_batch: bool = False

    @classmethod
    def schema(cls) -> dict[str, Any]:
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
    # Masking and scanning happen before the lock is taken, so that other writers do not wait.
    offered = [_admitted(item, context) for item in request.items]
    with writing(context, "memory_ingest") as writer:
        outcomes = [
            _outcome(writer, item, f"items[{place}]" if request.is_batch else "")
            for place, item in enumerate(offered)
        ]
    for place, it in enumerate(outcomes):
        if isinstance(it, Stored):
            outcomes[place] = _with_warnings(context, it)
    items = [it.admitted.item for it in outcomes if isinstance(it, Stored)]
    is_unplaced = any(not it.project_id and it.scope != "global" for it in items)
    return Ingested(outcomes, context.write_warning if is_unplaced else None)


def _with_warnings(context: Context, it: Stored) -> Stored:
    """Adds those that are known only after the commit."""
    if it.admitted.item.tags:
        it = it._replace(too_many=work_limit.warning(context, it.done.number))
    if it.done.superseded:
        it = it._replace(still_shared=stale_files.warning(context, [it.done.superseded]))
    return it


def _admitted(item: IngestItem | NMemoryError, context: Context) -> Admitted | NMemoryError:
    try:
        return (
            admit(item, context.project, context.roots.top)
            if isinstance(item, IngestItem)
            else item
        )
    except NMemoryError as error:
        return error


def _outcome(writer: Writer, item: Admitted | NMemoryError, where: str) -> Stored | Rejected:
    if isinstance(item, NMemoryError):
        return Rejected(item, where)
    hints = None if capsules.by_key(writer.tx, item.key) else _hints(writer, item)
    try:
        with derived.savepoint(writer.tx):
            done = capture(writer, item)
    except NMemoryError as error:
        return Rejected(error, where)
    # A converted store knows a text with a secret under the key that it had unmasked.
    if not done.is_new:
        return Stored(item, done)
    return Stored(item, done, hints, lacks_wordings=not item.item.asked_as)


def _hints(writer: Writer, admitted: Admitted) -> Hints | None:
    """For text that is not in the index yet."""
    scores = dict(similar(writer.tx, set(index_words(admitted.content))))
    replaced = current_version(writer, admitted.project, admitted.labels.get("topic"))
    alike = {
        (capsule_id(capsule.id), rounded(scores[capsule.id])): capsule
        for capsule in (capsules.load(writer.tx, scores) if scores else ())
        if not (capsule.superseded or capsule.id == replaced)
        if capsule_id(capsule.id) != admitted.item.supersedes
    }
    if not alike:
        return None
    own = {scored: it for scored, it in alike.items() if it.project == admitted.project}
    repeated = next((name for (name, _), it in own.items() if _repeats(writer, admitted, it)), None)
    return Hints(next(iter(alike)), [scored for scored in own if not own[scored].barred], repeated)


def _repeats(writer: Writer, admitted: Admitted, capsule: Capsule) -> bool:
    return (
        not capsule.exclusion(writer.now)
        and not (admitted.valid_from or admitted.valid_to or capsule.valid_to)
        and not (admitted.item.supersedes or admitted.item.topic)
        and only_repeats(admitted.content, capsule.content)
        and any(each.by == writer.by for each in capsules.attestations(writer.tx, capsule.id))
    )
