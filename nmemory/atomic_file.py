"""Puts a file in place whole, or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from glob import escape, glob

from nmemory import posix


def write(path: str, chunks: Iterable[bytes], like: os.stat_result | None = None) -> None:
    """The file gets the owner and mode of `like`, or else is its owner's alone."""
    with partial_file(path) as partial:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if like:
                posix.copy_owner_and_mode(like, file.fileno())
            file.writelines(chunks)
        publish(partial, path)


@contextmanager
def partial_file(path: str) -> Iterator[str]:
    """A free name beside `path`. Whatever is written there and not published is removed."""
    folder, name = os.path.split(os.path.abspath(path))
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.partial")
    try:
        yield partial
    finally:
        with suppress(OSError):
            os.unlink(partial)


def publish(partial: str, path: str) -> None:
    """Renames a finished file, and has both it and its new name on disk."""
    posix.sync(partial)
    os.replace(partial, path)
    # Some file systems cannot sync a folder.
    with suppress(OSError):
        posix.sync(os.path.dirname(os.path.abspath(path)))


def remove_leftovers(folder: str, name_part: str) -> None:
    """Removes what a killed writer left. Nobody may be writing a file with such a name."""
    for leftover in glob(f"{escape(folder)}/.*{escape(name_part)}*.partial*"):
        with suppress(OSError):
            os.unlink(leftover)
