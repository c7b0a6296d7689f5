"""What `applies_to` means: globs from the repository's top, as in .gitignore.

A glob takes what it matches and everything under that. One without a `/` before its end matches at
any depth, and `!` makes an exception. Beyond .gitignore, `{a,b}` gives alternatives, and an
exception also holds inside a folder that was taken whole.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from nmemory.text.globs import ANY_FOLDERS, fits, is_literal, progress

_MOST_ALTERNATIVES = 32
_MOST_COMPARED = 32
_DEEPEST = 64


class Glob(NamedTuple):
    # Empty for the whole repository.
    parts: tuple[str, ...]
    is_exception: bool

    @property
    def prefix(self) -> tuple[str, ...]:
        """The names before the first wildcard."""
        return tuple(takewhile(is_literal, self.parts))

    def takes(self, names: Iterable[str]) -> bool:
        return any(len(self.parts) in reached for reached in progress(self.parts, list(names)))


class Scope:
    """The files that one capsule applies to."""

    def __init__(self, written: Iterable[str]) -> None:
        texts = (each for it in written for each in islice(_expanded(it), _MOST_ALTERNATIVES))
        self._all = list(map(_parsed, texts))
        # Exceptions alone are exceptions from everything.
        if all(it.is_exception for it in self._all):
            self._all.insert(0, Glob((), False))
        self.globs = [it for it in self._all if not it.is_exception]

    def covers(self, path: str) -> bool:
        last = self._last_taking(_names(path))
        return bool(last and not last.is_exception)

    def reaches_into(self, folder: str) -> bool:
        """Whether it may cover anything in this folder."""
        names = _names(folder)
        last = self._last_taking(names)
        if last and not last.is_exception:
            return True
        later = self._all[self._all.index(last) :] if last else self._all
        return any(not it.is_exception and [*progress(it.parts, names)][-1] for it in later)

    def is_disjoint(self, other: "Scope") -> bool:
        """Whether no file can be in both. In doubt, it is not."""
        if max(len(self.globs), len(other.globs)) > _MOST_COMPARED:
            return False
        return not any(
            other.reaches_into("/".join(ours.prefix))
            and self.reaches_into("/".join(theirs.prefix))
            and _overlap(ours.parts, theirs.parts)
            for ours in self.globs
            for theirs in other.globs
        )

    def _last_taking(self, names: list[str]) -> Glob | None:
        return next((it for it in reversed(self._all) if it.takes(names)), None)


def _names(path: str) -> list[str]:
    return [name for name in path.split("/") if name not in ("", ".")][:_DEEPEST]


def _expanded(text: str) -> Iterator[str]:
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
    # Nobody means `frontend/` and `backend/` to meet in `frontend/backend/`.
    is_bare = all(len(it) == 2 and it[0] == ANY_FOLDERS for it in (ours, theirs))
    if is_bare and _is_file(ours) == _is_file(theirs):
        return _may_be_equal(ours[1], theirs[1])
    one, two = (it if _is_file(it) else (*it, ANY_FOLDERS) for it in (ours, theirs))

    @cache
    def meet(i: int, j: int) -> bool:
        if i == len(one) or j == len(two):
            return {*one[i:], *two[j:]} <= {ANY_FOLDERS}
        if ANY_FOLDERS in (one[i], two[j]):
            return meet(i + 1, j) or meet(i, j + 1)
        return _may_be_equal(one[i], two[j]) and meet(i + 1, j + 1)

    return meet(0, 0)


def _is_file(parts: tuple[str, ...]) -> bool:
    """A name with an extension has nothing under it. `conf.d` or `.github` may have."""
    return bool(parts) and "." in parts[-1][1:] and not parts[-1].endswith(".d")


def _may_be_equal(one: str, two: str) -> bool:
    if is_literal(one) or is_literal(two):
        return fits(one, two) or fits(two, one)
    ends = [re.split(r"[*?\[\]\\]", it) for it in (one, two)]
    start, longer_start = sorted((it[0] for it in ends), key=len)
    end, longer_end = sorted((it[-1] for it in ends), key=len)
    return longer_start.startswith(start) and longer_end.endswith(end)
