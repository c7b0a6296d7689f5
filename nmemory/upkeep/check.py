"""memory_check: finds damage in a store, and gaps such as drifted notes and open sessions."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.ids import capsule_id, parse_id, session_id
from nmemory.records.replies import FRAMED, Reply, first_words, optional
from nmemory.records.requests import request
from nmemory.records.times import DAY
from nmemory.review.git_scan import ask_git
from nmemory.safety.secrets.masking import mask
from nmemory.store import aliases, conflicts, edges, erasure, index, journal, listing, usage
from nmemory.store.audit import Finding, examine, finding_for, holding_secrets, unreadable_finding
from nmemory.store.sessions import handoffs, open_since
from nmemory.store.transaction import Transaction
from nmemory.text.words import query_words
from nmemory.workspace.drift import Checkout

_OPEN_FOR = DAY
_STALE_AFTER = 14 * DAY
_OFTEN = 3
_LONGEST_TERM = 60
_RENEW = "Read the source; capture the fact again if it holds, or else supersede it."
# Each gap, with its message and its remedy.
_GAPS = {
    "moved_source": (
        "What these cite was renamed, or moved to another file.",
        "Run `nmemory git-scan`, and recall will find it there.",
    ),
    "drifted_source": ("What these cite has changed.", _RENEW),
    "missing_source": ("What these cite is gone.", _RENEW),
    "conflict": (
        "Current notes say nearly the same with another value or a negation.",
        "Find out which holds, and have it supersede the other with memory_relate.",
    ),
    "supersession_loop": (
        "Notes supersede each other in a loop, whose oldest edge is ignored.",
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
        f"These terms were sought {_OFTEN} times or more, and no note holds them.",
        "Capture what is known about them, or teach a memory_alias.",
    ),
}


@request
class CheckRequest:
    expect_head: Annotated[str | None, "A journal head from an earlier check"] = None

    def __post_init__(self) -> None:
        if self.expect_head is not None and not re.fullmatch("[0-9a-fA-F]{64}", self.expect_head):
            message = f"expect_head {quoted(self.expect_head)} is not 64 hexadecimal digits."
            raise invalid(message, "Give journal.head exactly as an earlier check showed it.")


class Audit(NamedTuple):
    """The result of a store check: damage, lesser problems (gaps), and the journal's last hash."""

    damage: list[Finding]
    # None where the damage kept them from being looked for, or counted.
    gaps: list[Finding] | None = None
    capsules: int | None = None
    journal_rows: int = 0
    journal_head: str | None = None
    # The codes of the damage that `nmemory check --repair` mended, if it tried.
    repaired: list[str] | None = None
    headlines: Mapping[str, str] = {}

    def headlines_of(self, gap: Finding) -> dict[str, str]:
        """Return, by id, the first words of each note that a finding of the check names."""
        return {name: self.headlines[name] for name in gap.ids if name in self.headlines}

    @property
    def warning(self) -> str | None:
        return "The damage kept the gaps from being looked for." if self.gaps is None else None

    def reply(self) -> Reply:
        chain = {"rows": self.journal_rows, "head": self.journal_head}
        return {
            **FRAMED,
            "ok": not self.damage,
            "damage": [finding.as_reply() for finding in self.damage],
            "gaps": [
                gap.as_reply() | optional(headlines=self.headlines_of(gap))
                for gap in self.gaps or ()
            ],
            **optional(warning=self.warning),
            **({} if self.capsules is None else {"capsules": self.capsules, "journal": chain}),
            **({} if self.repaired is None else {"repaired": self.repaired}),
        }


def check(context: Context, request: CheckRequest) -> Audit:
    """Check the whole store for damage, and for lesser problems such as stale notes."""
    return start_check(context, request)()


def start_check(context: Context, request: CheckRequest) -> Callable[[], Audit]:
    """Copy the store, and return a function that audits the copy and may run in any thread."""
    # No writer has to wait for the audit of a copy.
    copying, head = ExitStack(), request.expect_head and request.expect_head.lower()
    try:
        copy = copying.enter_context(context.store.private_copy())
    except NMemoryError as error:
        return partial(Audit, [_as_damage(error)])

    def finish() -> Audit:
        damage: list[Finding] = []
        try:
            with copying:
                damage, readable = examine(copy, head)
                return _with_gaps(context, copy, damage) if readable else Audit(damage)
        except NMemoryError as error:
            return Audit([*damage, _as_damage(error)])

    return finish


def _as_damage(error: NMemoryError) -> Finding:
    """Return an error about a damaged or foreign file as a finding, and raise any other."""
    if error.code not in ("store_damaged", "foreign_store"):
        raise error
    return unreadable_finding(error.message)


def _with_gaps(context: Context, tx: Transaction, damage: list[Finding]) -> Audit:
    """Look for lesser problems such as stale notes, and return a report of them and `damage`."""
    rows, head = journal.head(tx)
    # A capsule with no attestation cannot be loaded.
    can_load = all(finding.code != "incomplete" for finding in damage)
    gaps = _find_gaps(context, tx) if can_load else None
    numbers = filter(None, {parse_id("cap", name) for gap in gaps or () for name in gap.ids})
    named = (note for note in listing.loaded(tx, numbers) if not note.corrupt)
    # Masked, since the gap may be a secret.
    headlines = {capsule_id(note.id): first_words(mask(note.content)[0]) for note in named}
    count = sum(listing.tier_counts(tx).values())
    return Audit(damage, gaps, count, rows, str(head) if head else None, headlines=headlines)


def _find_gaps(context: Context, tx: Transaction) -> list[Finding]:
    now = context.clock()
    stale = (note for note, at in handoffs(tx, EVERYTHING, now) if at < now - _STALE_AFTER)
    ids: dict[str, Iterable[str]] = {
        "conflict": map(capsule_id, conflicts.everywhere(tx, now)),
        "supersession_loop": map(capsule_id, edges.on_loops(tx, "supersedes")),
        "open_session": map(session_id, open_since(tx, now - _OPEN_FOR)),
        "stale_handoff": (capsule_id(note.id) for note in stale),
        "secret": holding_secrets(tx),
        "frequent_miss": _still_missed(tx),
    }
    changed = _changed_sources(context, tx, now).items()
    for code in ("moved_source", "drifted_source", "missing_source"):
        ids[code] = [capsule_id(number) for number, gap in changed if gap == code]
    gaps = [gap for code in _GAPS for gap in finding_for(ids[code], code, *_GAPS[code])]
    if erasure.is_pending(tx):
        message = "Forgotten text may still be in the bytes of the file."
        remedy = "Close other programs that read the store; the next write erases it."
        gaps.append(Finding("erasure_pending", message, remedy))
    return gaps


def _changed_sources(context: Context, tx: Transaction, now: int) -> dict[int, str]:
    """Map current notes to a code that says if their cited source moved, changed or is gone."""
    checkout = Checkout(context.roots, tx)
    gaps = {}
    for capsule in listing.loaded(tx, listing.newest_first(tx, EVERYTHING, now=now)):
        if not capsule.exclusion(now) and (source := checkout.check(capsule)).warning:
            gaps[capsule.id] = "drifted_source" if source.live else "missing_source"
    for number, change in ask_git(context, listing.loaded(tx, list(gaps)), most_diffs=0).items():
        if change.state == "moved":
            gaps[number] = "moved_source"
    return gaps


def _still_missed(tx: Transaction) -> Iterator[str]:
    """Yield the terms that were often sought in vain, and that still match no note."""
    for term, count in usage.frequent_misses(tx):
        if count >= _OFTEN and not any(
            index.holds(tx, query_words(sought)) for sought in (term, *aliases.of_term(tx, term))
        ):
            yield term[:_LONGEST_TERM]
