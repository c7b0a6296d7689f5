"""Finds the file that a mistyped path most likely meant."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from nmemory.workspace import files

# A write holds the store's lock meanwhile, so it looks at only this many files and folders,
_MOST_ENTRIES = 10_000
# and for only this many paths.
_MOST_SEARCHES = 20
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist"})


class FileNames:
    """The files under `top`, as one write sees them."""

    def __init__(self, top: str) -> None:
        self._top = top
        self._found: dict[str, str | None] = {}

    def likely(self, path: str) -> str | None:
        """A file of the same name in another folder, or else one whose name is nearly the same."""
        if path not in self._found and len(self._found) < _MOST_SEARCHES:
            folder = path.rpartition("/")[0]
            self._found[path] = _closest(path, [*self._in_folder(folder), *self._paths])
        return self._found.get(path)

    def has_extension_of(self, name: str) -> bool:
        return os.path.splitext(name)[1] in self._extensions

    def _in_folder(self, folder: str) -> list[str]:
        with suppress(OSError):
            if folder and files.status(self._top, folder):
                names = sorted(os.listdir(os.path.join(self._top, folder)))
                return [f"{folder}/{name}" for name in names[:_MOST_ENTRIES]]
        return []

    @cached_property
    def _extensions(self) -> set[str]:
        return {os.path.splitext(path)[1] for path in self._paths} - {""}

    @cached_property
    def _paths(self) -> list[str]:
        paths: list[str] = []
        for visited, (folder, folders, names) in enumerate(os.walk(self._top)):
            folders[:] = sorted(it for it in folders if it[0] != "." and it not in _NOT_SOURCE)
            prefix = "" if folder == self._top else f"{os.path.relpath(folder, self._top)}/"
            paths += (prefix + name for name in sorted(names)[:_MOST_ENTRIES])
            if len(paths) + visited > _MOST_ENTRIES:
                break
        return paths


def _closest(path: str, paths: Iterable[str]) -> str | None:
    from difflib import SequenceMatcher, get_close_matches

    named: dict[str, list[str]] = {}
    for each in filter(str.isprintable, paths):
        named.setdefault(each.rpartition("/")[2].lower(), []).append(each)
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    names = [name] if name in named else get_close_matches(name, named, cutoff=0.8)
    alike = [each for it in names for each in named[it]]
    return max(alike, key=lambda each: SequenceMatcher(None, path, each).ratio(), default=None)
