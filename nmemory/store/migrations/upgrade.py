"""Brings a store of an earlier format up to date, one step and one transaction at a time.

To add a format: raise `schema.FORMAT`, change the files in sql/, and add a step that makes the same
change to a file of the format before. A step leaves the derived tables to be rebuilt.
"""

import filecmp
import logging
import os
from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from nmemory.store import schema
from nmemory.store.connection import copy_file
from nmemory.store.migrations import format2, rust11
from nmemory.store.transaction import Transaction
from nmemory.system import atomic_file


class Migration(NamedTuple):
    # In the name of the backup, and in the message to the owner.
    suffix: str
    doing: str
    # Takes the store's transaction and the path of its backup, and sets the new format.
    apply: Callable[[Transaction, str], None]


# By the format that each starts from.
STEPS = {
    schema.RUST: Migration("schema11", "converting the Rust store", rust11.convert),
    1: Migration("format1", "upgrading to format 2 the store", format2.upgrade),
}


def take_step(tx: Transaction, found: int, path: str) -> None:
    """Backs the file up, then changes it inside `tx`: a crash at any point leaves it as it was."""
    step = STEPS[found]
    backup = _back_up(path, step.suffix)
    step.apply(tx, backup)
    message = "nmemory: %s %s; the original is kept as %s"
    logging.getLogger("nmemory").warning(message, step.doing, path, backup)


def upgrade_copy(tx: Transaction) -> None:
    """Takes every step in a mirror or a scratch copy, whose backup would keep forgotten text."""
    while (found := schema.format_of(tx, "The copy")) and found < schema.FORMAT:
        STEPS[found].apply(tx, "")


def _back_up(path: str, suffix: str) -> str:
    """A whole copy beside the store, commits in its WAL included. It replaces no other backup."""
    atomic_file.remove_leftovers(os.path.dirname(path), f"{os.path.basename(path)}.{suffix}")
    with atomic_file.partial_file(f"{path}.{suffix}", path) as partial:
        copy_file(path, partial)
        names = (f"{path}.{suffix}{f'.{n}' if n > 1 else ''}.bak" for n in count(1))
        backup = next(n for n in names if not os.path.exists(n) or filecmp.cmp(n, partial, False))
        atomic_file.publish(partial, backup)
    return backup
