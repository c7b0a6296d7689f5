"""A session's start as lines of a frame, for the hook and for a brief memory_bootstrap."""

from collections.abc import Callable, Container, Mapping
from functools import cache
from typing import NamedTuple

from nmemory.browse.bootstrap import FIRST_TURNS, Pack
from nmemory.records.definitions import Capsule
from nmemory.render import frame
from nmemory.workspace.evidence import Evidence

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

    The roles in `always` come even past the room. A constraint is not cut while all else fits,
    since its end may be its exception. If constraints are left out, those from files are shown as
    an outline instead, which holds more of them.
    """
    evidence = cache(pack.evidence)

    def as_line(role: str, it: Evidence) -> str:
        return frame.line(it, role, project, longest[role])

    def uncut(role: str, it: Evidence) -> str:
        return frame.line(it, role, project, room) if role == "constraint" else as_line(role, it)

    rules = pack.shown["constraint"]
    if any(longest["constraint"] < len(it.content) < room for it in rules):
        lines, full = _fitting(pack, rules, evidence, uncut, room, (), seen)
        if not full:
            return lines
    lines, full = _fitting(pack, rules, evidence, as_line, room, always, seen)
    if "constraint" not in full:
        return lines
    from nmemory.render.outline import Outline

    outline = Outline(rules, project, longest["constraint"])

    def in_outline(role: str, it: Evidence) -> str:
        return outline.lines(it) if role == "constraint" else as_line(role, it)

    return _fitting(pack, outline.rules, evidence, in_outline, room, always, seen)[0]


def _fitting(
    pack: Pack,
    rules: list[Capsule],
    evidence_of: Callable[[Capsule], Evidence],
    as_line: Callable[[str, Evidence], str],
    room: int,
    always: Container[str],
    seen: Container[int],
) -> tuple[Lines, set[str]]:
    """The lines, and the roles that ran out of room.

    The first few of each section come before the constraints, so that no number of those can
    crowd a section out.
    """
    # A capsule with two roles is shown in the first.
    role_of = {it.id: role for role in reversed(ROLES) for it in pack.shown[role]}
    turns = pack.in_turns()
    waiting = [*pack.entries("handoff", "next action"), *turns[:FIRST_TURNS]]
    waiting += [*(("constraint", it) for it in rules), *turns[FIRST_TURNS:]]
    left_out = sum(pack.totals.values()) - len(waiting)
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
            line = as_line(role, evidence)
            if role in always or frame.length(line) < room:
                room -= frame.length(line) + 1
                sections[role][capsule.id] = line
                continue
        # Within a section the order is the priority, so nothing later takes this one's place.
        full.add(role)
        left_out += 1
    shown = {n: line for section in sections.values() for n, line in section.items()}
    return Lines(shown, left_out), full
