"""Formats the notes for a session's start as lines, for the hook and for `--brief`."""

from collections.abc import Container, Mapping
from functools import cache

from nmemory.browse.bootstrap import FIRST_TURNS, Pack, gives_way
from nmemory.render import frame

# In the order in which they are shown.
ROLES = ("handoff", "next action", "constraint", "trap", "decision", "ready")


def lines_of(
    pack: Pack,
    project: str,
    room: int,
    longest: Mapping[str, int],
    *,
    always: Container[str] = (),
    seen: Container[int] = (),
    overflow: int = 0,
) -> tuple[dict[int, str], int]:
    """Return a briefing's lines that fit `room` characters, by note, and the count left out.

    The roles in `always` come even past the room, and constraints up to `overflow` past it.
    Each text is cut at its role's `longest`.
    """
    evidence_of, turns = cache(pack.evidence), pack.in_turns()
    # A few of each section come before the constraints, so that those cannot crowd a section out.
    first = [*pack.entries("handoff", "next action"), *turns[:FIRST_TURNS]]
    first += pack.entries("constraint")
    # No constraint is cut while all of them fit, since its end may be its exception.
    sizes = [len(note.content) for note in pack.shown["constraint"]]
    if max(sizes, default=0) > longest["constraint"] and sum(sizes) < room + overflow:
        uncut = {**longest, "constraint": frame.WHOLE}
        lines = (frame.line(evidence_of(note), role, project, uncut[role]) for role, note in first)
        if sum(frame.length(line) + 1 for line in lines) < room + overflow:
            longest = uncut
    waiting = [*first, *turns[FIRST_TURNS:]]
    waiting.sort(key=lambda entry: entry[0] != "next action" and gives_way(entry[1]))
    left_out = sum(pack.totals.values()) - len(waiting)
    # A note with two roles is shown in the first.
    role_of = {note.id: role for role in reversed(ROLES) for note in pack.shown[role]}
    sections: dict[str, dict[int, str]] = {role: {} for role in ROLES}
    full, texts = set(), set()
    for role, capsule in waiting:
        if capsule.id in seen or role_of[capsule.id] != role:
            continue
        if role not in full:
            evidence = evidence_of(capsule)
            if (text := (role, evidence.copy_key())) in texts:
                continue
            texts.add(text)
            line = frame.line(evidence, role, project, longest[role])
            if role in always or frame.length(line) < room + overflow * (role == "constraint"):
                room -= frame.length(line) + 1
                sections[role][capsule.id] = line
                continue
        # Within a section the order is the priority, so nothing later takes this one's place.
        full.add(role)
        left_out += 1
    return {n: line for section in sections.values() for n, line in section.items()}, left_out
