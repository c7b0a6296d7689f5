"""memory_get: reads one note with its history, a range of turns, or a forgotten note's marker."""

from collections.abc import Iterable
from functools import partial
from typing import Annotated, NamedTuple

from nmemory.context import Context, matches_elsewhere
from nmemory.records import limits, replies
from nmemory.records.cycles import farthest_first
from nmemory.records.definitions import EPISTEMICS, Attestation, Capsule, LabelName
from nmemory.records.errors import NMemoryError, invalid, misshapen, quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.ids import NumberedTurn, capsule_id, parse_span, session_id, shared_number
from nmemory.records.replies import FRAMED, ForgottenCapsule, Reply, optional
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.safety.secrets.masking import mask
from nmemory.safety.taint import scan
from nmemory.store import capsules, conflicts, edges, other_stores, references, rows, topics, turns
from nmemory.store.journal import last_mutation
from nmemory.store.proposals import waiting_edges
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.cited_turns import anchor_now, load_cited_turns, turn_row
from nmemory.workspace.drift import AnchorCheck, Checkout, OtherStoreCheckout
from nmemory.workspace.evidence import Evidence


@request
class GetRequest:
    id: Annotated[str | None, "As in cap-7"] = None
    cursor: Annotated[str | None, "next_cursor, for earlier history"] = None
    topic: Annotated[str | None, "In place of id: its current version"] = None
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None

    def __post_init__(self) -> None:
        if self.id is None and self.topic is None:
            raise misshapen("Missing argument 'id'.", "Send an id such as cap-7, or a topic.")
        if self.id and self.topic:
            raise misshapen("id and topic each name a note.", "Send only one of them.")
        limits.NAME.check("topic", len(self.topic or ""))


class Turns(NamedTuple):
    """memory_get's result for a range of transcript turns: as many as fit on one page."""

    id: str
    fields: Reply

    def reply(self, prefix: str) -> Reply:
        return {**FRAMED, "id": prefix + self.id, **self.fields}


class Details:
    """memory_get's full view of a note: its text, labels, links, anchor check and history.

    A note from another store has no history or turns, which could show text forgotten here.
    """

    def __init__(
        self, tx: Transaction, capsule: Capsule, context: Context, cursor: str | None, is_own: bool
    ) -> None:
        self.capsule, self.now, self.id = capsule, context.clock(), capsule_id(capsule.id)
        checkout = (Checkout if is_own else OtherStoreCheckout)(context.roots, tx)
        check = checkout.check(capsule)
        # Cited turns are shown themselves, so only what is wrong with them is news.
        is_news = check.warning or not capsule.attestation.anchor_session
        self.check = check if is_news else AnchorCheck()
        self.evidence = Evidence.of(capsule).labelled(tx)
        self.waiting_edges = waiting_edges(tx, capsule.id)
        self.edges = edges.touching(tx, capsule.id)
        self.corrected_by = list(map(capsule_id, edges.sources(tx, "corrects", capsule.id)))
        is_current = is_own and not capsule.exclusion(self.now)
        self.rivals = conflicts.newest_with(tx, capsule, self.now) if is_current else []
        self.taint_findings = scan(capsule.content)
        self.last_mutation = last_mutation(tx, self.id)
        self.history = _history(tx, capsule.id, cursor, self.now) if is_own else {}
        cited_turns = load_cited_turns(tx, capsule.attestation) if is_own else []
        cited_turns = [cited for cited in cited_turns if tx.reach.admits(cited.turn.project)]
        self.anchor_now = anchor_now(capsule.attestation, cited_turns) if cited_turns else None
        self.turns = _turn_fields(cited_turns, len(cited_turns))

    def reply(self, prefix: str) -> Reply:
        capsule, attestation, now = self.capsule, self.capsule.attestation, self.now
        anchor = replies.prefixed_anchor(attestation.shown_anchor, prefix)
        classified, assessed = self._last_set("kind", "scope"), self._last_set(*EPISTEMICS)
        kind = {"kind": capsule.kind, "scope": capsule.scope or "project", "at": classified}
        cited = {"source": attestation.source, "anchor": anchor}
        window = {"valid_from": attestation.valid_from, "valid_to": attestation.valid_to}
        return {
            **FRAMED,
            "id": prefix + self.id,
            "seq": capsule.id,
            "capsule": {
                "content": capsule.content,
                "provenance": {**cited, "source_hash": capsule.source_hash},
                "confidence": capsule.confidence,
                "freshness": window,
                "scope": {"project_id": capsule.project},
                "authority_class": capsule.authority,
                "instruction_taint": capsule.taint,
            },
            "created_at": capsule.created_at,
            **optional(session_id=capsule.session and prefix + session_id(capsule.session)),
            **self.evidence.shared_fields(),
            **replies.relation_fields(self.edges, prefix),
            **optional(
                classification=classified and kind,
                epistemics=assessed and {**self.evidence.epistemics, "at": assessed},
                **self.evidence.label_values("tags", "asked_as", "applies_to", "when", "topic"),
                also_at=self.evidence.also_at,
                pinned=capsule.pinned,
                guarded=self.evidence.label("guarded") == "true",
                muted=self.evidence.label("muted") == "true",
                confirmed=capsule.confirmed,
                once_approved=replies.relation_fields(self.waiting_edges, prefix)["relations"],
                local_only=capsule.local_only,
            ),
            "tier": capsule.tier,
            **replies.state_flags(
                capsule, now, "expired", "not_yet_valid", "superseded", "falsified"
            ),
            **self.check.known(),
            **optional(
                done=capsule.is_done(now),
                corrected_by=[prefix + other for other in self.corrected_by],
                conflicts_with=list(map(capsule_id, self.rivals)),
                taint_findings=self.taint_findings,
                last_mutation=self.last_mutation,
                anchor_now=self.anchor_now,
                **self.turns,
                **self.history,
            ),
        }

    def _last_set(self, *names: LabelName) -> str | None:
        """Return the latest time at which any named label was set on the note, or None."""
        present = [label for name in names if (label := self.evidence.labels.get(name))]
        return max(present, key=lambda label: label.stamp).at if present else None


class Lookup(NamedTuple):
    """memory_get's result: a note, a tombstone or transcript turns, and the store it came from."""

    record: Details | ForgottenCapsule | Turns
    # For another store's record: its path, the prefix of its ids, and if this store overrules
    # the text, by which capsule and why.
    store: str | None = None
    prefix: str = ""
    overruled: tuple[str, str] | None = None

    def reply(self) -> Reply:
        here = self.overruled and {"as": self.overruled[0], "reason": self.overruled[1]}
        return self.record.reply(self.prefix) | optional(excluded_here=here, store=self.store)


def get(context: Context, request: GetRequest) -> Lookup:
    """Fetch one note by its id or topic name, or a range of transcript turns, for memory_get."""
    given, fence = request.id or "", context.fence(request.project_id, request.project_prefix)
    context = context._replace(default_fence=fence)
    if given.startswith("@"):
        return _from_another_store(context, given)
    if number := shared_number(given):
        return _shared_note(context, number)
    with context.read() as tx:
        if request.topic:
            given = capsule_id(_latest_version(context, tx, request.topic))
        span = parse_span(given)
        if span and span.last and span.last <= turns.count(tx, span.session):
            references.refuse_turns_elsewhere(tx, span, given)
            count = span.last - span.first + 1
            return Lookup(Turns(given, _turn_fields(turns.within(tx, span), count)))
        return Lookup(_capsule(tx, given, context, request.cursor, is_own=True))


def _latest_version(context: Context, tx: Transaction, topic: str) -> int:
    """Return the id of the newest note filed under a topic name, preferring this project's."""
    name, now = mask(topic)[0], context.clock()
    latest = topics.latest(tx, tx.reach, name, now)
    if context.project in latest or len(latest) == 1:
        return latest.get(context.project) or next(iter(latest.values()))
    message = f"Project {quoted(tx.reach.project or context.project)} has no topic {quoted(name)}."
    hint = matches_elsewhere(len(topics.latest(tx, EVERYTHING, name, now)))
    raise NMemoryError("unknown_capsule", message, hint or "Look for it with memory_retrieve.")


def _shared_note(context: Context, number: int) -> Lookup:
    """Look up a note that the team shares in the repository, or the user's copy if it is gone."""
    with serving.reading(context, context.default_fence) as team:
        if (shared := team.notes) and (live := capsules.get(shared.tx, number)):
            in_checkout = context._replace(roots=shared.roots)
            return Lookup(Details(shared.tx, live, in_checkout, None, is_own=True))
    with context.read() as tx:
        own = capsule_id(serving.own_copy(tx, number, context.project))
        return Lookup(_capsule(tx, own, context, None, is_own=True))


def _from_another_store(context: Context, given: str) -> Lookup:
    """Fetch a note from an extra store given with `--also`; raise if the user erased it here."""
    path = other_stores.owner(context.also, given)
    with other_stores.reading(path) as tx:
        tx.reach = context.default_fence
        record = _capsule(tx, given.partition("/")[2], context, None, is_own=False)
    lookup = Lookup(record, path, other_stores.prefix(path))
    keys = [record.capsule.key] if isinstance(record, Details) else []
    with context.store.read() as tx:
        overruled = other_stores.overruled(tx, keys, EVERYTHING)
    for own, reason in overruled.values():
        if reason == "tombstoned":
            message = f"This store forgot that text, as {capsule_id(own)}."
            hint = "memory_get on that id shows when and why."
            raise NMemoryError("tombstoned_capsule", message, hint)
        lookup = lookup._replace(overruled=(capsule_id(own), reason))
    return lookup


def _capsule(
    tx: Transaction, given: str, context: Context, cursor: str | None, *, is_own: bool
) -> Details | ForgottenCapsule:
    number = references.any_capsule(tx, given)
    live = capsules.get(tx, number)
    return Details(tx, live, context, cursor, is_own) if live else references.marker(tx, number)


def _turn_fields(numbered: Iterable[NumberedTurn], count: int) -> Reply:
    shown = replies.fitting(numbered, turn_row)[1]
    return optional(turns=shown, turns_left_out=count - len(shown))


def _history(tx: Transaction, number: int, cursor: str | None, now: int) -> Reply:
    """Return a page of a note's version history, or nothing if it was only ever stored once."""
    # After a merge, no edge need join the versions of a topic.
    versions = topics.versions(tx, number) or [number]
    earlier = farthest_first(versions, partial(edges.targets, tx, "supersedes"))
    later = farthest_first([number], partial(edges.sources, tx, "supersedes"))
    chain = dict.fromkeys([*earlier, *reversed(later)])
    numbers = [version for version in chain if references.in_reach(tx, version)]
    if (last_shown := replies.parse_cursor(cursor)) is not None:
        if last_shown not in numbers:
            hint = "Leave cursor out to start again from the newest version."
            raise invalid("cursor is not from the history of this note.", hint)
        numbers = numbers[: numbers.index(last_shown)]
    elif len(numbers) == 1 and not capsules.attestations(tx, number, 2)[1:]:
        return {}
    shown = replies.fitting(
        reversed(numbers), partial(_version, tx, now), size=limits.HISTORY_BYTES
    )[1]
    left_out = len(numbers) - len(shown)
    next_cursor = left_out and str(numbers[left_out])
    return optional(history=shown[::-1], history_left_out=left_out, next_cursor=next_cursor)


def _version(tx: Transaction, now: int, number: int) -> Reply:
    """Return a history row for one version of a note: what replaced it, and who stored it when."""
    if (capsule := capsules.get(tx, number)) is None:
        return {"id": capsule_id(number), "forgotten": True}
    shown = sorted(capsules.attestations(tx, number, limits.LISTED), key=lambda row: row.stamp)
    total = rows.count(tx, Attestation, "capsule = ?", (number,))
    return replies.listing_row(capsule, now) | optional(
        superseded_by=list(map(capsule_id, topics.successors(tx, number))),
        attestations=[_attested(row, row == capsule.attestation) for row in shown],
        attestations_left_out=total - len(shown),
    )


def _attested(attestation: Attestation, in_force: bool) -> Reply:
    origin = attestation.origin != "direct" and attestation.origin
    return {
        "by": attestation.by,
        "at": attestation.at,
        "source": attestation.source,
        "anchor": attestation.shown_anchor,
        "valid_from": attestation.valid_from,
        **optional(valid_to=attestation.valid_to, origin=origin, in_force=in_force),
    }
