"""Makes temporary files and folders, which are either put in place whole or removed.

None that holds a store's text may outlive its process, even after `kill -9` or a power cut. So a
marker file, `<store>.scratch-<token>`, holds its path. The process keeps the marker locked, and
`clear` removes whatever an unlocked marker names.
"""

import atexit
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress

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
    for marker in _names_in(parent):
        if marker.startswith(name + _MARKER):
            _clear_marker(os.path.join(parent, marker))


def _clear_marker(marker: str) -> None:
    """Delete a dead process's temporary path, and the no longer locked file that records it."""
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
        for name in _names_in(path):
            if _MARKER in name:
                _clear_marker(os.path.join(path, name))
        shutil.rmtree(path, ignore_errors=True)
    for ending in ("-journal", "-wal", "-shm", ""):
        with debug.ignoring(OSError), suppress(FileNotFoundError):
            os.unlink(path + ending)


def _names_in(parent: str) -> list[str]:
    """List a folder, or nothing if it is missing or cannot be read."""
    try:
        return os.listdir(parent)
    except OSError:
        return []


def write_atomically(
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
    """Return a context manager for a temporary path beside `path`, which is removed on exit."""
    parent, name = os.path.split(os.path.abspath(path))
    return free_path(os.path.join(parent, f".{name}."), ".partial", store=store)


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
    for name in _names_in(folder):
        if name.startswith(".") and ".partial" in name[1:].partition(name_part)[2]:
            with debug.ignoring(OSError):
                os.unlink(os.path.join(folder, name))
