"""memory_vector: attaches a caller's embedding to a capsule, takes one off, or lists them."""

from typing import Annotated

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id
from nmemory.records.paging import Cursor, page, parse_cursor
from nmemory.records.replies import LABELLED, Reply, optional
from nmemory.records.requests import request
from nmemory.store import capsules, references, vectors


@request
class VectorRequest:
    capsule_id: str | None = None
    id: Annotated[str | None, "Same as capsule_id"] = None
    embedding: list[float] | None = None
    model_tag: Annotated[str | None, "A store holds vectors of one model"] = None
    retract: bool = False
    cursor: Cursor = None


def vector(context: Context, request: VectorRequest) -> Reply:
    """Attach or retract a capsule's embedding. With no arguments, list the embeddings."""
    target = request.capsule_id or request.id
    if request.id not in (None, target):
        raise invalid("id and capsule_id name different capsules.", "Give only one of them.")
    parts = (target, request.embedding, request.model_tag)
    if parts == (None, None, None) and not request.retract:
        with context.read() as tx:
            models = vectors.listing(tx, parse_cursor(request.cursor))
            listed = ((number, _row(number, model)) for number, model in models)
            return LABELLED | page("vectors", listed, vectors.count(tx))
    if target and request.retract:
        with writing(context, "memory_vector") as writer:
            if removed := vectors.remove(writer.tx, references.any_capsule(writer.tx, target)):
                writer.journal(target)
        return {**LABELLED, "capsule_id": target, "recorded": False, "retracted": removed}
    if target is None or request.embedding is None or request.model_tag is None:
        hint = "Give all three; or capsule_id and retract; or nothing, to list the vectors."
        raise invalid("capsule_id, embedding and model_tag go together.", hint)
    return _attach(context, target, request.embedding, request.model_tag)


def _attach(context: Context, target: str, embedding: list[float], model_tag: str) -> Reply:
    fields, data = Fields(), vectors.packed("embedding", embedding)
    model = vectors.EmbeddingModel(fields.name("model_tag", model_tag).strip(), len(data) // 4)
    with writing(context, "memory_vector") as writer:
        number = references.any_capsule(writer.tx, target)
        if capsules.tombstone(writer.tx, number):
            # An embedding is derived from the text, and must not outlive it.
            warning = f"{target} was forgotten, so it keeps no vector."
            unkept = {"recorded": False, "replaced": False, "warning": warning}
            return {**LABELLED, **_row(number, model), **unkept}
        stored = vectors.model(writer.tx)
        if stored and stored != model:
            raise invalid(
                f"This store holds {stored.dimension}-dimension vectors of {quoted(stored.tag)}, "
                f"not {model.dimension}-dimension ones of {quoted(model.tag)}.",
                "Embed with the same model, or retract every stored vector first.",
            )
        replaced = vectors.put(writer.tx, number, model.tag, writer.at, data)
        writer.journal(target)
    recorded = {"recorded": True, "replaced": replaced, **optional(masked=fields.masked)}
    return {**LABELLED, **_row(number, model), **recorded}


def _row(number: int, model: vectors.EmbeddingModel) -> Reply:
    return {"capsule_id": capsule_id(number), "dimension": model.dimension, "model_tag": model.tag}
