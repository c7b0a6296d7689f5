"""Records as they travel between stores, and as a dump spells them: by key and uid, not number."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from nmemory.model.records import Authority, EdgeKind, ForgetMode, LabelName, Origin
from nmemory.model.turns import Turn


class _Closed:
    """A field that this version does not know is refused, since dropping it would lose data."""

    __slots__ = ()
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


@dataclass(slots=True)
class SharedSession(_Closed):
    type: Literal["session"] = field(default="session", kw_only=True)
    uid: str
    started_at: str
    finished_at: str | None
    summary: str | None
    stamp: str


@dataclass(slots=True)
class SharedTurn(_Closed):
    type: Literal["turn"] = field(default="turn", kw_only=True)
    session: str
    uid: str
    stamp: str
    at: str
    by: str
    project: str
    forgotten_at: str | None
    forgotten_stamp: str | None
    reason: str | None
    hash: str | None
    role: str | None
    text: str | None

    @property
    def turn(self) -> Turn:
        return Turn._make(getattr(self, name) for name in Turn._fields)


@dataclass(slots=True)
class SharedAttestation(_Closed):
    source: str
    anchor: str
    anchor_session: str | None
    fingerprint: str | None
    valid_from: str
    valid_to: str | None
    origin: Origin
    by: str
    at: str
    stamp: str


@dataclass(slots=True)
class SharedLabel(_Closed):
    name: LabelName
    value: str
    at: str
    stamp: str


@dataclass(slots=True)
class SharedTombstone(_Closed):
    mode: ForgetMode
    at: str
    reason: str
    source: str | None
    anchor: str | None
    stamp: str


@dataclass(slots=True)
class SharedCapsule(_Closed):
    """Either text with attestations (by stamp) and labels (by name), or a tombstone."""

    type: Literal["capsule"] = field(default="capsule", kw_only=True)
    key: str
    project: str
    source_hash: str
    confidence: float
    authority: Authority
    taint: bool
    created_at: str
    session: str | None
    content: str | None
    attestations: list[SharedAttestation]
    labels: list[SharedLabel]
    tombstone: SharedTombstone | None


@dataclass(slots=True)
class SharedOutcome(_Closed):
    type: Literal["outcome"] = field(default="outcome", kw_only=True)
    uid: str
    description: str
    actor: str
    evidence_ref: str | None
    capsule: str | None
    at: str


@dataclass(slots=True)
class SharedPreference(_Closed):
    type: Literal["preference"] = field(default="preference", kw_only=True)
    uid: str
    preferred: str
    rejected: str
    context: str
    actor: str
    at: str


@dataclass(slots=True)
class SharedEdge(_Closed):
    type: Literal["edge"] = field(default="edge", kw_only=True)
    start_type: Literal["capsule", "outcome"]
    start: str
    kind: EdgeKind
    end: str
    active: bool
    origin: Literal["manual", "import"]
    by: str
    at: str
    stamp: str


@dataclass(slots=True)
class SharedAlias(_Closed):
    type: Literal["alias"] = field(default="alias", kw_only=True)
    term: str
    alias: str
    active: bool
    at: str
    stamp: str


Record = (
    SharedSession
    | SharedTurn
    | SharedCapsule
    | SharedOutcome
    | SharedPreference
    | SharedEdge
    | SharedAlias
)
# A record's type, then the values that tell it from all others of that type.
Identity = tuple[str, ...]

# A record refers only to types that stand before its own.
TYPES = ("session", "turn", "capsule", "outcome", "preference", "edge", "alias")


def identity(record: Record) -> Identity:
    match record:
        case SharedCapsule():
            return record.type, record.key
        case SharedTurn():
            return record.type, record.session, record.uid
        case SharedEdge():
            return record.type, record.start_type, record.start, record.kind, record.end
        case SharedAlias():
            return record.type, record.term, record.alias
    return record.type, record.uid


def references(record: Record) -> list[Identity]:
    """The records that a store must hold before it can take this one."""
    named: list[tuple[str, str | None]] = []
    match record:
        case SharedCapsule():
            named = [("session", each.anchor_session) for each in record.attestations]
            named.append(("session", record.session))
        case SharedTurn():
            named = [("session", record.session)]
        case SharedOutcome():
            named = [("capsule", record.capsule)]
        case SharedPreference():
            named = [("capsule", record.preferred), ("capsule", record.rejected)]
        case SharedEdge():
            named = [(record.start_type, record.start), ("capsule", record.end)]
    return [(sort, name) for sort, name in named if name is not None]
