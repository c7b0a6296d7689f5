"""The gaps that memory_check reports: what an undamaged store may still get wrong or lack."""

from array import array
from collections.abc import Iterator

from nmemory.context import Context
from nmemory.model.fences import EVERYTHING
from nmemory.model.findings import Finding, finding_for
from nmemory.model.ids import capsule_id, session_id
from nmemory.model.times import DAY
from nmemory.model.turns import turns_id
from nmemory.store import aliases, edges, erasure, index, listing, misses, sessions, turns
from nmemory.store.audit import records
from nmemory.store.audit.conflicts import ConflictFinder
from nmemory.store.transaction import Transaction
from nmemory.text.secrets import mask
from nmemory.text.words import query_words
from nmemory.workspace.anchors import Checkout

_OPEN_FOR = DAY
_STALE_AFTER = 14 * DAY
_OFTEN = 3
_LONGEST_TERM = 60
_RENEW = "Read the source; capture the fact again if it holds, or else supersede it."
# Each gap, with its message and its remedy.
_GAPS = {
    "drifted_source": ("What these cite has changed.", _RENEW),
    "missing_source": ("What these cite is gone.", _RENEW),
    "conflict": (
        "Current capsules say nearly the same with another value or a negation.",
        "Find out which holds, and have it supersede the other with memory_relate.",
    ),
    "supersession_loop": (
        "Capsules supersede each other in a loop, whose oldest edge is ignored.",
        "Retract the edge that no longer holds, with memory_relate.",
    ),
    "open_session": (
        "Sessions have been open for over a day.",
        "Close each with memory_session_finish.",
    ),
    "stale_handoff": (
        "A project's latest handoff is over 14 days old.",
        "Leave a new one with memory_session_finish, or archive it with memory_classify.",
    ),
    "secret": (
        "Text that was stored unmasked holds what looks like a secret.",
        "Change the secret, forget these, and capture them again.",
    ),
    "frequent_miss": (
        f"These terms were sought {_OFTEN} times or more, and no capsule holds them.",
        "Capture what is known about them, or teach a memory_alias.",
    ),
}


def gaps(context: Context, tx: Transaction) -> list[Finding]:
    now = context.clock()
    handoffs = sessions.handoffs(tx, EVERYTHING, now)
    ids = {
        **_of_current_capsules(context, tx, now),
        "supersession_loop": map(capsule_id, edges.on_loops(tx, "supersedes")),
        "open_session": map(session_id, sessions.open_since(tx, now - _OPEN_FOR)),
        "stale_handoff": (capsule_id(it.id) for it, left in handoffs if left < now - _STALE_AFTER),
        "secret": _holding_secrets(tx),
        "frequent_miss": _still_missed(tx),
    }
    found = [gap for code in _GAPS for gap in finding_for(ids[code], code, *_GAPS[code])]
    if erasure.is_pending(tx):
        message = "Forgotten text may still be in the bytes of the file."
        remedy = "Close other programs that read the store; the next write erases it."
        found.append(Finding("erasure_pending", message, remedy))
    return found


def _of_current_capsules(context: Context, tx: Transaction, now: int) -> dict[str, Iterator[str]]:
    """The warnings that recall would give, for every capsule that it could offer."""
    checkout, conflicts = Checkout(context.roots, tx), ConflictFinder(tx)
    # Numbers alone, packed: even a store full of gaps takes little memory.
    drifted, missing = array("q"), array("q")
    for capsule in listing.loaded(tx, listing.newest_first(tx, EVERYTHING, now=now)):
        if capsule.exclusion(now):
            continue
        source = checkout.check(capsule)
        if source.warning:
            (drifted if source.live else missing).append(capsule.id)
        conflicts.add(capsule)
    conflicting = conflicts.conflicting()
    found = {"drifted_source": drifted, "missing_source": missing, "conflict": conflicting}
    return {code: map(capsule_id, numbers) for code, numbers in found.items()}


def _holding_secrets(tx: Transaction) -> Iterator[str]:
    last = None
    for number, text in records.texts(tx):
        if number != last and mask(text)[1]:
            last = number
            yield capsule_id(number)
    for placed in turns.everything(tx):
        if placed.turn.text and mask(placed.turn.text)[1]:
            yield turns_id(placed.session, [placed.number])


def _still_missed(tx: Transaction) -> Iterator[str]:
    for term, count in misses.frequent(tx):
        if count >= _OFTEN and not any(
            index.holds(tx, query_words(sought)) for sought in (term, *aliases.of(tx, term))
        ):
            yield term[:_LONGEST_TERM]
