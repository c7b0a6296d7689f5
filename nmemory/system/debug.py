"""Writes tracebacks and timings to stderr when NMEMORY_DEBUG is set."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def is_enabled() -> bool:
    """Return whether NMEMORY_DEBUG is set to anything but blank or 0."""
    return os.environ.get("NMEMORY_DEBUG", "").strip() not in ("", "0")


def log(message: str) -> None:
    """Write one line to stderr, if debugging is on."""
    if is_enabled():
        print(f"nmemory debug: {message}", file=sys.stderr, flush=True)


def log_exception(error: BaseException) -> None:
    """Write an exception's traceback to stderr, if debugging is on."""
    if is_enabled():
        sys.__excepthook__(type(error), error, error.__traceback__)


@contextmanager
def ignoring(*errors: type[Exception]) -> Iterator[None]:
    """Suppress the given exceptions in a block, and print their traceback if debugging is on."""
    try:
        yield
    except errors as error:
        log_exception(error)
