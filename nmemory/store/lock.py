"""One writer at a time, across processes, from BEGIN until its checkpoint is over.

SQLite's own lock ends at COMMIT. Before 3.51.3, a checkpoint that races another connection's
commit can corrupt the file, so every write and checkpoint also holds `<store>.lock`.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from nmemory.store.errors import fault


def wait_for(attempt: Callable[[], bool], deadline: float, path: str) -> None:
    """Repeats an attempt until it succeeds, or reports the store busy at the deadline."""
    while not attempt():
        if time.monotonic() >= deadline:
            raise fault("store_busy", path, "another write is in progress")
        time.sleep(0.002)


@contextmanager
def write_lock(path: str, deadline: float) -> Iterator[None]:
    handle = os.open(f"{path}.lock", os.O_RDWR | os.O_CREAT, 0o600)

    def take() -> bool:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    try:
        wait_for(take, deadline, path)
        yield
    finally:
        os.close(handle)
