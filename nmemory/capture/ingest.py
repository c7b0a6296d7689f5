"""memory_ingest: one item, or a batch in which each stands or falls alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from nmemory.capture.hints import hints
from nmemory.context import Context
from nmemory.gate.capture import capture, outcome_row, rejected_row, tally
from nmemory.gate.items import Admitted, Item, admit
from nmemory.gate.writer import Writer, writing
from nmemory.model.errors import NMemoryError, misshapen
from nmemory.model.replies import Reply
from nmemory.store import capsules, derived


class IngestRequest(NamedTuple):
    """In a batch, an item of the wrong shape is held as its error, to be a rejected row."""

    items: Sequence[Item | NMemoryError]
    is_batch: bool = False

    @classmethod
    def schema(cls) -> dict[str, Any]:
        from nmemory.model.arguments import schema

        single = schema(Item)["properties"]
        bare = {
            name: {key: part[key] for key in ("type", "items") if key in part}
            for name, part in single.items()
        }
        items = {
            "type": "array",
            "items": {**schema(Item), "properties": bare},
            "description": "A batch, in place of all other arguments",
        }
        return {"type": "object", "properties": {**single, "items": items}}

    @classmethod
    def parse(cls, arguments: dict[str, Any]) -> Self:
        from nmemory.model.arguments import as_declared, parse

        others = dict(arguments)
        given = others.pop("items", None)
        if given in (None, ""):
            return cls([parse(Item, others)])
        batch = as_declared(given, {"type": "array", "items": {}}, "The batch")
        if not isinstance(batch, list) or any(value not in (None, "") for value in others.values()):
            raise misshapen(
                "items must be a list, and the only argument.",
                "Send one item's arguments, or items alone with each item's arguments inside.",
            )
        items: list[Item | NMemoryError] = []
        for place, raw in enumerate(batch):
            try:
                items.append(parse(Item, raw, f"items[{place}]"))
            except NMemoryError as error:
                items.append(error)
        return cls(items, is_batch=True)


def ingest(context: Context, request: IngestRequest) -> Reply:
    # Masking and scanning happen before the lock is taken, so that other writers do not wait.
    offered = [_admitted(item, context.project) for item in request.items]
    with writing(context, "memory_ingest") as writer:
        rows = [
            _outcome(writer, item, f"items[{place}]" if request.is_batch else "")
            for place, item in enumerate(offered)
        ]
    return tally(rows)


def _admitted(item: Item | NMemoryError, project: str) -> Admitted | NMemoryError:
    try:
        return admit(item, project) if isinstance(item, Item) else item
    except NMemoryError as error:
        return error


def _outcome(writer: Writer, item: Admitted | NMemoryError, where: str) -> Reply:
    if isinstance(item, NMemoryError):
        return rejected_row(item, where)
    nearby = {} if capsules.by_key(writer.tx, item.key) else hints(writer, item)
    try:
        with derived.savepoint(writer.tx):
            return outcome_row(item, capture(writer, item), nearby)
    except NMemoryError as error:
        return rejected_row(error, where)
