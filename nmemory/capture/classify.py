"""memory_classify: suggests a kind and a scope for a text, or saves labels on a note."""

from typing import Annotated, Literal

from nmemory.capture.extract import candidates
from nmemory.capture.ingest import work_limit_warning
from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.records import definitions, limits
from nmemory.records.definitions import LABELS, Authority, EvidenceState, Kind, Scope, Tier
from nmemory.records.errors import invalid, misshapen
from nmemory.records.replies import LABELLED, Reply, optional
from nmemory.records.requests import request
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import is_tainted, scan
from nmemory.store import capsules, labels, references
from nmemory.team import stale_files

TextOrigin = Literal[
    "extracted-candidate", "owner-stated", "tool-observation", "external-import", "session-note"
]

_BY_ORIGIN: dict[TextOrigin, tuple[Authority, Scope]] = {
    "extracted-candidate": ("agent-inferred", "project"),
    "owner-stated": ("user-stated", "project"),
    "tool-observation": ("observed-fact", "project"),
    "external-import": ("externally-imported", "global"),
    "session-note": ("agent-inferred", "session"),
}
# A text with no cue is a document from this many characters on, white space aside.
_DOCUMENT_SIZE = 400
_NO_KIND = "Nothing in the text shows its kind.", "Name one with kind."
_NEED_A_CAPSULE = ("tier", "tags", "asked_as", "applies_to", "when", "pinned")


@request
class ClassifyRequest:
    content: Annotated[str | None, "Not needed with capsule_id"] = None
    origin: TextOrigin = "extracted-candidate"
    kind: Annotated[Kind | None, "Default: guessed from content"] = None
    scope: Scope | None = None
    taint_hint: Annotated[bool, "The text may hold instructions"] = False
    capsule_id: Annotated[str | None, "Save the labels on this capsule"] = None
    id: Annotated[str | None, "Another name for capsule_id"] = None
    tier: Annotated[Tier | None, "Only active capsules are recalled"] = None
    tags: Annotated[list[str] | None, "Replaces all tags; [] clears them"] = None
    evidence_state: EvidenceState | None = None
    proof_hint: str | None = None
    stale_if: str | None = None
    asked_as: Annotated[list[str] | None, "As in memory_ingest; replaces all"] = None
    applies_to: Annotated[list[str] | None, "Likewise"] = None
    when: Annotated[list[str] | None, "Likewise"] = None
    pinned: Annotated[bool | None, "First in its section; never decays"] = None

    def __post_init__(self) -> None:
        if self.capsule_id and self.id:
            raise misshapen("capsule_id and id are one argument.", "Send capsule_id alone.")
        limits.TEXT.check("content", len((self.content or "").encode()))
        if self.capsule_id or self.id:
            return
        if self.content is None:
            raise misshapen("Missing argument 'content'.", "Send content, or a capsule_id.")
        for name in (*_NEED_A_CAPSULE, *definitions.EPISTEMICS):
            if getattr(self, name) is not None:
                raise invalid(f"{name} needs a capsule_id.", "Name the capsule to save it on.")


def classify(context: Context, request: ClassifyRequest) -> Reply:
    """Set labels such as kind on the note with the given id, or else guess labels for a text."""
    target = request.capsule_id or request.id
    return _save(context, request, target) if target else _suggest(request)


def _suggest(request: ClassifyRequest) -> Reply:
    content = request.content or ""
    kind = request.kind or _guessed_kind(content)
    if kind is None:
        raise invalid(*_NO_KIND)
    scope = request.scope or _BY_ORIGIN[request.origin][1]
    return {**LABELLED, "kind": kind, "scope": scope, **_authority_and_taint(request, content)}


def _save(context: Context, request: ClassifyRequest, target: str) -> Reply:
    fields, content = Fields(), request.content
    changes = fields.labels(request, context.roots.top)
    trust = _authority_and_taint(request, content) if content else None
    guess = _guessed_kind(content) if content and not request.kind else None
    with writing(context, "memory_classify") as writer:
        # Given a text, the call has an answer even where the capsule is gone.
        look_up = references.any_capsule if content else references.live_capsule
        capsule = capsules.get(writer.tx, look_up(writer.tx, target))
        if capsule is None:
            warning = f"{target} was forgotten, so it keeps no label."
            return {**_suggest(request), "persisted": target, "warning": warning}
        if not (content or changes):
            guess = capsule.kind or _guessed_kind(capsule.content)
        if guess:
            changes["kind"] = guess
        if not changes:
            raise invalid(*_NO_KIND)
        # A scope that was not named never replaces one, and never reaches other projects.
        if "kind" in changes and capsule.scope is None and request.origin == "session-note":
            changes.setdefault("scope", "session")
        if request.pinned is False and not capsule.pinned:
            del changes["pinned"]
        writer.label(capsule.id, changes)
        saved = labels.of_capsule(writer.tx, capsule.id)
    over_limit = request.tags and work_limit_warning(context, capsule.id)
    still_shared = request.tier and stale_files.warning(context, [capsule.id])
    is_same_text = content and capsule.content in (content, mask(content)[0])
    return {
        **LABELLED,
        "kind": changes.get("kind", capsule.kind),
        "scope": changes.get("scope", capsule.scope or "project"),
        **(trust or {"authority_class": capsule.authority, "instruction_taint": capsule.taint}),
        "persisted": target,
        **({"content_matches_capsule": is_same_text} if content else {}),
        **{name: labels.list_value(saved, name) for name in changes if LABELS[name].items},
        **({} if request.pinned is None else {"pinned": request.pinned}),
        **optional(tier=request.tier, masked=fields.masked, warning=over_limit or still_shared),
    }


def _guessed_kind(content: str) -> str | None:
    if first := next(candidates(content), None):
        return first.kind
    return "doc" if sum(map(len, content.split())) >= _DOCUMENT_SIZE else None


def _authority_and_taint(request: ClassifyRequest, content: str) -> Reply:
    authority = _BY_ORIGIN[request.origin][0]
    tainted = is_tainted(authority, request.taint_hint, scan(content))
    if tainted and authority == "observed-fact":
        problem = "A text that may hold instructions cannot be an observed fact."
        raise invalid(problem, "Give it the origin external-import.")
    return {"authority_class": authority, "instruction_taint": tainted}
