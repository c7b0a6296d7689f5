"""The tools that record or list aliases, vectors, outcomes and preferences beside the notes."""

import os
from typing import Annotated, TypeVar

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Alias, Outcome, Preference
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import alias_id, capsule_id
from nmemory.records.replies import FRAMED, LABELLED, Cursor, Reply, optional, page, parse_cursor
from nmemory.records.requests import request
from nmemory.safety.private_blocks import refuse_lone_tag
from nmemory.store import aliases, capsules, references, rows, vectors
from nmemory.text.words import fold

_Report = TypeVar("_Report", Outcome, Preference)
_ADVISORY = {
    Outcome: "An outcome is a report, not proof. It affects recall only by a falsifies edge.",
    Preference: "A preference is a report. It does not affect recall.",
}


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
    """Attach or retract a note's embedding. With no arguments, list the embeddings."""
    target = request.capsule_id or request.id
    if request.id not in (None, target):
        raise invalid("id and capsule_id name different capsules.", "Give only one of them.")
    parts = (target, request.embedding, request.model_tag)
    if parts == (None, None, None) and not request.retract:
        with context.read() as tx:
            models = vectors.listing(tx, parse_cursor(request.cursor))
            listed = ((number, _vector_row(number, model)) for number, model in models)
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
            return {**LABELLED, **_vector_row(number, model), **unkept}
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
    return {**LABELLED, **_vector_row(number, model), **recorded}


def _vector_row(number: int, model: vectors.EmbeddingModel) -> Reply:
    return {"capsule_id": capsule_id(number), "dimension": model.dimension, "model_tag": model.tag}


@request
class OutcomeRequest:
    description: str | None = None
    actor: Annotated[str | None, "Who observed it"] = None
    evidence_ref: Annotated[str | None, "A path, URL or run id"] = None
    capsule_id: Annotated[str | None, "The capsule it bears on"] = None
    cursor: Cursor = None


@request
class PreferenceRequest:
    preferred_id: str | None = None
    rejected_id: str | None = None
    context: Annotated[str | None, "What the choice was for"] = None
    actor: Annotated[str | None, "Who chose"] = None
    cursor: Cursor = None


def outcome(context: Context, request: OutcomeRequest) -> Reply:
    """Record a report of how something went, maybe about a note. With no arguments, list them."""
    if not (given := _given_arguments(request, ("description", "actor"))):
        return _listing(context, "outcomes", Outcome, request.cursor)
    fields, uid, project = Fields(), os.urandom(16).hex(), context.default_fence.project
    description = fields.text("description", given["description"])
    refuse_lone_tag(given["description"])
    actor = fields.name("actor", given["actor"])
    evidence = fields.optional("evidence_ref", request.evidence_ref)
    with writing(context, "memory_outcome") as writer:
        about = given.get("capsule_id")
        capsule = references.any_capsule(writer.tx, about) if about else None
        entry = Outcome(uid, description, actor, evidence, capsule, writer.at, project)
        return _record(writer, entry) | optional(masked=fields.masked)


def preference(context: Context, request: PreferenceRequest) -> Reply:
    """Record that one note was chosen over another. With no arguments, list such choices."""
    given = _given_arguments(request, ("preferred_id", "rejected_id", "context", "actor"))
    if not given:
        return _listing(context, "preferences", Preference, request.cursor)
    if request.preferred_id == request.rejected_id:
        raise invalid("preferred_id and rejected_id are the same.", "Name two different capsules.")
    fields, uid, project = Fields(), os.urandom(16).hex(), context.default_fence.project
    setting, actor = fields.text("context", given["context"]), fields.name("actor", given["actor"])
    with writing(context, "memory_preference") as writer:
        preferred = references.any_capsule(writer.tx, given["preferred_id"])
        rejected = references.any_capsule(writer.tx, given["rejected_id"])
        entry = Preference(uid, preferred, rejected, setting, actor, writer.at, project)
        return _record(writer, entry) | optional(masked=fields.masked)


def _given_arguments(request: object, required: tuple[str, ...]) -> dict[str, str]:
    """Return a request's non-blank arguments. Raise if it has some but lacks a required one."""
    given = {name: value for name, value in vars(request).items() if value and value.strip()}
    if given.pop("cursor", None) and given:
        raise invalid("cursor is for listing.", "Send it alone, or leave it out to record.")
    missing = [name for name in required if name not in given]
    if given and missing:
        hint = f"To record, give {', '.join(required)}. To list, give none."
        raise invalid(f"Missing or blank: {', '.join(missing)}.", hint)
    return given


def _record(writer: Writer, entry: _Report) -> Reply:
    recorded = _report_row(rows.insert(writer.tx, entry), entry)
    writer.journal(recorded["id"])
    return {**FRAMED, "advisory": _ADVISORY[type(entry)], "recorded": recorded}


def _listing(context: Context, name: str, kind: type[_Report], cursor: str | None) -> Reply:
    with context.read() as tx:
        entries = references.reports(tx, kind, (parse_cursor(cursor) or 0) + 1)
        shown = ((number, _report_row(number, entry)) for number, entry in entries)
        total = references.report_count(tx, kind)
        return {**FRAMED, "advisory": _ADVISORY[kind], **page(name, shown, total)}


def _report_row(number: int, entry: Outcome | Preference) -> Reply:
    if isinstance(entry, Outcome):
        about = entry.capsule and capsule_id(entry.capsule)
        row = {"id": f"out-{number}", "description": entry.description, "actor": entry.actor}
        return row | optional(evidence_ref=entry.evidence_ref, capsule_id=about) | {"at": entry.at}
    return {
        "id": f"pref-{number}",
        "preferred_id": capsule_id(entry.preferred),
        "rejected_id": capsule_id(entry.rejected),
        "context": entry.context,
        "actor": entry.actor,
        "at": entry.at,
    }
