"""Finds the file that a mistyped path most likely meant."""

import os
import time
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from nmemory.workspace import checkout_files

# A write holds the store's lock meanwhile, so it lists only this many files and folders,
_MOST_ENTRIES = 10_000
# and uses that list again for this long.
_SECONDS_KEPT = 10
_MOST_COMPARED = 200
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist"})


class _Listing(NamedTuple):
    # By the name in lower case.
    paths: dict[str, list[str]]
    # Those names by their first letter, which a typo seldom changes.
    names: dict[str, list[str]]
    extensions: set[str]


def likely_file(top: str, path: str) -> str | None:
    """A file of the same name in another folder, or else one whose name is nearly the same."""
    from difflib import SequenceMatcher, get_close_matches

    folder, _, name = path.replace("\\", "/").rpartition("/")
    name, listing, beside = name.lower(), _listing(top), _in_folder(top, folder)
    names = [name]
    if name not in listing.paths and name not in beside:
        others = dict.fromkeys([*beside, *listing.names.get(name[:1], ())])
        as_long = [it for it in others if abs(len(it) - len(name)) <= 3]
        names = get_close_matches(name, as_long[:_MOST_COMPARED], cutoff=0.8)
    found = (each for it in names for each in (beside.get(it), *listing.paths.get(it, ())))
    there = [it for it in found if it and it.isprintable() and os.path.isfile(f"{top}/{it}")]
    return max(there, key=lambda it: SequenceMatcher(None, path, it).ratio(), default=None)


def is_extension_in_use(top: str, name: str) -> bool:
    return os.path.splitext(name)[1] in _listing(top).extensions


def _in_folder(top: str, folder: str) -> dict[str, str]:
    with suppress(OSError):
        if ".." not in folder and checkout_files.status(top, folder or "."):
            names = sorted(os.listdir(f"{top}/{folder}"))
            return {name.lower(): f"{folder}/{name}".lstrip("/") for name in names}
    return {}


def _listing(top: str) -> _Listing:
    return _walked(top, time.monotonic() // _SECONDS_KEPT)


@lru_cache(maxsize=1)
def _walked(top: str, period: float) -> _Listing:
    listing, entries = _Listing({}, {}, set()), 0
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(it for it in folders if it[0] != "." and it not in _NOT_SOURCE)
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
