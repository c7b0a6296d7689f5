"""Takes back the notes that a session was given, and that were corrected or retired since."""

from functools import partial
from typing import NamedTuple

from nmemory.context import Context
from nmemory.hooks.delivery import load_notes
from nmemory.hooks.session_history import correction_marks, mark
from nmemory.records.cycles import farthest_first
from nmemory.records.ids import capsule_id, is_shared
from nmemory.store import edges, hook_history, search, topics
from nmemory.store.transaction import Transaction
from nmemory.workspace.evidence import Evidence

# Any more wait for the next prompt.
_MOST = 8


class Withdrawals(NamedTuple):
    """What a session must be told of the notes that it should no longer rely on."""

    notice: str
    ids: tuple[str, ...]
    # For the session's history, so that each is taken back once.
    marks: tuple[int, ...]
    # The current notes that correct them and are new to the session, by number.
    corrections: dict[int, Evidence]


def find(context: Context, shown: set[int]) -> Withdrawals:
    """Return those of the user's own notes in `shown` that no longer hold, with what holds now."""
    given = [n for n in shown if n > 0 and not is_shared(n)]
    with context.read() as tx:
        excluded = hook_history.no_longer_current(tx, given, context.clock())
        marks = correction_marks(tx, given) | {n: mark(f"withdrawn {n}") for n in excluded}
        gone = sorted(n for n in marks if marks[n] not in shown)[:_MOST]
        if not gone:
            return Withdrawals("", (), (), {})
        latest = {n: _latest_word(tx, n, n in excluded) for n in gone}
        visible = search.Filter(context.clock(), context.default_fence)
        current = set(search.among(tx, visible, set(latest.values())).eligible)
        corrections = load_notes(context, tx, sorted(current - shown - context.withheld))
    parts = (
        f"{capsule_id(n)} is {excluded.get(n, 'corrected')}"
        + (f" (see {capsule_id(latest[n])})" if latest[n] in current else "")
        for n in gone
    )
    notice = f"Withdrawn, so do not rely on what you were given: {'; '.join(parts)}."
    return Withdrawals(
        notice, tuple(map(capsule_id, gone)), tuple(marks[n] for n in gone), corrections
    )


def _latest_word(tx: Transaction, number: int, is_excluded: bool) -> int:
    """Return the newest version of an excluded note, or else of the last note that corrects it."""
    start = number if is_excluded else max(edges.sources(tx, "corrects", number))
    return farthest_first([start], partial(topics.successors, tx))[0]
