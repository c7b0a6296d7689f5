"""memory_mark: lets an agent settle a note as still true, done or obsolete.

It does what the owner's verbs do, but it approves nothing and never vouches in the owner's name.
"""

from typing import Annotated, Literal

from nmemory.context import Context
from nmemory.gate.writer import Writer
from nmemory.records.definitions import Capsule
from nmemory.records.errors import invalid
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, optional
from nmemory.records.requests import request
from nmemory.review import owner_verbs
from nmemory.review.owner_verbs import Marked


@request
class MarkRequest:
    id: str
    verdict: Literal["still_true", "done", "obsolete"]
    anchor: Annotated[str | None, "If its lines moved"] = None

    def __post_init__(self) -> None:
        if self.anchor and self.verdict != "still_true":
            raise invalid("anchor goes only with the verdict still_true.", "Leave it out.")


def mark(context: Context, request: MarkRequest) -> Reply:
    """Renew a note, mark it done or archive it, and return what changed."""
    if request.verdict == "still_true":
        marks = owner_verbs.confirm(context, [request.id], request.anchor, _renew, "memory_mark")
    else:
        settle = owner_verbs.done_one if request.verdict == "done" else _archive
        marks = owner_verbs.mark_all(context, "memory_mark", [request.id], settle)
    return {**FRAMED, **marks.marked[0].reply(marks.now), **optional(warning=marks.warning)}


def _renew(writer: Writer, capsule: Capsule, anchor: str | None) -> Marked:
    if reason := capsule.exclusion(writer.now):
        hint = "Only a current note can be renewed, and only the owner approves a proposal."
        raise invalid(f"{capsule_id(capsule.id)} is {reason}.", hint)
    return owner_verbs.renew_one(writer, capsule, anchor)


def _archive(writer: Writer, capsule: Capsule) -> Marked:
    if capsule.pinned or capsule.proposed:
        name, state = capsule_id(capsule.id), "pinned" if capsule.pinned else "a proposal"
        raise invalid(f"{name} is {state}.", f"Ask the owner to run `nmemory archive {name}`.")
    return owner_verbs.archive_one(writer, capsule)
