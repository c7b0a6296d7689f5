"""A merge from the shell: batch by batch, in short transactions, so that others can write too."""

from copy import deepcopy
from tempfile import SpooledTemporaryFile

from nmemory.context import Context
from nmemory.exchange.apply import Tally, WouldRevive, apply
from nmemory.exchange.batches import Batches
from nmemory.exchange.sources import Source
from nmemory.gate.steps import write_step
from nmemory.gate.writer import Writer
from nmemory.store.errors import translated

_IN_MEMORY_BYTES = 16 << 20


def merge_in_steps(context: Context, source: Source) -> Tally:
    """All of the source is read first, so one that is damaged changes nothing."""
    tally = Tally(source.live_capsules, source.local_only, source_format=source.format)
    left_behind: set[str] = set()

    def take(writer: Writer, batch: int) -> None:
        apply(writer, batches.offers(batch), tally, left_behind, batches.number_for)

    with translated("The temporary folder"), SpooledTemporaryFile(_IN_MEMORY_BYTES) as spool:
        with context.store.read() as tx:
            batches = Batches(source.offers(), spool, tx)
        left = range(len(batches))
        while left:
            before = deepcopy(tally)
            try:
                left = write_step(context, "memory_merge", take, left)
            except WouldRevive as found:
                left_behind |= found.keys
                tally = before
    tally.finish(context.store)
    return tally
