"""Declares the records that a store holds, such as notes, links and sessions, and their fields.

A field has the name of its column in store/sql/, and its role from its type, as in
`summary: Text | None`. ARCHITECTURE.md shows how to add a field.
"""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, get_args

from nmemory.records import limits
from nmemory.records.eligibility import EXPIRED, STATES, ExcludingState
from nmemory.records.errors import quoted
from nmemory.records.times import DAY, is_timestamp

T = TypeVar("T")
# What a forget leaves in a field that cannot be empty.
FORGOTTEN = "[forgotten]"


class Role(NamedTuple):
    """The rule for a record's field: how it is validated, cleared of secrets, erased and synced."""

    # text: secrets are masked. label: treated as its label's rule says. value: only checked.
    # stamp: orders changes. reference: names another record. local: never leaves this store.
    name: Literal["text", "label", "value", "stamp", "reference", "local"]
    # What a valid value is, for a message, and the test of it.
    expected: str = "text"
    is_valid: Callable[[Any], object] | None = None
    # Forgetting the record removes it.
    erased: bool = False
    # What stands in its place then.
    stub: str | None = None
    # A hash vouches for it, so it is read as bytes: damage must fail the hash, not the query.
    hashed: bool = False
    # The type of record that a reference names. A `node` is a capsule or an outcome.
    target: str = ""
    # Its name between stores, if that is not its column's.
    sent_as: str = ""


def _matches(pattern: str) -> Callable[[str], object]:
    return lambda value: re.fullmatch(pattern, value)


_HEX = Role("value", "hexadecimal", _matches("[0-9a-f]{1,64}"))

Text = Annotated[str, Role("text", erased=True)]
HashedText = Annotated[str, Role("text", erased=True, hashed=True)]
StubbedText = Annotated[str, Role("text", erased=True, stub=FORGOTTEN)]
# Masked like any text, but a forget does not look for it.
KeptText = Annotated[str, Role("text")]
Hex = Annotated[str, _HEX]
ErasedHex = Annotated[str, _HEX._replace(erased=True)]
Time = Annotated[str, Role("value", "an RFC 3339 time", is_timestamp)]
Flag = Annotated[bool, Role("value", "true or false")]
Fraction = Annotated[float, Role("value", "from 0 to 1", lambda value: 0 <= value <= 1)]
# A stamp near the top of its range would leave no room for a later one.
Stamp = Annotated[str, Role("stamp", "a stamp", _matches("[0-8][0-9]{16}-[0-9a-z]{1,32}"))]
ImportIds = Annotated[str, Role("value", "ids of imports", _matches("[0-9a-z][0-9a-z ]*"))]
CapsuleRef = Annotated[int, Role("reference", "a key", target="capsule")]
SessionRef = Annotated[int, Role("reference", "a uid", target="session")]
Local = Annotated[T, Role("local")]

Authority = Literal["observed-fact", "user-stated", "agent-inferred", "externally-imported"]
Kind = Literal[
    "fact",
    "procedure",
    "decision",
    "task",
    "epic",
    "brainstorm",
    "doc",
    "constraint",
    "capability",
    "failure_pattern",
]
Scope = Literal["project", "global", "session"]
EvidenceState = Literal["observed", "inferred", "unverified"]
Tier = Literal["active", "archived", "quarantined"]
EdgeKind = Literal[
    "supersedes", "derived_from", "witnesses", "blocks", "falsifies", "related", "corrects"
]
# The kinds of edge that change what a reader is told of the capsule at their end.
DECIDING: tuple[EdgeKind, ...] = ("supersedes", "falsifies", "corrects", "witnesses", "blocks")
# `proposal`: inactive until its start is approved.
EdgeOrigin = Literal["manual", "import", "proposal"]
ForgetMode = Literal["purged", "redacted"]
Origin = Literal["direct", "import", "handoff", "proposal"]
# A key of `LABELS`.
LabelName = str


class LabelRule(NamedTuple):
    """The allowed values of a note's attribute, such as tags, and whether a successor gets it."""

    choices: tuple[str, ...] = ()
    # If set, the label is a JSON list of this many texts at most.
    items: limits.Limit | None = None
    length: limits.Limit | None = None
    # Whether a correction takes it over: only if it has none, or added to the list that it has.
    inherited: Literal["if_unset", "added"] | None = None


_YES_OR_NO = LabelRule(("true", "false"))
LABELS: dict[LabelName, LabelRule] = {
    "kind": LabelRule(get_args(Kind), inherited="if_unset"),
    "scope": LabelRule(get_args(Scope), inherited="if_unset"),
    "tier": LabelRule(get_args(Tier)),
    "tags": LabelRule(items=limits.TAGS, length=limits.NAME, inherited="if_unset"),
    "evidence_state": LabelRule(get_args(EvidenceState)),
    "proof_hint": LabelRule(),
    "stale_if": LabelRule(),
    "asked_as": LabelRule(items=limits.WORDINGS, length=limits.WORDING, inherited="added"),
    "applies_to": LabelRule(items=limits.GLOBS, length=limits.NAME, inherited="if_unset"),
    "when": LabelRule(items=limits.TRIGGERS, length=limits.TRIGGER, inherited="if_unset"),
    # See `tied_places.py`.
    "also_at": LabelRule(items=limits.PLACES, inherited="if_unset"),
    "topic": LabelRule(length=limits.NAME, inherited="if_unset"),
    "pinned": _YES_OR_NO._replace(inherited="if_unset"),
    "staged": _YES_OR_NO,
    # The owner's, from the shell. No tool may have an argument with one of these names.
    "approved": _YES_OR_NO,
    "confirmed": _YES_OR_NO,
    "marked_done": _YES_OR_NO,
    "guarded": _YES_OR_NO._replace(inherited="if_unset"),
    "muted": _YES_OR_NO._replace(inherited="if_unset"),
    # The `evidence_state` that a confirmation replaced, in case that is undone.
    "former_evidence": LabelRule(get_args(EvidenceState)),
}
EPISTEMICS: tuple[LabelName, ...] = ("evidence_state", "proof_hint", "stale_if")
HALF_LIFE = 90 * DAY
# In `state`, a pinned capsule weighs more than this, and no other does.
PINNED_WEIGHT = 1_000_000
# The value of a label that was removed. The row stays, so that the removal reaches other stores.
NO_LABEL = ""
# The reason in the tombstone of a capsule, or the stub of a turn, that `import --undo` removed.
IMPORT_UNDONE = "its import was taken back"


def label_problem(name: LabelName, value: str) -> str:
    """Return why a value is invalid for a note's attribute, such as kind or tags, or else ""."""
    rule = LABELS[name]
    if value == NO_LABEL:
        return ""
    if rule.choices and value not in rule.choices:
        return f"{quoted(value)} is not a known {name}"
    try:
        items = json.loads(value) if rule.items else []
    except (ValueError, RecursionError):
        items = None
    is_list = isinstance(items, list) and all(isinstance(item, str) for item in items)
    return "" if is_list else f"its label {name} is not a list of texts"


class CapsuleRecord(NamedTuple):
    """A note's stored row, with what never changes, such as its text (until erased) and project."""

    key: Hex
    project: KeptText
    source_hash: Hex
    confidence: Fraction
    authority: Authority
    taint: Flag
    created_at: Time
    session: SessionRef | None
    content: HashedText | None
    local_only: Local[bool] = False


class Attestation(NamedTuple):
    """A record of who stored or renewed a note and when, with its source, anchor and validity."""

    source: Text
    # With `anchor_session`, only what follows the session's id, since that differs by store.
    anchor: Text
    anchor_session: SessionRef | None
    fingerprint: KeptText | None
    valid_from: Time
    valid_to: Time | None
    origin: Origin
    by: KeptText
    at: Time
    stamp: Stamp
    # The state of the checkout at that time.
    branch: Text | None = None
    commit: Hex | None = None

    @property
    def shown_anchor(self) -> str:
        """Return the anchor as callers see it, with the id of any session that it cites."""
        return f"sess-{self.anchor_session}{self.anchor}" if self.anchor_session else self.anchor


class Label(NamedTuple):
    """A named attribute of a note that can change, such as its kind, its tags or its pin."""

    name: Annotated[LabelName, Role("value", "a known label", LABELS.__contains__)]
    value: Annotated[str, Role("label")]
    at: Time
    stamp: Stamp


class Tombstone(NamedTuple):
    """The record of when and why a note was erased. Mode `redacted` keeps its source and anchor."""

    mode: ForgetMode
    at: Time
    reason: KeptText
    source: Text | None
    anchor: Text | None
    stamp: Stamp
    # Made with this store's key; None if this store never held the text.
    content_hmac: Local[str] | None = None
    # If it was not forgotten, but imports of it were taken back: their ids, parted by spaces.
    # Such a tombstone gives way to any other capture of the text.
    undone: ImportIds | None = None


class Edge(NamedTuple):
    """A typed link, such as `supersedes` or `blocks`, to a note from another or a work report."""

    # A capsule's number, or an outcome's number negated.
    from_id: Annotated[int, Role("reference", "a key", target="node", sent_as="start")]
    kind: EdgeKind
    to_id: Annotated[int, Role("reference", "a key", target="capsule", sent_as="end")]
    # A retracted edge stays, inactive, so that the retraction reaches other stores.
    active: Flag
    origin: EdgeOrigin
    by: KeptText
    at: Time
    stamp: Stamp


class Alias(NamedTuple):
    """Another word for a term, which a search for that term also matches."""

    term: KeptText
    alias: KeptText
    active: Flag
    at: Time
    stamp: Stamp
    # The one project that it holds in. Without one, it holds in all.
    project: KeptText | None = None


class Session(NamedTuple):
    """One spell of an agent's work, with the summary that it left."""

    uid: Hex
    started_at: Time
    finished_at: Time | None
    summary: Text | None
    stamp: Stamp
    # Set once its summary is forgotten.
    forgotten_at: Time | None = None
    forgotten_stamp: Stamp | None = None
    reason: KeptText | None = None


class Turn(NamedTuple):
    """One message of a session's transcript. A forgotten one stays, with no text or hash."""

    session: SessionRef
    uid: Hex
    stamp: Stamp
    at: Time
    by: KeptText
    project: KeptText
    forgotten_at: Time | None
    forgotten_stamp: Stamp | None
    reason: KeptText | None
    hash: ErasedHex | None
    # A purge takes this too.
    role: KeptText | None
    text: HashedText | None
    local_only: Local[bool] = False


class Outcome(NamedTuple):
    """An agent's or person's report of how some work turned out, perhaps tied to a note."""

    uid: Hex
    description: StubbedText
    actor: StubbedText
    evidence_ref: Text | None
    capsule: CapsuleRef | None
    at: Time
    # The project that the caller was confined to, if any.
    project: KeptText | None = None


class Preference(NamedTuple):
    """A record that someone chose one note over another."""

    uid: Hex
    preferred: CapsuleRef
    rejected: CapsuleRef
    context: StubbedText
    actor: StubbedText
    at: Time
    # The project that the caller was confined to, if any.
    project: KeptText | None = None


class Capsule(NamedTuple):
    """A stored note as it is read: its text, its status, and its current source and anchor."""

    id: int
    key: str
    project: str
    source_hash: str
    confidence: float
    authority: Authority
    taint: bool
    created_at: str
    session: int | None
    local_only: bool
    content: str
    tier: Tier
    kind: Kind | None
    scope: Scope | None
    barred: str | None
    superseded: bool
    falsified: bool
    valid_from: int
    valid_to: int | None
    # Its caller put its start in the future.
    scheduled: bool
    # Its `valid_to` is the last instant before a scheduled successor takes over.
    hands_over: bool
    # For work that something witnesses: see `store.task_graph.DONE_DURING`.
    done_during: str | None
    pinned: bool
    # The owner has vouched for it.
    confirmed: bool
    corrupt: bool
    attestation: Attestation

    @property
    def proposed(self) -> bool:
        return self.barred == "proposed"

    def states(self, now: int) -> list[ExcludingState]:
        """Return all the states, such as archived or expired, that keep the note out of recall."""
        return [state for state in STATES if state.holds(self, now)]

    def exclusion(self, now: int) -> str | None:
        """Return the first reason why recall leaves the note out, such as "expired", or None."""
        return next((state.reason for state in STATES if state.holds(self, now)), None)

    def expired(self, now: int) -> bool:
        return EXPIRED.holds(self, now)

    def is_done(self, now: int) -> bool:
        """Return whether a task note is finished at `now`: marked done, or linked to evidence."""
        spans = json.loads(self.done_during) if self.done_during else ()
        return any((first or now) <= now <= (last or now) for first, last in spans)

    def decayed_weight(self, now: int) -> float:
        """Return the note's confidence, halved for every 90 days of age unless it is pinned."""
        age = 0 if self.pinned else max(0, now - self.valid_from)
        return self.confidence * float(2 ** (-age / HALF_LIFE))
