"""memory_alias and memory_vector: give recall other words for a term, or a note's embedding."""

from typing import Annotated

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.records.definitions import Alias
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import alias_id, capsule_id
from nmemory.records.replies import LABELLED, Cursor, Reply, optional, page, parse_cursor
from nmemory.records.requests import request
from nmemory.store import aliases, capsules, references, rows, vectors
from nmemory.text.words import fold


@request
class AliasRequest:
    term: Annotated[str | None, "What is asked for"] = None
    alias: Annotated[str | None, "What to search as well"] = None
    retract: bool = False
    cursor: Cursor = None


def alias(context: Context, request: AliasRequest) -> Reply:
    """Record or retract an alias for a search term. With no arguments, list the aliases."""
    if request.term is None and request.alias is None and not request.retract:
        with context.read() as tx:
            found = aliases.listing(tx, parse_cursor(request.cursor))
            listed = ((n, {"term": row.term, "alias": row.alias, "at": row.at}) for n, row in found)
            return LABELLED | page("aliases", listed, aliases.count(tx))
    if request.term is None or request.alias is None:
        raise invalid("term and alias go together.", "Give both, or neither to list the aliases.")
    fields = Fields()
    term, other = fold(fields.name("term", request.term)), fold(fields.name("alias", request.alias))
    if not term or not other or term == other:
        hint = "Recall already ignores case and accents; give a different word."
        raise invalid("term and alias are empty, or differ only in case or accents.", hint)
    with writing(context, "memory_alias") as writer:
        if aliases.get(writer.tx, *aliases.marker_of(term, other)):
            raise invalid("This alias was forgotten, and cannot come back.", "Use other words.")
        before = aliases.get(writer.tx, term, other)
        was_active, active = other in aliases.of_term(writer.tx, term), not request.retract
        is_elsewhere = bool(before and before.active and not was_active)
        project = before.project if before and was_active else context.default_fence.project
        if active or (before and not is_elsewhere):
            # A pair is recorded once, so one that two projects teach holds in all.
            is_common = is_elsewhere or not context.default_fence.project
            at = before.at if before and was_active == active else writer.at
            row = Alias(term, other, active, at, writer.stamp(), None if is_common else project)
            rows.put(writer.tx, row)
        if was_active != active:
            writer.journal(alias_id(term))
        return {
            **LABELLED,
            "recorded": active,
            "already_recorded" if active else "retracted": was_active,
            "aliases_for_term": aliases.of_term(writer.tx, term),
            **optional(masked=fields.masked),
        }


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
