"""Gives notes their vectors from a shell, and shows the progress on stderr."""

import sys
import time
from typing import TYPE_CHECKING

from nmemory.cli.output import warn, warn_of
from nmemory.context import Context
from nmemory.embedding import indexing
from nmemory.records.errors import NMemoryError

if TYPE_CHECKING:
    from nmemory.embedding.encoder import Encoder

# Between two reports of progress: on a terminal, and in a log.
_SECONDS = {True: 0.5, False: 10.0}


def index_new(context: Context) -> None:
    """Give vectors to the notes that a verb wrote, with progress, and warn if that fails."""
    indexing.after_a_write(context, index, _warn_of_failure)


def _warn_of_failure(error: NMemoryError) -> None:
    warn("What is new has no vector yet, and is found by its words.")
    warn_of(error)


def index(context: Context, encoder: "Encoder", most: int = sys.maxsize) -> None:
    """Encode up to `most` notes that have no vector, and show progress if that takes long."""
    with context.store.read() as tx:
        total = min(most, indexing.waiting(tx, encoder))
    is_terminal, done = sys.stderr.isatty(), 0
    began = reported = time.monotonic()
    try:
        for size in indexing.encode_waiting(context, encoder, total):
            done, now = done + size, time.monotonic()
            if done < total and now - reported >= _SECONDS[is_terminal]:
                minutes, seconds = divmod(round((now - began) * (total - done) / max(1, done)), 60)
                line = f"nmemory: indexed {done:,} of {total:,}; {minutes}:{seconds:02} to go"
                _report(f"\r{line}\x1b[K" if is_terminal else f"{line}\n")
                reported = now
    except KeyboardInterrupt:
        _report("\n" * is_terminal)
        warn(f"Stopped at {done:,} of {total:,}. `nmemory model index` carries on from there.")
        raise
    if is_terminal and reported != began:
        _report("\r\x1b[K")


def _report(text: str) -> None:
    print(text, end="", file=sys.stderr, flush=True)
