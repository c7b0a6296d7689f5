"""Finds the file that a mistyped path most likely meant."""

import os
import time
from functools import lru_cache
from typing import NamedTuple

from nmemory.system import debug
from nmemory.workspace import checkout_files

# A write holds the store's lock meanwhile, so it lists only this many files and folders,
_MOST_ENTRIES = 10_000
# and uses that list again for this long.
_SECONDS_KEPT = 10
_MOST_COMPARED = 200
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist"})


class _FileIndex(NamedTuple):
    # By the name in lower case.
    paths: dict[str, list[str]]
    # Those names by their first letter, which a typo seldom changes.
    names: dict[str, list[str]]
    extensions: set[str]


def likely_file(top: str, path: str) -> str | None:
    """Return the file that a missing path likely meant: a namesake, or a near spelling."""
    from difflib import SequenceMatcher, get_close_matches

    folder, _, name = path.replace("\\", "/").rpartition("/")
    name, listing, beside = name.lower(), _listing(top), _in_folder(top, folder)
    names = [name]
    if name not in listing.paths and name not in beside:
        others = dict.fromkeys([*beside, *listing.names.get(name[:1], ())])
        as_long = [other for other in others if abs(len(other) - len(name)) <= 3]
        names = get_close_matches(name, as_long[:_MOST_COMPARED], cutoff=0.8)
    paths = (file for near in names for file in (beside.get(near), *listing.paths.get(near, ())))
    files = [
        file for file in paths if file and file.isprintable() and os.path.isfile(f"{top}/{file}")
    ]
    return max(files, key=lambda file: SequenceMatcher(None, path, file).ratio(), default=None)


def is_extension_in_use(top: str, name: str) -> bool:
    """Return whether any file of the checkout has the extension of this name."""
    return os.path.splitext(name)[1] in _listing(top).extensions


def _in_folder(top: str, folder: str) -> dict[str, str]:
    """Return the paths of a folder's entries, by their names in lower case."""
    with debug.ignoring(OSError):
        if ".." not in folder and checkout_files.status(top, folder or "."):
            names = sorted(os.listdir(f"{top}/{folder}"))
            return {name.lower(): f"{folder}/{name}".lstrip("/") for name in names}
    return {}


def _listing(top: str) -> _FileIndex:
    return _index_files(top, time.monotonic() // _SECONDS_KEPT)


@lru_cache(maxsize=1)
def _index_files(top: str, period: float) -> _FileIndex:
    """List a checkout's files by name. `period` serves only to let the cached list expire."""
    listing, entries = _FileIndex({}, {}, set()), 0
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        prefix = "" if folder == top else f"{os.path.relpath(folder, top)}/"
        for name in sorted(names)[:_MOST_ENTRIES]:
            listing.paths.setdefault(name.lower(), []).append(prefix + name)
        entries += 1 + len(names)
        if entries > _MOST_ENTRIES:
            break
    for name in listing.paths:
        listing.names.setdefault(name[0], []).append(name)
        listing.extensions.update(filter(None, os.path.splitext(name)[1:]))
    return listing
