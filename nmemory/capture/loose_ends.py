"""What a session leaves unfinished. It is reported at the close, and never stops it."""

import os
import re
from functools import cache

from nmemory.context import Context
from nmemory.records import anchors
from nmemory.records.ids import capsule_id
from nmemory.records.replies import Reply, optional
from nmemory.records.times import timestamp
from nmemory.store import capsules, listing
from nmemory.store.transaction import Transaction
from nmemory.workspace.drift import Checkout

# The parts of a handoff, and the words that may label each.
_PARTS = {
    "goal": "goals?|objectives?|aims?",
    "done": "done|completed?|finished",
    "failed": "failed|failures?|did(?: not|n.t) work|dead ends?",
    "next": "next|to-?do|remaining",
}
# As in `Next steps:`, `**Goal** - ` or `"done":`, or as a heading or a line of its own.
_LABEL = r"""(?imx) \b(?:{0})\b [\w\ /]{{0,20}} [*_"']{{0,2}} (?: [:=] | \ [-–—]\  )
    | ^ [\ \#*_]{{0,9}} (?:what\ (?:was\ |is\ )?)? (?:{0}) (?:\ \w+)? [\ *_]{{0,9}} \r? $"""
_MOST_IDS = 20
# A file's time can lag the clock by this many microseconds.
_CLOCK_TICK = 20_000


def missing_parts(handoff: str) -> list[str]:
    labels = {part: _LABEL.format(words.replace(" ", "[ ]")) for part, words in _PARTS.items()}
    return [part for part, label in labels.items() if not re.search(label, handoff)]


def left(context: Context, tx: Transaction, session: int | None, since: int) -> Reply:
    """The open tasks and the drifted notes of the work that began at `since`."""
    project, now = context.project, context.clock()
    tasks = listing.tasks_of(tx, project, now, session, context.client, timestamp(since))
    tasks += listing.in_progress(tx, project, now)
    found = {"open_tasks": set(tasks), "drifted": set(_drifted(context, tx, since, now))}
    reply: Reply = {}
    for name, numbers in found.items():
        reply[name] = [capsule_id(number) for number in sorted(numbers)[:_MOST_IDS]]
        reply[f"{name}_total"] = len(numbers) > _MOST_IDS and len(numbers)
    return optional(**reply)


def _drifted(context: Context, tx: Transaction, since: int, now: int) -> list[int]:
    @cache
    def was_touched(path: str) -> bool:
        times = (_changed_at(root, path) for root in context.roots.folders)
        return (
            bool(path) and anchors.is_inside(path) and max(times, default=0) > since - _CLOCK_TICK
        )

    touched = [
        number
        for number, anchor, fingerprint in listing.cited_files(tx, context.project, now)
        if was_touched(anchors.place(anchor, fingerprint).path)
    ]
    checkout = Checkout(context.roots, tx)
    return [it.id for it in capsules.load(tx, touched) if checkout.check(it).warning]


def _changed_at(root: str, path: str) -> int:
    """When a file last changed. For one that is gone, when the nearest folder above it did."""
    while True:
        try:
            return os.stat(os.path.join(root, path)).st_ctime_ns // 1000
        except (OSError, ValueError):
            if path == (path := os.path.dirname(path)):
                return 0
