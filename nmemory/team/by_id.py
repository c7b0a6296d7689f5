"""Finds what the id of a shared note stands for, for the calls that take one."""

from collections.abc import Iterable

from nmemory.context import Context
from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.ids import capsule_id, shared_number, start_of_hash
from nmemory.store import clones
from nmemory.store.transaction import Transaction
from nmemory.team import serving


def load_served_notes(context: Context, ids: Iterable[str]) -> dict[str, Capsule]:
    """Load the shared notes among these ids, or raise if one is not served.

    Call it outside a transaction.
    """
    if not (numbers := list(filter(None, map(shared_number, ids)))):
        return {}
    with serving.reading(context, EVERYTHING) as team:
        notes = serving.load(team.notes.tx, None, numbers) if team.notes else []
    for number in set(numbers).difference(note.id for note in notes):
        raise _not_served(number)
    return {capsule_id(note.id): note for note in notes}


def own_copy(tx: Transaction, number: int, project: str) -> int:
    """Return the user's capsule, live or forgotten, that has a shared note's text, or raise."""
    for copy in clones.own_copies(tx, [start_of_hash(number)], project).values():
        return copy.number
    raise _not_served(number)


def _not_served(number: int) -> NMemoryError:
    return NMemoryError(
        "unknown_capsule",
        f"This checkout serves no shared note {capsule_id(number)}.",
        "It may have been edited, deleted or forgotten, or be on another branch. Recall it again.",
    )
