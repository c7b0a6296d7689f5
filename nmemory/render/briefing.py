"""Formats the notes for a session's start as lines, for the hook and for `--brief`."""

from collections.abc import Callable, Container, Mapping
from functools import cache
from typing import NamedTuple

from nmemory.browse.bootstrap import FIRST_TURNS, Pack, gives_way
from nmemory.records.definitions import Capsule
from nmemory.render import frame
from nmemory.workspace.evidence import Evidence

# In the order in which they are shown.
ROLES = ("handoff", "next action", "constraint", "trap", "decision", "ready")


class Lines(NamedTuple):
    """The lines of a briefing, and how many notes did not fit."""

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
    overflow: int = 0,
) -> Lines:
    """Return the lines that fit `room` characters, each text cut at its role's `longest`.

    The roles in `always` come even past the room, and constraints up to `overflow` past it. No
    constraint is cut while all of them fit, since its end may be its exception.
    """
    evidence_of = cache(pack.evidence)

    def as_line(role: str, note: Evidence) -> str:
        return frame.line(note, role, project, longest[role])

    def uncut(role: str, note: Evidence) -> str:
        return (
            frame.line(note, role, project, room + overflow)
            if role == "constraint"
            else as_line(role, note)
        )

    rules = pack.shown["constraint"]
    if any(longest["constraint"] < len(note.content) < room + overflow for note in rules):
        lines, full = _fitting(pack, evidence_of, uncut, room, (), seen, overflow)
        if full.isdisjoint(("constraint", "handoff", "next action")):
            return lines
    return _fitting(pack, evidence_of, as_line, room, always, seen, overflow)[0]


def _fitting(
    pack: Pack,
    evidence_of: Callable[[Capsule], Evidence],
    as_line: Callable[[str, Evidence], str],
    room: int,
    always: Container[str],
    seen: Container[int],
    overflow: int,
) -> tuple[Lines, set[str]]:
    """Return the lines that fit, and the roles that ran out of room.

    The first few of each section come before the constraints, so that no number of those can crowd
    a section out. Imported notes get only the room that the others leave.
    """
    # A capsule with two roles is shown in the first.
    role_of = {note.id: role for role in reversed(ROLES) for note in pack.shown[role]}
    turns = pack.in_turns()
    waiting = [*pack.entries("handoff", "next action"), *turns[:FIRST_TURNS]]
    waiting += [*pack.entries("constraint"), *turns[FIRST_TURNS:]]
    waiting.sort(key=lambda entry: entry[0] != "next action" and gives_way(entry[1]))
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
            if role in always or frame.length(line) < room + overflow * (role == "constraint"):
                room -= frame.length(line) + 1
                sections[role][capsule.id] = line
                continue
        # Within a section the order is the priority, so nothing later takes this one's place.
        full.add(role)
        left_out += 1
    shown = {number: line for section in sections.values() for number, line in section.items()}
    return Lines(shown, left_out), full
