"""Matches paths against globs as git does: `*` stays inside one name, and `**` spans folders."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

ANY_FOLDERS = "**"


def matches(glob: str, path: str) -> bool:
    """Whether the whole of a path fits."""
    parts = glob.split("/")
    *_, last = progress(parts, path.split("/"))
    return len(parts) in last


def progress(parts: Sequence[str], names: Sequence[str]) -> Iterator[set[int]]:
    """Before the first name of a path and after each: how many of a glob's parts may be used up."""
    reached = _skipping(parts, {0})
    yield reached
    for name in names:
        waiting = [at for at in reached if at < len(parts)]
        advanced = {at + 1 for at in waiting if fits(parts[at], name)}
        reached = _skipping(parts, advanced | {at for at in waiting if parts[at] == ANY_FOLDERS})
        yield reached


def fits(part: str, name: str) -> bool:
    """A name also fits itself, so that a folder called `[id]` needs no escapes."""
    if part == name or is_literal(part):
        return part == name
    if "\\" in part:
        part = re.sub(r"\\(.)", lambda it: f"[{it[1]}]" if it[1] in "*?[" else it[1], part)
    return fnmatchcase(name, part.replace("[^", "[!"))


def is_literal(part: str) -> bool:
    return not any(char in part for char in "*?[\\")


def _skipping(parts: Sequence[str], reached: set[int]) -> set[int]:
    """`**` may stand for no folder at all, except at the end."""
    for at, part in enumerate(parts[:-1]):
        if at in reached and part == ANY_FOLDERS:
            reached.add(at + 1)
    return reached
