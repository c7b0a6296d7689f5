"""Computes the embedding vectors of notes for shell commands, with progress on stderr."""

import sys
from typing import TYPE_CHECKING

from nmemory.cli.output import progress, warn, warn_of
from nmemory.context import Context
from nmemory.embedding import indexing
from nmemory.records.errors import NMemoryError

if TYPE_CHECKING:
    from nmemory.embedding.encoder import Encoder


def index_new(context: Context) -> None:
    """Embed the notes that a command has just written, with progress, and warn if that fails."""
    indexing.after_a_write(context, index, _warn_of_failure)


def _warn_of_failure(error: NMemoryError) -> None:
    warn("What is new has no vector yet, and is found by its words.")
    warn_of(error)


def index(context: Context, encoder: "Encoder", most: int = sys.maxsize) -> None:
    """Compute embeddings for up to `most` notes that have none, and show the progress."""
    with context.store.read() as tx:
        total, done = min(most, indexing.waiting(tx, encoder)), 0
    with progress("Indexing") as show:
        for size in indexing.encode_waiting(context, encoder, total):
            done += size
            show(done / total)
