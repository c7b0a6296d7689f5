"""Reads and lists the checkout's files, never leaving it and never through a symbolic link."""

import os
import stat
import time
from functools import lru_cache

from nmemory.system import debug
from nmemory.system.slash_paths import relpath

LARGEST_FILE = 8 << 20
# A write holds the store's lock while it lists files, so it lists few, and keeps the list a while.
_MOST_ENTRIES = 10_000
_SECONDS_KEPT = 10
_MOST_COMPARED = 200
_NOT_SOURCE = frozenset({"node_modules", "__pycache__", "venv", "target", "build", "dist"})


def status(root: str, path: str) -> os.stat_result | None:
    """Return a file's `lstat`, or None if it is missing or behind a symbolic link."""
    place, info = root, None
    for part in path.split("/"):
        place = f"{place}/{part}"
        try:
            info = os.lstat(place)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(info.st_mode):
            return None
    return info


def read(root: str, path: str) -> bytes | None:
    """Return a file's bytes, or None unless it is a regular, readable file of 8 MiB or less."""
    with debug.ignoring(OSError):
        info = status(root, path)
        if not info or not stat.S_ISREG(info.st_mode) or info.st_size > LARGEST_FILE:
            return None
        with open(os.path.join(root, path), "rb") as file:
            return file.read(info.st_size + 1)
    return None


def likely_file(top: str, path: str) -> str | None:
    """Return the file that a missing path likely meant: a namesake, or a near spelling."""
    from difflib import SequenceMatcher, get_close_matches

    folder, _, name = path.rpartition("/")
    name, (listed, _) = name.lower(), _list_files(top, time.monotonic() // _SECONDS_KEPT)
    # The list may be cut short or out of date, so the path's own folder is read anew.
    beside: dict[str, str] = {}
    with debug.ignoring(OSError):
        if ".." not in folder and status(top, folder or "."):
            entries = sorted(os.listdir(f"{top}/{folder}"))
            beside = {entry.lower(): f"{folder}/{entry}".lstrip("/") for entry in entries}
    names = [name]
    if name not in listed and name not in beside:
        # A typo seldom changes the first letter.
        others = dict.fromkeys([*beside, *(other for other in listed if other[0] == name[:1])])
        as_long = [other for other in others if abs(len(other) - len(name)) <= 3]
        names = get_close_matches(name, as_long[:_MOST_COMPARED], cutoff=0.8)
    paths = (file for near in names for file in (beside.get(near), *listed.get(near, ())) if file)
    files = [file for file in paths if file.isprintable() and os.path.isfile(f"{top}/{file}")]
    return max(files, key=lambda file: SequenceMatcher(None, path, file).ratio(), default=None)


def is_extension_in_use(top: str, name: str) -> bool:
    """Return whether any file of the checkout has the extension of this name."""
    _, extensions = _list_files(top, time.monotonic() // _SECONDS_KEPT)
    return os.path.splitext(name)[1] in extensions


@lru_cache(maxsize=1)
def _list_files(top: str, period: float) -> tuple[dict[str, list[str]], set[str]]:
    """Return the paths by lower-case file name, and all extensions. `period` expires the cache."""
    paths: dict[str, list[str]] = {}
    entries = 0
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_SOURCE)
        prefix = "" if folder == top else f"{relpath(folder, top)}/"
        for name in sorted(names)[:_MOST_ENTRIES]:
            paths.setdefault(name.lower(), []).append(prefix + name)
        entries += 1 + len(names)
        if entries > _MOST_ENTRIES:
            break
    return paths, {os.path.splitext(name)[1] for name in paths} - {""}
