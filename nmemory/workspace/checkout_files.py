"""Reads the checkout's files, never leaving it and never through a symbolic link."""

import os
import stat

from nmemory.system import debug

LARGEST_FILE = 8 << 20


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
