"""Puts a file in place whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from nmemory.store.errors import translated


@contextmanager
def replacing(path: str) -> Iterator[str]:
    """Yields a free name beside `path`. What is written there takes its place, and is on disk."""
    folder, name = os.path.split(os.path.abspath(path))
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}.partial")
    try:
        with translated(path):
            yield partial
            _sync(partial)
            os.replace(partial, path)
        # Some file systems cannot sync a folder.
        with suppress(OSError):
            _sync(folder)
    finally:
        with suppress(OSError):
            os.unlink(partial)


def _sync(path: str) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
