"""Matches paths against globs as git does: `*` stays inside one name, and `**` spans folders."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

ANY_FOLDERS = "**"


def matches(glob: str, path: str) -> bool:
    """Return whether a glob matches the whole of a path."""
    parts = glob.split("/")
    *_, last = match_positions(parts, path.split("/"))
    return len(parts) in last


def match_positions(parts: Sequence[str], names: Sequence[str]) -> Iterator[set[int]]:
    """Yield the numbers of glob parts that may be matched, at the start and after each name."""
    reached = _skipping(parts, {0})
    yield reached
    for name in names:
        waiting = [at for at in reached if at < len(parts)]
        advanced = {at + 1 for at in waiting if name_matches(parts[at], name)}
        reached = _skipping(parts, advanced | {at for at in waiting if parts[at] == ANY_FOLDERS})
        yield reached


def name_matches(part: str, name: str) -> bool:
    """Return whether one part of a glob matches one name in a path."""
    # A name also matches itself, so that a folder called `[id]` needs no escapes.
    if part == name or is_literal(part):
        return part == name
    if "\\" in part:
        part = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], part)
    return fnmatchcase(name, part.replace("[^", "[!"))


def is_literal(part: str) -> bool:
    """Return whether a part of a glob has no wildcard or escape."""
    return not any(char in part for char in "*?[\\")


def _skipping(parts: Sequence[str], reached: set[int]) -> set[int]:
    """Add the positions after each `**`, which may match no folder at all except at the end."""
    for at, part in enumerate(parts[:-1]):
        if at in reached and part == ANY_FOLDERS:
            reached.add(at + 1)
    return reached
