"""Spells paths with `/` on every system, so that the code can compare them as text.

Windows takes either separator, but `os.path` answers with backslashes there.
"""

import os

from nmemory.system import os_calls


def slashed(path: str) -> str:
    """Return a path of this system with `/` between its parts, and any drive as a capital."""
    drive, rest = os.path.splitdrive(path)
    return ((drive.upper() if len(drive) == 2 else drive) + rest).replace(os.sep, "/")


def realpath(path: str | os.PathLike[str]) -> str:
    return slashed(os.path.realpath(path))


def abspath(path: str) -> str:
    return slashed(os.path.abspath(path))


def normpath(path: str) -> str:
    return slashed(os.path.normpath(path))


def relpath(path: str | os.PathLike[str], start: str) -> str:
    return slashed(os.path.relpath(path, start))


def tilde_path(path: str | os.PathLike[str]) -> str:
    """Return a path with the home folder written as `~`."""
    home, text = os_calls.home(os.environ).rstrip("/"), slashed(os.fspath(path))
    return f"~{text[len(home) :]}" if home and text.startswith(f"{home}/") else text
