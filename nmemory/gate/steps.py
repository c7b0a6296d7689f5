"""A long write of a shell verb, as several short transactions with room for others between."""

import time
from collections.abc import Callable

from nmemory.context import Context
from nmemory.gate.writer import Writer, writing
from nmemory.model import limits


def write_step(
    context: Context, action: str, write: Callable[[Writer, int], None], parts: range
) -> range:
    """Writes parts in one transaction until its time is up. Returns those that are left."""
    left = parts
    with writing(context, action) as writer:
        deadline = time.monotonic() + limits.STEP_SECONDS
        for part in parts:
            write(writer, part)
            left = left[1:]
            if time.monotonic() >= deadline:
                break
    if left:
        time.sleep(limits.PAUSE_SECONDS)
    return left
