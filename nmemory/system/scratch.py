"""Makes temporary files and folders for a store's text, which must not outlive their process.

Each is removed when its `with` ends. `kill -9` or a power cut allows no such ending, so meanwhile a
marker file, `<store>.scratch-<token>`, holds its path. The process keeps the marker locked, and
`clear` removes whatever an unlocked marker names.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from nmemory.system import debug, os_calls

_MARKER = ".scratch-"


@contextmanager
def free_path(prefix: str, suffix: str = "", *, store: str | None) -> Iterator[str]:
    """Yield an unused path with a random token in its name, and remove what is there after.

    `store` is the store whose text will be put there, if any. It gets a marker for the path.
    """
    token = os.urandom(8).hex()
    path = os.path.abspath(f"{prefix}{token}{suffix}")
    with ExitStack() as stack:
        if store:
            clear(store)
            # A store on a full or read-only disk can get no marker, but must still be backed up.
            with debug.ignoring(OSError):
                marker = f"{store}{_MARKER}{token}"
                stack.callback(_remove, marker)
                handle = os_calls.open_private(marker, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
                stack.callback(os.close, handle)
                os_calls.lock(handle, wait=True)
                os.write(handle, os.fsencode(path))
        stack.callback(_remove, path)
        yield path


@contextmanager
def folder(store: str) -> Iterator[str]:
    """Yield a private temporary folder for a store's text, and remove it afterwards."""
    from tempfile import gettempdir

    with free_path(f"{gettempdir()}/nmemory-", store=store) as path:
        os.mkdir(path, 0o700)
        yield path


def until_exit() -> str:
    """Return a path for a temporary folder, not yet made, that is removed at exit."""
    from tempfile import gettempdir

    path = f"{gettempdir()}/nmemory-{os.urandom(8).hex()}"
    atexit.register(_remove, path)
    return path


def clear(store: str) -> None:
    """Remove the temporary files of a store that killed processes left. Those in use stay."""
    parent, name = os.path.split(store)
    for marker in names_in(parent):
        if marker.startswith(name + _MARKER):
            _clear_marker(os.path.join(parent, marker))


def _clear_marker(marker: str) -> None:
    """Remove a marker and the path that it names, unless its process still has it locked."""
    with debug.ignoring(OSError), open(marker, "r+b") as file:
        if os_calls.is_own(file.fileno()) and os_calls.lock(file.fileno(), wait=False):
            path = os.fsdecode(file.read(4096))
            # Only a name with the marker's random token is ours to delete.
            token = marker.rpartition(_MARKER)[2]
            if len(token) == 16 and token in os.path.basename(path) and "\0" not in path:
                _remove(path)
            elif path:
                return
            os_calls.unlink_open(file)


def _remove(path: str) -> None:
    """Remove a folder, or a file with the journals that SQLite keeps beside it."""
    if os.path.isdir(path):
        import shutil

        # A scratch copy is a store too, and may have markers of its own.
        for name in names_in(path):
            if _MARKER in name:
                _clear_marker(os.path.join(path, name))
        shutil.rmtree(path, ignore_errors=True)
    for ending in ("-journal", "-wal", "-shm", ""):
        with debug.ignoring(OSError), suppress(FileNotFoundError):
            os.unlink(path + ending)


def names_in(parent: str) -> list[str]:
    """List a folder, or nothing if it is missing or cannot be read."""
    try:
        return os.listdir(parent)
    except OSError:
        return []
