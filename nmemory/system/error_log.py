"""Keeps the time and code of the last few errors in `<store>.errors`, for `nmemory doctor`.

A host often hides what a hook or a server writes to stderr. No message is kept, since it may quote
a note or a prompt, and a forget would then have to reach this file too.
"""

import os
import re
import time
from typing import NamedTuple

from nmemory.system import debug, os_calls

MOST_ENTRIES = 20
_MOST_BYTES = 8192
_LINE = rb"(?m)^(\d{4}-[\d:T-]{14}Z) ([\w-]{1,40}) (\w{1,40})$"


class LoggedError(NamedTuple):
    at: str
    # The verb or the tool that failed.
    origin: str
    code: str


def record(store: str, origin: str, code: str) -> None:
    """Add an error to a store's log, and drop the oldest if it is full. Never raise or wait."""
    # Only a store that nMEMORY has used has a lock file, so a mistyped path gets no log.
    if not (os.path.isfile(store) and os.path.exists(f"{store}.lock")):
        return
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    path, flags = f"{store}.errors", os.O_RDWR | os.O_CREAT | os_calls.PLAIN_FILE_ONLY
    with debug.ignoring(OSError), open(os_calls.open_private(path, flags), "r+b") as file:
        # If another process is logging at this very moment, its error has to stand for both.
        if os_calls.lock(file.fileno(), wait=False):
            entries = [*_parse(file.read(_MOST_BYTES)), LoggedError(now, origin, code)]
            file.seek(0)
            file.writelines(f"{' '.join(entry)}\n".encode() for entry in entries[-MOST_ENTRIES:])
            file.truncate()


def read(store: str) -> list[LoggedError]:
    """Return the errors in a store's log, oldest first."""
    if not os.path.isfile(path := f"{store}.errors"):
        return []
    with open(path, "rb") as file:
        return _parse(file.read(_MOST_BYTES))


def _parse(data: bytes) -> list[LoggedError]:
    """Return the entries of a log's bytes, without any line that a crash has garbled."""
    return [LoggedError(*map(bytes.decode, fields)) for fields in re.findall(_LINE, data)]
