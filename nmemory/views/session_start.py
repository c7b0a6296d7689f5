"""A session's start as lines of a frame, for the hook and for a brief memory_bootstrap."""

from collections.abc import Container, Mapping
from typing import NamedTuple

from nmemory.browse.bootstrap import FIRST_TURNS, Pack
from nmemory.views import frame

# In the order in which they are shown.
ROLES = ("handoff", "next action", "constraint", "trap", "decision", "ready")


class Lines(NamedTuple):
    # By capsule, in the order of ROLES.
    shown: dict[int, str]
    left_out: int


def lines_of(
    pack: Pack,
    project: str,
    room: int,
    longest: Mapping[str, int],
    *,
    always: Container[str] = (),
    seen: Container[int] = (),
) -> Lines:
    """What fits `room` characters, with a text cut at the `longest` for its role.

    The first few of each section come before the constraints, so that no number of those can
    crowd a section out. The roles in `always` come even past the room.
    """
    # A capsule with two roles is shown in the first.
    role_of = {it.id: role for role in reversed(ROLES) for it in pack.shown[role]}
    turns = pack.in_turns()
    waiting = [*pack.entries("handoff", "next action"), *turns[:FIRST_TURNS]]
    waiting += [*pack.entries("constraint"), *turns[FIRST_TURNS:]]
    left_out = sum(pack.totals.values()) - len(waiting)
    sections: dict[str, dict[int, str]] = {role: {} for role in ROLES}
    full, texts = set(), set()
    for role, capsule in waiting:
        if capsule.id in seen or role_of[capsule.id] != role:
            continue
        if role not in full:
            evidence = pack.evidence(capsule)
            if (text := (role, evidence.copy_key())) in texts:
                continue
            texts.add(text)
            line = frame.line(evidence, role, project, longest[role])
            if role in always or frame.length(line) < room:
                room -= frame.length(line) + 1
                sections[role][capsule.id] = line
                continue
        # Within a section the order is the priority, so nothing later takes this one's place.
        full.add(role)
        left_out += 1
    return Lines(
        {n: line for section in sections.values() for n, line in section.items()}, left_out
    )
