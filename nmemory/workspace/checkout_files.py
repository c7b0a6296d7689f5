"""Reads files of the checkout, never leaving it and never through a symbolic link."""

import os
import stat

LARGEST_FILE = 8 << 20


def status(root: str, path: str) -> os.stat_result | None:
    """None if the path is missing, or leads through a symbolic link. Other trouble raises."""
    place, found = root, None
    for part in path.split("/"):
        place = os.path.join(place, part)
        try:
            found = os.lstat(place)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if stat.S_ISLNK(found.st_mode):
            return None
    return found


def read(root: str, path: str) -> bytes | None:
    """None for anything but a regular file that is readable and not too large."""
    try:
        found = status(root, path)
        if not found or not stat.S_ISREG(found.st_mode) or found.st_size > LARGEST_FILE:
            return None
        with open(os.path.join(root, path), "rb") as file:
            return file.read(found.st_size + 1)
    except OSError:
        return None
