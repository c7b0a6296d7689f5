"""Remembers what each session has been shown, so that the hook says nothing twice.

A session's history is a set of numbers, and holds no text. A note of this store stands in it under
its own number, and anything else under a `mark`, which is never positive.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from nmemory.context import Context
from nmemory.hooks.protocol import Adapter, Event, HookOutput
from nmemory.records.definitions import Capsule
from nmemory.store import hook_history, usage
from nmemory.store.hook_history import Delivery, Followed
from nmemory.store.transaction import Transaction, text_hash
from nmemory.workspace.repositories import find_repository

if TYPE_CHECKING:
    from nmemory.workspace.drift import AnchorCheck


def mark(name: str) -> int:
    """Hash a notice's name to a number <= 0, unlike any note's id, to record it as shown."""
    return -abs(text_hash(name))


# For a host that sends no start after a compaction, the next event brings the briefing.
COMPACTED, BRIEFED_AGAIN = mark("compacted"), mark("briefed again")


def drift_mark(capsule: Capsule, check: "AnchorCheck") -> int:
    """Return the key that records that a session was told that a note's cited lines changed."""
    # Confirming the note changes the number, since the lines can then change again. So does a
    # change of one more of the places that it ties.
    tied = "".join(check.drift + place.stamp for place in check.changed_ties)
    return mark(f"drifted {capsule.id} {capsule.attestation.stamp}{tied}")


def correction_marks(tx: Transaction, numbers: Sequence[int]) -> dict[int, int]:
    """Map each corrected note to a hash of its last correction, so it is announced only once."""
    corrected = hook_history.last_corrections(tx, numbers) if numbers else {}
    return {number: mark(f"corrected {number} {by}") for number, by in corrected.items()}


def load(context: Context, event: Event) -> set[int]:
    """Return the numbers of the notes and notices that an event's session has been shown."""
    if not (session := event.parent or ("" if _starts_afresh(event) else event.session)):
        return set()
    with context.store.read() as tx:
        return hook_history.shown_in_session(tx, session)


def save(context: Context, event: Event, host: Adapter, output: HookOutput) -> None:
    """Record what the hook showed a session, and log the run. Skip it if the store is busy."""
    now, is_briefing = context.clock(), event.kind == "start" or BRIEFED_AGAIN in output.marks

    def write(tx: Transaction) -> None:
        if _starts_afresh(event):
            hook_history.restart(tx, event.session, now)
        if event.session and event.kind != "subagent":
            corrections = correction_marks(tx, output.capsules).values()
            told = (*output.capsules, *output.marks, *corrections)
            hook_history.record_shown(tx, event.session, told, now)
        if event.kind in ("prompt", "command", "tool"):
            usage.record(tx, output.capsules, now)
        if output.text:
            session, size = event.session.removesuffix(event.subagent), len(output.text)
            after_a_tool = "error" if event.failure else "file"
            cause, notes = after_a_tool if event.kind == "tool" else event.kind, dict(output.given)
            delivery = Delivery(now, context.project, host.name, session, cause, size, notes)
            hook_history.record_delivery(tx, delivery)
        newest = hook_history.newest(tx) if is_briefing else None
        hook_history.record_run(tx, host.name, now, context.project, newest)

    if output.text or is_briefing or event.kind == "compaction":
        context.store.note(write)


def record_activity(context: Context, host: Adapter, event: Event, **times: Any) -> Followed | None:
    """Save and return a session's transcript path and activity times; None if the store is busy."""
    if event.subagent:
        # A subagent's edits are its session's, but its transcript is not.
        event = event._replace(session=event.session.removesuffix(event.subagent), transcript="")
    saved = []

    def write(tx: Transaction) -> None:
        new = Followed("", host.name, event.session, 0)
        row = hook_history.followed_session(tx, host.name, event.session) or new
        changes = {"project": context.project, "at": context.clock(), **times}
        saved.append(row._replace(transcript=event.transcript or row.transcript, **changes))
        hook_history.put_followed(tx, saved[0])

    return saved[0] if context.store.note(write) else None


def off_until(context: Context) -> int:
    """Return the time until which the user turned the hooks off in this repository, or 0."""
    with context.store.read() as tx:
        turned_off = hook_history.turned_off(tx)
    here = find_repository(context.cwd, context.git) if turned_off and context.cwd else None
    return max(turned_off.get(here.clone, 0), turned_off.get(here.remote or "", 0)) if here else 0


def _starts_afresh(event: Event) -> bool:
    """Return whether an event resets what a session has seen: a compaction or a new start."""
    return event.kind in ("start", "compaction") and event.source != "resume"
