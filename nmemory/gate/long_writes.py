"""A long write of a shell verb, as several short transactions with room for others between."""

import time
from collections.abc import Callable

from nmemory.context import Context
from nmemory.gate.writer import Writer, writing
from nmemory.records import limits


def write_step(
    context: Context, action: str, write: Callable[[Writer, int], None], parts: range
) -> range:
    """Writes parts in one transaction until its time is up. Returns those that are left."""
    left = parts
    with writing(context, action) as writer:
        began = time.monotonic()
        for part in parts:
            write(writer, part)
            left = left[1:]
            # A step that forgets must leave time for the erasure, which may rewrite the file.
            share = 0.5 if writer.tx.forgotten else 1
            if time.monotonic() - began >= share * limits.STEP_SECONDS:
                break
    if left:
        time.sleep(limits.PAUSE_SECONDS)
    return left
