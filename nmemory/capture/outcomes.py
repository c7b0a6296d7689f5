"""memory_outcome and memory_preference: record what happened, and which note was preferred."""

import os
from typing import Annotated, TypeVar

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Outcome, Preference
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Cursor, Reply, optional, page, parse_cursor
from nmemory.records.requests import request
from nmemory.safety.private_blocks import refuse_lone_tag
from nmemory.store import references, rows

_Report = TypeVar("_Report", Outcome, Preference)
_ADVISORY = {
    Outcome: "An outcome is a report, not proof. It affects recall only by a falsifies edge.",
    Preference: "A preference is a report. It does not affect recall.",
}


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
    """Record what someone observed to happen. With no arguments, list the outcomes."""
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
    """Record that one capsule was chosen over another. With no arguments, list such choices."""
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
    """Return the arguments that are not blank. Raise if a required one is missing among them."""
    given = {name: value for name, value in vars(request).items() if value and value.strip()}
    if given.pop("cursor", None) and given:
        raise invalid("cursor is for listing.", "Send it alone, or leave it out to record.")
    missing = [name for name in required if name not in given]
    if given and missing:
        raise invalid(
            f"Missing or blank: {', '.join(missing)}.",
            f"To record, give {', '.join(required)}. To list, give none.",
        )
    return given


def _record(writer: Writer, entry: _Report) -> Reply:
    recorded = _row(rows.insert(writer.tx, entry), entry)
    writer.journal(recorded["id"])
    return {**FRAMED, "advisory": _ADVISORY[type(entry)], "recorded": recorded}


def _listing(context: Context, name: str, kind: type[_Report], cursor: str | None) -> Reply:
    with context.read() as tx:
        entries = references.reports(tx, kind, (parse_cursor(cursor) or 0) + 1)
        shown = ((number, _row(number, entry)) for number, entry in entries)
        total = references.report_count(tx, kind)
        return {**FRAMED, "advisory": _ADVISORY[kind], **page(name, shown, total)}


def _row(number: int, entry: Outcome | Preference) -> Reply:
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
