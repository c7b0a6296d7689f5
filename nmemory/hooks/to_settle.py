"""Offers a session's start a few notes whose cited lines have changed, for the agent to settle."""

from typing import NamedTuple

from nmemory.browse.bootstrap import Pack
from nmemory.context import Context
from nmemory.records.anchors import cited_path
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import counted
from nmemory.render import frame
from nmemory.store import capsules, listing
from nmemory.system.os_calls import join_command

_MOST_OFFERED = 3
# Besides those of the briefing, this many of the newest notes that cite a file are checked.
_MOST_CHECKED = 100
_LONGEST = 300
_REQUEST = (
    "Some notes cite lines that have changed. When your task allows, check each, and settle it "
    "with memory_mark (still_true, done or obsolete) or supersede it:"
)


class Unsettled(NamedTuple):
    """The notes to settle, each with its line, and the text that asks for that."""

    notes: list[Capsule]
    lines: dict[int, str]
    request: str


def unsettled(context: Context, pack: Pack, shown: set[int]) -> Unsettled:
    """Choose the drifted notes to offer, those of the briefing first, and count the others."""
    cited = sorted({row[0] for row in listing.cited_files(pack.tx, context.project, pack.now)})
    newest = capsules.load(pack.tx, reversed(cited[-_MOST_CHECKED:]))
    briefed = [note for _, note in pack.entries("constraint", "next action", "trap", "decision")]
    drifted = [
        note
        for note in dict.fromkeys(briefed + newest)
        if note.id not in context.withheld and _is_agents_to_settle(note, pack.now)
        if (check := pack.check(note)).warning
        if note.attestation.fingerprint or check.changed_ties
    ]
    offered = [note for note in drifted if note.id not in shown][:_MOST_OFFERED]
    if not offered:
        return Unsettled([], {}, "")
    named = ", ".join(_what_changed(note, pack) for note in offered)
    request = [f"{_REQUEST} {named}."]
    if others := len(drifted) - len(offered):
        count = "At least " * (len(cited) > _MOST_CHECKED) + counted(others, "more note")
        request.append(f"{count} with changed lines: the user can run `nmemory review`.")
    lines = {n.id: frame.line(pack.evidence(n), None, context.project, _LONGEST) for n in offered}
    return Unsettled(offered, lines, "\n".join(request))


def _is_agents_to_settle(note: Capsule, now: int) -> bool:
    """Return whether a note is open, and is neither imported nor the team's."""
    is_own = note.attestation.origin != "import" and not is_shared(note.id)
    is_open = not (note.corrupt or note.is_done(now))
    return is_own and is_open


def _what_changed(note: Capsule, pack: Pack) -> str:
    """Name a note with the command that shows the change, since the hook runs no git itself."""
    attestation, parts = note.attestation, []
    places = (attestation, *pack.check(note).changed_ties)
    paths = dict.fromkeys(cited_path(place.anchor, place.fingerprint) for place in places)
    if attestation.commit and any(paths):
        command = join_command(["git", "diff", attestation.commit[:10], "--", *filter(None, paths)])
        parts.append(f"see {frame.quoted(command, _LONGEST)}")
    if attestation.branch and attestation.branch != pack.checkout.branch:
        parts.append(f"noted on the branch {frame.named(attestation.branch)}")
    return capsule_id(note.id) + (f" ({'; '.join(parts)})" if parts else "")
