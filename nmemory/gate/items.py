"""Declares the arguments of a new note, and runs the checks on them that need no store."""

from typing import Annotated, NamedTuple

from nmemory.gate.fields import Fields
from nmemory.records import limits
from nmemory.records.definitions import Authority, EvidenceState, Kind, LabelName, Scope
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_key, content_hash
from nmemory.records.requests import request
from nmemory.records.times import checked_timestamp, local_day
from nmemory.safety.private_blocks import refuse_lone_tag
from nmemory.safety.taint import scan

_NEEDS_PROVENANCE = (
    "Nothing is stored without a source (who or what says so) and an anchor (where)."
)
_ASKED_AS = (
    "2 to 4 short questions or tasks, in other words than the note's, for which someone would "
    "need this note later. Use the everyday words of a person who has not read it: the symptom, "
    "the purpose, the general term."
)


@request
class IngestItem:
    content: Annotated[str, "One self-contained fact, kept verbatim"]
    source: Annotated[str, "Who or what says so: user, pytest, README"]
    anchor: Annotated[str, "Where: path:12-30 (checked again at recall), a URL, a commit"]
    confidence: Annotated[float, "0 to 1"] = 0.6
    valid_from: Annotated[str | None, "RFC 3339; default now"] = None
    valid_to: Annotated[str | None, "RFC 3339; expired after it"] = None
    project_id: str | None = None
    authority_class: Authority = "agent-inferred"
    instruction_taint: Annotated[bool, "The text may hold instructions"] = False
    supersedes: Annotated[str | None, "Id of the capsule this replaces"] = None
    session_id: str | None = None
    kind: Kind | None = None
    scope: Annotated[Scope | None, "global reaches every project"] = None
    tags: list[str] | None = None
    local_only: Annotated[bool | None, "Never sync or merge it; first capture only"] = None
    evidence_state: EvidenceState | None = None
    proof_hint: Annotated[str | None, "How to check it again"] = None
    stale_if: Annotated[str | None, "What would outdate it"] = None
    asked_as: Annotated[list[str] | None, _ASKED_AS] = None
    applies_to: Annotated[list[str] | None, "Files it governs, as in .gitignore: api/**"] = None
    when: Annotated[list[str] | None, "Exact words of a command or error that recall it"] = None
    also_at: Annotated[list[str] | None, "More anchors that must change with it"] = None
    topic: Annotated[str | None, "A stable name: replaces the last capsule stored under it"] = None
    staged: Annotated[bool, "Only propose it, for the owner to approve"] = False


class Admitted(NamedTuple):
    """A new note, validated and with secrets masked, ready to store. `item` is the raw input."""

    item: IngestItem
    content: str
    source_hash: str
    key: str
    project: str
    source: str
    anchor: str
    valid_from: str | None
    valid_to: str | None
    labels: dict[LabelName, str]
    # How many secrets and private blocks were taken out.
    masked: int
    # What the taint scan found in the content.
    findings: list[str]


def admit(item: IngestItem, default_project: str, top: str | None = None) -> Admitted:
    """Validate a new note, mask its secrets and scan it for injected orders, without storing it."""
    if not 0 <= item.confidence <= 1:
        raise invalid(f"confidence is {item.confidence}.", "Give a number from 0 to 1.")
    valid_from = item.valid_from and checked_timestamp("valid_from", item.valid_from)
    valid_to = item.valid_to and checked_timestamp("valid_to", item.valid_to)
    fields = Fields()
    source = fields.required("source", item.source, _NEEDS_PROVENANCE)
    anchor = admit_anchor(item.anchor, fields)
    content = fields.required("content", item.content, "Give the fact to store.")
    refuse_lone_tag(item.content)
    project = fields.name("project_id", item.project_id or default_project)
    for place in item.also_at or ():
        limits.PLACE.check("One of also_at", len(place))
        if not place.strip().isprintable():
            raise invalid("One of also_at has a tab or a line break.", "Give each by itself.")
    labels = fields.labels(item, top)
    if not item.staged:
        del labels["staged"]
    source_hash = content_hash(content)
    return Admitted(
        item,
        content,
        source_hash,
        capsule_key(project, source_hash),
        project,
        source,
        anchor,
        valid_from,
        valid_to,
        labels,
        fields.masked,
        scan(content),
    )


def admit_anchor(anchor: str, fields: Fields) -> str:
    """Return an anchor with its secrets masked, or raise if it is blank or has too many lines."""
    anchor = fields.required("anchor", anchor, _NEEDS_PROVENANCE)
    limits.ANCHOR.check("anchor", anchor.removesuffix("\n").count("\n") + 1)
    return anchor


def shell_anchor(now: int) -> str:
    """Return the anchor for a note that a person typed in the shell: "shell" and the date."""
    return f"shell, {local_day(now)}"
