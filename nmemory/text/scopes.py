"""Matches paths against `applies_to`: globs from the repository's top, as in .gitignore."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain, islice, takewhile
from typing import NamedTuple

ANY_FOLDERS = "**"
_MOST_ALTERNATIVES = 32
_MOST_COMPARED = 32
_DEEPEST = 64


def match_positions(parts: Sequence[str], names: Sequence[str]) -> Iterator[set[int]]:
    """Yield how many of a glob's segments may have matched, before and after each path segment."""
    reached = _skipping(parts, {0})
    yield reached
    for name in names:
        waiting = [at for at in reached if at < len(parts)]
        advanced = {at + 1 for at in waiting if name_matches(parts[at], name)}
        reached = _skipping(parts, advanced | {at for at in waiting if parts[at] == ANY_FOLDERS})
        yield reached


def name_matches(part: str, name: str) -> bool:
    """Return whether one segment of a glob matches one file or folder name."""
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
    """Extend a set of positions in a glob past any `**` there, since it may match no folder."""
    for at, part in enumerate(parts[:-1]):
        if at in reached and part == ANY_FOLDERS:
            reached.add(at + 1)
    return reached


class Glob(NamedTuple):
    """One parsed glob of an `applies_to`, split at its slashes."""

    # Empty for the whole repository.
    parts: tuple[str, ...]
    is_exception: bool

    @property
    def prefix(self) -> tuple[str, ...]:
        """Return the glob's leading path segments, up to the first with a wildcard."""
        return tuple(takewhile(is_literal, self.parts))

    def covers(self, names: list[str]) -> bool:
        """Return whether the glob matches the path with these names, or a folder above it."""
        return any(len(self.parts) in reached for reached in match_positions(self.parts, names))


class Scope:
    """The files that a note applies to, given by gitignore-style globs with `!` exceptions."""

    def __init__(self, written: Iterable[str]) -> None:
        alternatives = (islice(_expanded(text), _MOST_ALTERNATIVES) for text in written)
        self._all = list(map(_parsed, chain.from_iterable(alternatives)))
        # Exceptions alone are exceptions from everything.
        if all(glob.is_exception for glob in self._all):
            self._all.insert(0, Glob((), False))
        self.globs = [glob for glob in self._all if not glob.is_exception]

    def covers(self, path: str) -> bool:
        last = self._last_covering(_names(path))
        return bool(last and not last.is_exception)

    def reaches_into(self, folder: str) -> bool:
        """Return whether the globs may match a folder or anything inside it."""
        names = _names(folder)
        last = self._last_covering(names)
        if last and not last.is_exception:
            return True
        later = self._all[self._all.index(last) :] if last else self._all
        included = (glob for glob in later if not glob.is_exception)
        return any([*match_positions(glob.parts, names)][-1] for glob in included)

    def is_disjoint(self, other: "Scope") -> bool:
        """Return whether no file can be in both scopes. In doubt, return False."""
        if max(len(self.globs), len(other.globs)) > _MOST_COMPARED:
            return False
        return not any(
            other.reaches_into("/".join(ours.prefix))
            and self.reaches_into("/".join(theirs.prefix))
            and _overlap(ours.parts, theirs.parts)
            for ours in self.globs
            for theirs in other.globs
        )

    def _last_covering(self, names: list[str]) -> Glob | None:
        return next((glob for glob in reversed(self._all) if glob.covers(names)), None)


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")][:_DEEPEST]


def _expanded(text: str) -> Iterator[str]:
    """Yield each glob that the `{a,b}` alternatives in a text stand for."""
    group = re.search(r"\{([^{},]*,[^{}]*)\}", text) if "{" in text else None
    if group:
        for choice in group[1].split(","):
            yield from _expanded(text[: group.start()] + choice.strip() + text[group.end() :])
    else:
        yield text


def _parsed(text: str) -> Glob:
    body = text.removeprefix("!")
    parts = _names(body)
    if "/" not in body.rstrip("/"):
        parts.insert(0, ANY_FOLDERS)
    while parts[-1:] == [ANY_FOLDERS]:
        parts.pop()
    return Glob(tuple(parts), body != text)


def _overlap(ours: tuple[str, ...], theirs: tuple[str, ...]) -> bool:
    """Return whether two globs may match the same file."""
    # Nobody means `frontend/` and `backend/` to meet in `frontend/backend/`.
    is_bare = all(len(parts) == 2 and parts[0] == ANY_FOLDERS for parts in (ours, theirs))
    if is_bare and _is_file(ours) == _is_file(theirs):
        return _may_be_equal(ours[1], theirs[1])
    one, two = (parts if _is_file(parts) else (*parts, ANY_FOLDERS) for parts in (ours, theirs))

    @cache
    def meet(i: int, j: int) -> bool:
        if i == len(one) or j == len(two):
            return {*one[i:], *two[j:]} <= {ANY_FOLDERS}
        if ANY_FOLDERS in (one[i], two[j]):
            return meet(i + 1, j) or meet(i, j + 1)
        return _may_be_equal(one[i], two[j]) and meet(i + 1, j + 1)

    return meet(0, 0)


def _is_file(parts: tuple[str, ...]) -> bool:
    """Return whether a glob ends in a name with an extension, unlike `conf.d` or `.github`."""
    return bool(parts) and "." in parts[-1][1:] and not parts[-1].endswith(".d")


def _may_be_equal(one: str, two: str) -> bool:
    if is_literal(one) or is_literal(two):
        return name_matches(one, two) or name_matches(two, one)
    ends = [re.split(r"[*?\[\]\\]", part) for part in (one, two)]
    start, longer_start = sorted((pieces[0] for pieces in ends), key=len)
    end, longer_end = sorted((pieces[-1] for pieces in ends), key=len)
    return longer_start.startswith(start) and longer_end.endswith(end)
