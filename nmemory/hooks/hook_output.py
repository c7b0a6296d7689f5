"""What the hook has to say to one event."""

from typing import NamedTuple

from nmemory.records.definitions import Capsule
from nmemory.store.transaction import text_hash


class HookOutput(NamedTuple):
    text: str = ""
    # What the text shows, for the session's history.
    capsules: tuple[int, ...] = ()
    # For stderr.
    warnings: tuple[str, ...] = ()
    # What else the session has now been told, each as a `mark`.
    marks: tuple[int, ...] = ()
    # At a start, the number of the store's latest capsule.
    newest: int | None = None


def mark(what: str) -> int:
    """Stands for something in a session's history, under a number that no capsule has."""
    return -abs(text_hash(what))


def drift_mark(capsule: Capsule) -> int:
    """That its cited lines have changed. Once it is confirmed anew, they can change again."""
    return mark(f"drifted {capsule.id} {capsule.attestation.stamp}")
