"""Puts a file in place whole, or not at all."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager

from nmemory.system import debug, os_calls, scratch


def write(
    path: str, chunks: Iterable[bytes], like: os.stat_result | None = None, store: str | None = None
) -> None:
    """Write a file atomically, with the owner and mode of `like`, or else for its owner alone."""
    with partial_file(path, store) as partial:
        with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if like:
                os_calls.copy_owner_and_mode(like, file.fileno())
            file.writelines(chunks)
        publish(partial, path)


def partial_file(path: str, store: str | None) -> AbstractContextManager[str]:
    """Reserve a path beside `path`, and remove whatever is written there and not published.

    If the file will hold the text of a `store`, that store's next use removes it even after a kill.
    """
    folder, name = os.path.split(os.path.abspath(path))
    return scratch.free_path(os.path.join(folder, f".{name}."), ".partial", store=store)


def publish(partial: str, path: str) -> None:
    """Rename a finished file to `path`, and flush both it and its new name to disk."""
    os_calls.sync(partial)
    os.replace(partial, path)
    # Some file systems cannot sync a folder.
    with debug.ignoring(OSError):
        os_calls.sync(os.path.dirname(os.path.abspath(path)))


def remove_leftovers(folder: str, name_part: str) -> None:
    """Remove the partial files of killed writers whose names contain `name_part`.

    Nobody may still be writing a file with such a name.
    """
    for name in scratch.names_in(folder):
        if name.startswith(".") and ".partial" in name[1:].partition(name_part)[2]:
            with debug.ignoring(OSError):
                os.unlink(os.path.join(folder, name))
