"""The records of a store, and the closed sets of values that they use."""

from typing import Literal, NamedTuple

from nmemory.model.times import DAY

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
ForgetMode = Literal["purged", "redacted"]
LabelName = Literal["kind", "scope", "tags", "tier", "evidence_state", "proof_hint", "stale_if"]
Origin = Literal["direct", "import", "handoff"]

EPISTEMICS: tuple[LabelName, ...] = ("evidence_state", "proof_hint", "stale_if")
HALF_LIFE = 90 * DAY


class Frozen(NamedTuple):
    """What is fixed about a capsule when it is first stored. A forgotten one has no content."""

    key: str
    project: str
    source_hash: str
    confidence: float
    authority: Authority
    taint: bool
    created_at: str
    session: int | None
    local_only: bool
    content: str | None


class Attestation(NamedTuple):
    """One occasion on which a capsule's text was vouched for."""

    source: str
    # With `anchor_session`, only what follows the session's id, since that differs by store.
    anchor: str
    anchor_session: int | None
    fingerprint: str | None
    valid_from: str
    valid_to: str | None
    origin: Origin
    by: str
    at: str
    stamp: str

    @property
    def shown_anchor(self) -> str:
        return f"sess-{self.anchor_session}{self.anchor}" if self.anchor_session else self.anchor


class Capsule(NamedTuple):
    """A live capsule as readers see it: its text, the attestation in force, and its state."""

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
    corrupt: bool
    attestation: Attestation
    tier: Tier
    kind: Kind | None
    scope: Scope | None
    barred: str | None
    superseded: bool
    falsified: bool
    valid_from: int
    valid_to: int | None

    def expired(self, now: int) -> bool:
        return self.valid_to is not None and now > self.valid_to

    def exclusion(self, now: int) -> str | None:
        """Why this may not be offered as current, if so. In SQL: `store.fences.eligible`."""
        if self.corrupt:
            return "corrupt"
        if self.barred:
            return self.barred
        if self.expired(now):
            return "expired"
        return "not_yet_valid" if self.valid_from > now else None

    def decayed_weight(self, now: int) -> float:
        return self.confidence * float(2 ** (-max(0, now - self.valid_from) / HALF_LIFE))


class Label(NamedTuple):
    """A changing fact about one capsule. The value of `tags` is a JSON array."""

    name: LabelName
    value: str
    at: str
    stamp: str


class Edge(NamedTuple):
    """A retracted edge stays, inactive, so that the retraction can travel."""

    kind: EdgeKind
    from_id: int
    to_id: int
    active: bool
    origin: Literal["manual", "import"]
    by: str
    at: str
    stamp: str


class Tombstone(NamedTuple):
    mode: ForgetMode
    at: str
    reason: str
    # Made with this store's key, so it never travels; None where the text was never held.
    content_hmac: str | None
    source: str | None
    anchor: str | None
    stamp: str


class Alias(NamedTuple):
    term: str
    alias: str
    active: bool
    at: str
    stamp: str


class Session(NamedTuple):
    uid: str
    started_at: str
    finished_at: str | None
    summary: str | None
    stamp: str
