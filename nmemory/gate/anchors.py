"""Reads what an anchor cites, without ever leaving the anchor root."""

import os
import re
import stat
from hashlib import sha256
from typing import NamedTuple

_LARGEST_FILE = 8 << 20


class Citation(NamedTuple):
    path: str
    # The first and last line, from 1; None cites the whole file.
    lines: tuple[int, int] | None


def citation(anchor: str) -> Citation | None:
    """What an anchor cites, if it has the form `path`, `path:12` or `path:12-30`."""
    ranged = re.fullmatch(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", anchor) if ":" in anchor else None
    path = ranged[1] if ranged else anchor
    if path.startswith("/") or ".." in path.split("/") or "://" in path or not path.isprintable():
        return None
    return Citation(path, ranged and (int(ranged[2]), int(ranged[3] or ranged[2])))


def read(root: str, path: str) -> bytes | None:
    """A regular file under the root, reached through no symbolic link."""
    place = root
    try:
        for part in path.split("/"):
            place = os.path.join(place, part)
            status = os.lstat(place)
            if stat.S_ISLNK(status.st_mode):
                return None
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_FILE:
            return None
        with open(place, "rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError:
        return None


def fingerprint(root: str | None, anchor: str) -> str | None:
    """`file:<sha256>` or `lines:<sha256>` of what the anchor cites, if it can be read here."""
    cited = citation(anchor)
    data = read(root, cited.path) if root and cited else None
    if cited is None or data is None:
        return None
    if cited.lines is None:
        return f"file:{sha256(data).hexdigest()}"
    first, last = cited.lines
    lines = data.splitlines()[first - 1 : last] if first else []
    return "lines:" + sha256(b"\n".join(lines)).hexdigest() if lines else None
