"""`nmemory review`: the queue of notes that need a person, and what each key does to an item.

The queue is made as it is read, and an item as it is shown. So the first comes at once from a
large store, an item that an earlier act has settled does not come, and no transaction stays open.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

from nmemory.capture.ingest import dropped
from nmemory.context import Context
from nmemory.gate import corrections, verdicts
from nmemory.gate.items import IngestItem, admit, shell_anchor
from nmemory.gate.storing import capture
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Capsule
from nmemory.records.errors import invalid
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, first_words, listing_row, one_warning, optional
from nmemory.records.times import DAY, instant, timestamp
from nmemory.review import owner_verbs
from nmemory.review.git_scan import ask_git
from nmemory.review.owner_verbs import Marked, Marks
from nmemory.store import capsules, conflicts, fence_sql, index, listing, proposals, topics
from nmemory.store import review_candidates as candidates
from nmemory.store.references import in_reach
from nmemory.store.transaction import Transaction
from nmemory.team import serving, sharing, stale_files
from nmemory.text.similarity import Grouping, is_comparable
from nmemory.workspace.drift import Checkout
from nmemory.workspace.evidence import Evidence
from nmemory.workspace.line_history import Renewal, State, Trace, plan_renewal

Reason = Literal["proposal", State, "conflict", "duplicate", "dropped", "guess", "order", "new"]
_WEEK = 7 * DAY
# Near-duplicates share this much of their words. At half, which consolidation goes by, short notes
# on different things would take a person's time.
_ALIKE = 2 / 3
# They are looked for among this many of the newest capsules.
_COMPARED = 10_000
# Each time it is asked, git reads its history, so it is asked about several sources at once.
_ASKED_AT_ONCE = 50


def _note_reply(note: Evidence, now: int) -> Reply:
    capsule = note.stored
    return {
        **listing_row(capsule, now),
        "content": note.text,
        "source": note.source,
        "anchor": note.anchor,
        "by": capsule.attestation.by,
        "authority_class": capsule.authority,
        "confidence": capsule.confidence,
        **note.label_values("scope", "topic", "tags", "applies_to", "asked_as", "when"),
        **note.epistemics,
        **optional(valid_to=capsule.attestation.valid_to, taint_findings=note.taint_findings()),
    }


class ReviewItem(NamedTuple):
    """A note in the review queue, with the reasons and any duplicate or conflicting notes."""

    note: Evidence
    reasons: list[Reason]
    renewal: Renewal | None
    # The notes that it conflicts with or nearly repeats, each with which of the two.
    rivals: list[tuple[Reason, Evidence]]
    # For a proposal, the edges that approving it would record: their kinds and their ends.
    effects: list[tuple[str, Evidence]]
    # The part of the queue that it came in, its place there from 1, and that part's length.
    place: tuple[str, int, int] = ("", 1, 1)
    # The headings and items that its topic had before this version.
    dropped: Sequence[str] = ()

    @property
    def capsule(self) -> Capsule:
        return self.note.stored

    def reply(self, now: int) -> Reply:
        def others(pairs: Sequence[tuple[str, Evidence]]) -> list[Reply]:
            return [{"relation": relation, **_note_reply(note, now)} for relation, note in pairs]

        return {
            **_note_reply(self.note, now),
            "reasons": self.reasons,
            **optional(
                change=self.renewal and self.renewal.reply(),
                dropped=self.dropped,
                beside=others(self.rivals),
                once_approved=others(self.effects),
            ),
        }


class QueueListing(NamedTuple):
    """The first items of the review queue, as a listing shows them."""

    items: list[ReviewItem]
    has_more: bool
    now: int
    retired: list[Reply]
    warning: str | None

    def reply(self) -> Reply:
        items = [item.reply(self.now) for item in self.items]
        rest = optional(more=self.has_more, retired=self.retired, warning=self.warning)
        return {**FRAMED, "items": items, **rest}


class ReviewQueue:
    """An iterable of the notes to review: proposals, changed sources, conflicts and the like."""

    def __init__(self, context: Context, fence: Fence) -> None:
        self.context, self._fence = context, fence
        self._lost: list[int] = []
        # What git said of the notes that it was last asked about.
        self._traces: dict[Capsule, Trace | None] = {}

    def __iter__(self) -> Iterator[ReviewItem]:
        # Each part of the queue, with the function that finds its candidates.
        parts: dict[str, Callable[[Transaction, Fence, int], list[int]]] = {
            "proposal": lambda tx, fence, _: proposals.oldest_first(tx, fence),
            "source": self._with_lost_sources,
            "conflict": _conflicting,
            "duplicate": _near_duplicates,
            "topic": _shrunken_topics,
            "guess": partial(candidates.passing, "guess"),
            "order": _orders,
            "new note": self._by_agents,
        }
        seen: set[int] = set()
        for part, find in parts.items():
            with self.context.store.read() as tx:
                numbers = [n for n in find(tx, self._fence, self.context.clock()) if n not in seen]
            for place, number in enumerate(numbers, 1):
                if item := self.item(number):
                    seen.add(number)
                    yield item._replace(place=(part, place, len(numbers)))

    def listed(self, most: int) -> QueueListing:
        """Return the first `most` items, and whether there are more."""
        items = list(islice(self, most + 1))
        retired = self.retired()
        has_more, now = max(len(items), len(retired)) > most, self.context.clock()
        return QueueListing(items[:most], has_more, now, retired[:most], self.warning())

    def retired(self) -> list[Reply]:
        """List the notes that agents replaced, forgot, archived or quarantined in the past week."""
        since, shell = timestamp(self.context.clock() - _WEEK), self.context.client
        with self.context.store.read() as tx:
            rows = candidates.retired_by_agents(tx, self._fence, since, shell)
            notes = listing.loaded(tx, (row[0] for row in rows))
            headlines = {note.id: first_words(note.content) for note in notes}
        return [
            {"id": capsule_id(old), "change": change, "by": by, "at": at}
            | optional(superseded_by=new and capsule_id(new), headline=headlines.get(old))
            for old, change, new, by, at in rows
        ]

    def warning(self) -> str | None:
        """Return a warning of proposals in other projects and of stale shared files, or None."""
        context = self.context
        with context.store.read() as tx:
            if elsewhere := proposals.count(tx, EVERYTHING) - proposals.count(tx, self._fence):
                warning = f"Proposals in other projects: {elsewhere:,}. Add --all to see them."
            else:
                warning = context.read_warning(tx, self._fence) or ""
        bad = sharing.check_all(top).failures if (top := serving.top_here(context)) else 0
        to_mend = f"Shared files to mend: {bad:,}. `nmemory share --check` names them."
        return one_warning(warning, stale_files.warning(context), to_mend if bad else None)

    def item(self, number: int, beside: int | None = None) -> ReviewItem | None:
        """Build a note's review entry with its reasons, or return None if it needs no review.

        A conflict or duplicate is listed under the newer note, unless that one is `beside`.
        """
        with self.context.read(self._fence) as tx:
            if not (item := _from_the_store(self.context, tx, number, beside)):
                return None
            check = Checkout(self.context.roots, tx).check(item.capsule)
        trace = self._ask_git(item.capsule) if check.warning else None
        renewal = plan_renewal(self.context.roots, item.capsule.attestation, check, trace)
        if renewal and check.warning:
            item.reasons.insert(1 if item.capsule.proposed else 0, renewal.state)
        return item._replace(renewal=renewal) if item.reasons else None

    def _with_lost_sources(self, tx: Transaction, fence: Fence, now: int) -> list[int]:
        checkout = Checkout(self.context.roots, tx)
        citing = listing.loaded(tx, candidates.passing("citing", tx, fence, now))
        lost = (capsule.id for capsule in citing if checkout.check(capsule).warning)
        self._lost = sorted(lost, reverse=True)
        return self._lost

    def _by_agents(self, tx: Transaction, fence: Fence, now: int) -> list[int]:
        recent = candidates.passing("recent", tx, fence, now, timestamp(now - _WEEK))
        notes, shell = listing.loaded(tx, recent), self.context.client
        new = [note for note in notes if _is_new_from_an_agent(note, shell, now)]
        # In a young store nearly all is new. Then only what binds every session is worth a look.
        if len(new) > (half := (fence_sql.total(tx, fence) + 1) // 2):
            new = [note for note in new if note.kind == "constraint"][:half]
        return [note.id for note in new]

    def _ask_git(self, capsule: Capsule) -> Trace | None:
        if capsule not in self._traces:
            coming = islice((n for n in self._lost if n < capsule.id), _ASKED_AT_ONCE)
            with self.context.store.read() as tx:
                asked = [capsule, *capsules.load(tx, coming)]
            traces = ask_git(self.context, asked, len(asked))
            self._traces = {note: traces.get(note.id) for note in asked}
        return self._traces[capsule]


def _from_the_store(
    context: Context, tx: Transaction, number: int, beside: int | None
) -> ReviewItem | None:
    """Build a note's review entry from the store alone, without checking its cited files."""
    capsule, now = capsules.get(tx, number), context.clock()
    if capsule is None or capsule.exclusion(now) not in (None, "proposed"):
        return None
    note = Evidence.of(capsule).labelled(tx)
    effects = effects_of(tx, note) if capsule.proposed else []
    ends = {end.stored.id for _, end in effects}
    alike = _rivals_of(tx, capsule, beside, now)
    rivals = [(reason, rival) for reason, rival in alike if rival.stored.id not in ends]
    is_unsure = capsule.confidence < candidates.SURE_FROM and not capsule.confirmed
    lost = [] if capsule.confirmed else dropped(tx, capsule)
    holds: dict[Reason, object] = {
        "proposal": capsule.proposed,
        **{reason: True for reason, _ in rivals},
        "dropped": lost,
        "guess": is_unsure or note.label("evidence_state") in candidates.GUESSED,
        "order": note.taint_findings() and not capsule.confirmed,
        "new": not capsule.proposed and _is_new_from_an_agent(capsule, context.client, now),
    }
    reasons = [reason for reason in holds if holds[reason]]
    return ReviewItem(note, reasons, None, rivals, effects, dropped=lost)


def effects_of(tx: Transaction, proposal: Evidence) -> list[tuple[str, Evidence]]:
    """Return the links, such as `supersedes`, that approving a proposed note would create."""
    capsule = proposal.stored
    wanted = [(edge.kind, edge.to_id) for edge in proposals.waiting_edges(tx, capsule.id)]
    if topic := proposal.label("topic"):
        versions = topics.standing(tx, capsule.project, topic, capsule.scope)
        wanted += [("supersedes", number) for number in versions]
    ends = ((kind, capsules.get(tx, end)) for kind, end in dict.fromkeys(wanted))
    return [(kind, Evidence.of(end).labelled(tx)) for kind, end in ends if end]


def _rivals_of(
    tx: Transaction, capsule: Capsule, beside: int | None, now: int
) -> list[tuple[Reason, Evidence]]:
    """Return the older notes that a note conflicts with, and the one that it nearly repeats."""

    def is_its_turn(other: int) -> bool:
        return other < capsule.id or other == beside or capsule.proposed

    conflicting = filter(is_its_turn, conflicts.newest_with(tx, capsule, now, most=None))
    reasons: dict[int, Reason] = dict.fromkeys(conflicting, "conflict")
    words = set(index.words_of(tx, [capsule.id]).get(capsule.id, ()))
    alike = [beside] if beside else [n for n, _ in index.similar(tx, words, _ALIKE)]
    for other in listing.loaded(tx, filter(is_its_turn, alike)):
        is_visible = other.project == capsule.project and in_reach(tx, other.id)
        # Handoffs are alike by their form, and each tells of its own session.
        has_handoff = "handoff" in (capsule.attestation.origin, other.attestation.origin)
        if is_visible and not has_handoff and not other.exclusion(now):
            # Only the closest, or confirming one pair would bring up the next.
            if not candidates.both_hold(tx, capsule.id, other.id):
                reasons.setdefault(other.id, "duplicate")
            break
    rivals = capsules.load(tx, reasons)
    return [(reasons[rival.id], Evidence.of(rival).labelled(tx)) for rival in rivals]


def _is_new_from_an_agent(capsule: Capsule, shell: str, now: int) -> bool:
    # Imports and handoffs are left out: the one is a person's file, and the other soon past.
    attestation = capsule.attestation
    return (
        not capsule.confirmed
        and instant(capsule.created_at) >= now - _WEEK
        and attestation.origin == "direct"
        and (attestation.by != shell or capsule.authority == "agent-inferred")
    )


def _shrunken_topics(tx: Transaction, fence: Fence, now: int) -> list[int]:
    versions = listing.loaded(tx, candidates.passing("topic", tx, fence, now))
    return [capsule.id for capsule in versions if dropped(tx, capsule)]


def _orders(tx: Transaction, fence: Fence, now: int) -> list[int]:
    tainted = listing.loaded(tx, candidates.passing("tainted", tx, fence, now))
    return [capsule.id for capsule in tainted if Evidence.of(capsule).taint_findings()]


def _conflicting(tx: Transaction, fence: Fence, now: int) -> list[int]:
    return sorted({max(pair) for pair in conflicts.pairs(tx, fence, now)}, reverse=True)


def _near_duplicates(tx: Transaction, fence: Fence, now: int) -> list[int]:
    projects = dict(candidates.newest(tx, fence, now, _COMPARED))
    by_project: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for number, words in sorted(index.words_of(tx, projects).items()):
        if is_comparable(distinct := set(words)):
            by_project[projects[number]][number] = tuple(distinct)
    groups = (group for texts in by_project.values() for group in Grouping(texts).groups())
    alike = (group for group in groups if group.score >= _ALIKE)
    return sorted((number for group in alike for number in group.members[1:]), reverse=True)


def confirm(context: Context, item: ReviewItem) -> Marks:
    """Confirm an item's note, and each conflicting or duplicate note shown beside it."""
    with _writing(context, item) as writer:
        marked = [_confirmed(writer, item)]
        marked += [owner_verbs.confirm_one(writer, rival.stored) for _, rival in item.rivals]
        return owner_verbs.collect_marks(writer, marked)


def keep_only(context: Context, item: ReviewItem) -> Marks:
    """Confirm a note under review, and have it supersede its conflicting or duplicate notes."""
    with _writing(context, item) as writer:
        marked, kept = _confirmed(writer, item), item.capsule
        replaced = [rival.stored.id for _, rival in item.rivals]
        for _, rival in item.rivals:
            writer.relate("supersedes", kept.id, rival.stored.id)
            replaced += corrections.inherit_late(writer, kept, rival.stored)
        marked = marked._replace(superseded=[*marked.superseded, *dict.fromkeys(replaced)])
        return owner_verbs.collect_marks(writer, [marked])


def archive(context: Context, item: ReviewItem) -> Marks:
    """Archive an item's note."""
    with _writing(context, item) as writer:
        return owner_verbs.collect_marks(writer, [owner_verbs.archive_one(writer, item.capsule)])


def correct(context: Context, item: ReviewItem, text: str) -> Marks:
    """Replace a note under review by a new one with the user's text, and mark that confirmed."""
    old, attestation = item.capsule, item.capsule.attestation
    offered = IngestItem(
        content=text,
        source="user",
        anchor=_anchor(context, item) or attestation.shown_anchor,
        confidence=max(old.confidence, IngestItem.confidence),
        valid_from=attestation.valid_from if attestation.valid_to or old.scheduled else None,
        valid_to=attestation.valid_to,
        project_id=old.project,
        authority_class="user-stated",
        supersedes=capsule_id(old.id),
        proof_hint=item.note.label("proof_hint"),
        stale_if=item.note.label("stale_if"),
    )
    admitted = admit(offered, old.project, context.roots.top)
    with _writing(context, item) as writer:
        waiting = proposals.waiting_edges(writer.tx, old.id)
        stored = capture(writer, admitted)
        if stored.number == old.id:
            raise invalid("Once masked, the text is the same.", "Change another part of it.")
        new = owner_verbs.reload(writer, stored.number)
        replaced = [old.id, *owner_verbs.confirm_one(writer, new).superseded]
        replaced += verdicts.carry_out(writer, new, waiting)
        marked = Marked(new, ["corrected"], list(dict.fromkeys(replaced)))
        return owner_verbs.collect_marks(writer, [marked._replace(warning=stored.anchor_warning)])


def _confirmed(writer: Writer, item: ReviewItem) -> Marked:
    anchor, renewal = _anchor(writer.context, item), item.renewal
    if renewal and renewal.anchor:
        now = writer.cited_files.cite(renewal.anchor, explain=False).fingerprint
        if now.stored() != renewal.fingerprint:
            raise _changed(renewal.anchor)
    source = "user" if renewal and not renewal.anchor else None
    return owner_verbs.confirm_one(writer, item.capsule, anchor, source)


def _anchor(context: Context, item: ReviewItem) -> str | None:
    """If a note's cited lines changed, return their new anchor, or "shell, DATE" if gone."""
    return item.renewal and (item.renewal.anchor or shell_anchor(context.clock()))


@contextmanager
def _writing(context: Context, item: ReviewItem) -> Iterator[Writer]:
    """Begin a write for a review action, or raise if the notes changed since they were shown."""
    with writing(context, "review") as writer:
        tx = writer.tx
        for shown in (item.note, *(note for _, note in (*item.rivals, *item.effects))):
            capsule = capsules.get(tx, shown.stored.id)
            if capsule is None or Evidence.of(capsule).labelled(tx) != shown:
                raise _changed(capsule_id(shown.stored.id))
        if item.capsule.proposed and effects_of(tx, item.note) != item.effects:
            raise _changed(capsule_id(item.capsule.id))
        yield writer


def _changed(what: str) -> Exception:
    return invalid(f"{what} changed while it was shown, so nothing was done.", "Look again.")
