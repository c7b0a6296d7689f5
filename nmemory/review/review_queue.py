"""The queue of `nmemory review`: each capsule that needs a person, once, with all its reasons.

The queue is made as it is read, and an item as it is shown. So the first comes at once from a
large store, an item that an earlier act has settled does not come, and no transaction stays open.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from nmemory.context import Context
from nmemory.records.definitions import Capsule, Label, LabelName
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, counted, one_warning, optional, row
from nmemory.records.times import DAY, instant, timestamp
from nmemory.review import git_scan, renewals
from nmemory.review.renewals import Renewal
from nmemory.safety.taint import scan
from nmemory.store import (
    capsules,
    conflicts,
    index,
    labels,
    listing,
    proposals,
    review_candidates,
    topics,
)
from nmemory.store.review_candidates import GUESSED, SURE_FROM
from nmemory.store.transaction import Transaction
from nmemory.team import serving, shared_folder, stale_files
from nmemory.text.near_duplicates import Grouping
from nmemory.text.similarity import is_comparable
from nmemory.workspace.drift import Checkout

Reason = Literal[
    "proposal", "drifted", "missing", "moved", "conflict", "duplicate", "guess", "order", "new"
]
_WEEK = 7 * DAY
# Near-duplicates share this much of their words. At half, which consolidation goes by, short notes
# on different things would take a person's time.
_ALIKE = 2 / 3
# They are looked for among this many of the newest capsules.
_COMPARED = 10_000
# Each time it is asked, git reads its history, so it is asked about several sources at once.
_ASKED_AT_ONCE = 50


class ReviewNote(NamedTuple):
    """A capsule with all that its owner is shown of it."""

    capsule: Capsule
    labels: dict[LabelName, Label]
    # What in its text reads like an order.
    findings: list[str]

    @staticmethod
    def of(tx: Transaction, capsule: Capsule) -> "ReviewNote":
        findings = scan(capsule.content) if capsule.taint else []
        return ReviewNote(capsule, labels.of(tx, capsule.id), findings)

    def label(self, name: LabelName) -> str | None:
        return self.labels[name].value if name in self.labels else None

    def reply(self, now: int) -> Reply:
        it, said = self.capsule, self.capsule.attestation
        texts = ("scope", "topic", "evidence_state", "proof_hint", "stale_if")
        lists = ("tags", "applies_to", "asked_as")
        return {
            **row(it, now),
            "content": it.content,
            "source": said.source,
            "anchor": said.shown_anchor,
            "by": said.by,
            "authority_class": it.authority,
            "confidence": it.confidence,
            **optional(**{name: self.label(name) for name in texts}),
            **optional(**{name: labels.items(self.labels, name) for name in lists}),
            **optional(valid_to=said.valid_to, taint_findings=self.findings),
        }


class ReviewItem(NamedTuple):
    note: ReviewNote
    reasons: list[Reason]
    renewal: Renewal | None
    # The notes that it conflicts with or nearly repeats, each with which of the two.
    rivals: list[tuple[Reason, ReviewNote]]
    # For a proposal, the edges that approving it would record: their kinds and their ends.
    effects: list[tuple[str, ReviewNote]]
    # The part of the queue that it came in, its place there from 1, and that part's length.
    place: tuple[str, int, int] = ("", 1, 1)

    @property
    def capsule(self) -> Capsule:
        return self.note.capsule

    def reply(self, now: int) -> Reply:
        def others(pairs: Sequence[tuple[str, ReviewNote]]) -> list[Reply]:
            return [{"relation": relation, **it.reply(now)} for relation, it in pairs]

        return {
            "id": capsule_id(self.capsule.id),
            "reasons": self.reasons,
            **self.note.reply(now),
            **optional(
                change=self.renewal and self.renewal.reply(),
                beside=others(self.rivals),
                once_approved=others(self.effects),
            ),
        }


class Listed(NamedTuple):
    items: list[ReviewItem]
    has_more: bool
    now: int
    warning: str | None

    def reply(self) -> Reply:
        items = [it.reply(self.now) for it in self.items]
        return {**FRAMED, "items": items, **optional(more=self.has_more, warning=self.warning)}


class Queue:
    def __init__(self, context: Context, fence: Fence) -> None:
        self.context, self._fence = context, fence
        self._lost: list[int] = []
        # What git said of each attestation that it was asked about, by capsule and stamp.
        self._found: dict[tuple[int, str], git_scan.ScanResult | None] = {}

    def __iter__(self) -> Iterator[ReviewItem]:
        seen: set[int] = set()
        for part, find in self._parts().items():
            with self.context.store.read() as tx:
                numbers = [n for n in find(tx, self._fence, self.context.clock()) if n not in seen]
            for place, number in enumerate(numbers, 1):
                if item := self.item(number):
                    seen.add(number)
                    yield item._replace(place=(part, place, len(numbers)))

    def listed(self, most: int) -> Listed:
        items = list(islice(self, most + 1))
        return Listed(items[:most], len(items) > most, self.context.clock(), self.warning())

    def warning(self) -> str | None:
        """What needs its owner, but is not in the queue."""
        said = self._elsewhere(), stale_files.warning(self.context), _shared_to_mend(self.context)
        return one_warning(*said)

    def _elsewhere(self) -> str | None:
        with self.context.store.read() as tx:
            if elsewhere := proposals.count(tx, EVERYTHING) - proposals.count(tx, self._fence):
                return f"Proposals in other projects: {elsewhere:,}. Add --all to see them."
            return self.context.read_warning(tx, self._fence)

    def item(self, number: int, beside: int | None = None) -> ReviewItem | None:
        """None if it needs no one. A pair is the newer one's, unless the older is `beside` it."""
        with self.context.store.read() as tx:
            item = _from_the_store(self.context, tx, number, beside)
            if item is None:
                return None
            check = Checkout(self.context.roots, tx).check(item.capsule)
        found = self._ask_git(item.capsule) if check.warning else None
        renewal = renewals.renewal(self.context, item.capsule, check, found)
        if renewal and check.warning:
            item.reasons.insert(1 if item.capsule.proposed else 0, renewal.state)
        return item._replace(renewal=renewal) if item.reasons else None

    def _parts(self) -> dict[str, Callable[[Transaction, Fence, int], list[int]]]:
        """Each finds the capsules that may have one reason. `item` decides if they do."""
        return {
            "proposal": lambda tx, fence, _: proposals.inside_of(tx, fence),
            "source": self._with_lost_sources,
            "conflict": _conflicting,
            "duplicate": _near_duplicates,
            "guess": review_candidates.guesses,
            "order": _orders,
            "new note": self._by_agents,
        }

    def _with_lost_sources(self, tx: Transaction, fence: Fence, now: int) -> list[int]:
        checkout = Checkout(self.context.roots, tx)
        citing = listing.loaded(tx, review_candidates.citing(tx, fence, now))
        self._lost = sorted((it.id for it in citing if checkout.check(it).warning), reverse=True)
        return self._lost

    def _by_agents(self, tx: Transaction, fence: Fence, now: int) -> list[int]:
        recent = listing.loaded(
            tx, review_candidates.stored_since(tx, fence, now, timestamp(now - _WEEK))
        )
        return [it.id for it in recent if _is_new_from_an_agent(it, self.context.client, now)]

    def _ask_git(self, capsule: Capsule) -> git_scan.ScanResult | None:
        key = capsule.id, capsule.attestation.stamp
        if key not in self._found:
            coming = islice((n for n in self._lost if n < capsule.id), _ASKED_AT_ONCE)
            with self.context.store.read() as tx:
                asked = [capsule, *capsules.load(tx, coming)]
            found = renewals.ask_git(self.context, asked, len(asked))
            self._found = {(it.id, it.attestation.stamp): found.get(it.id) for it in asked}
        return self._found[key]


def _shared_to_mend(context: Context) -> str | None:
    if not ((top := serving.top_here(context)) and shared_folder.exists(top)):
        return None
    from nmemory.team.anchor_checks import check_all

    if not (count := check_all(top).failures):
        return None
    files = counted(count, "file")
    return f"`nmemory share --check` names {files} to mend in {shared_folder.FOLDER}/."


def _from_the_store(
    context: Context, tx: Transaction, number: int, beside: int | None
) -> ReviewItem | None:
    """An item as far as the store decides it, which is all but for its source."""
    capsule, now = capsules.get(tx, number), context.clock()
    if capsule is None or capsule.exclusion(now) not in (None, "proposed"):
        return None
    note = ReviewNote.of(tx, capsule)
    effects = effects_of(tx, note) if capsule.proposed else []
    ends = {it.capsule.id for _, it in effects}
    rivals = [
        pair for pair in rivals_of(tx, capsule, beside, now) if pair[1].capsule.id not in ends
    ]
    is_unsure = capsule.confidence < SURE_FROM and not capsule.confirmed
    holds: dict[Reason, object] = {
        "proposal": capsule.proposed,
        **{reason: True for reason, _ in rivals},
        "guess": is_unsure or note.label("evidence_state") in GUESSED,
        "order": note.findings and not capsule.confirmed,
        "new": not capsule.proposed and _is_new_from_an_agent(capsule, context.client, now),
    }
    return ReviewItem(note, [reason for reason in holds if holds[reason]], None, rivals, effects)


def effects_of(tx: Transaction, proposal: ReviewNote) -> list[tuple[str, ReviewNote]]:
    capsule = proposal.capsule
    wanted = [(edge.kind, edge.to_id) for edge in proposals.waiting_edges(tx, capsule.id)]
    if topic := proposal.label("topic"):
        wanted += [("supersedes", it) for it in topics.standing(tx, capsule.project, topic)]
    ends = ((kind, capsules.get(tx, end)) for kind, end in dict.fromkeys(wanted))
    return [(kind, ReviewNote.of(tx, end)) for kind, end in ends if end]


def rivals_of(
    tx: Transaction, capsule: Capsule, beside: int | None, now: int
) -> list[tuple[Reason, ReviewNote]]:
    """Of older capsules: those that it conflicts with, and the one that it nearly repeats."""

    def is_its_turn(other: int) -> bool:
        return other < capsule.id or other == beside or capsule.proposed

    found: dict[int, Reason] = dict.fromkeys(
        filter(is_its_turn, conflicts.every_one_of(tx, capsule, now)), "conflict"
    )
    words = set(index.words_of(tx, [capsule.id]).get(capsule.id, ()))
    alike = [beside] if beside else [n for n, _ in index.similar(tx, words, _ALIKE)]
    for other in listing.loaded(tx, filter(is_its_turn, alike)):
        if other.project == capsule.project and not other.exclusion(now):
            # Only the closest, or confirming one pair would bring up the next.
            if not review_candidates.both_hold(tx, capsule.id, other.id):
                found.setdefault(other.id, "duplicate")
            break
    return [(found[it.id], ReviewNote.of(tx, it)) for it in capsules.load(tx, found)]


def _is_new_from_an_agent(capsule: Capsule, shell: str, now: int) -> bool:
    """Imports and handoffs are left out: the one is a person's file, and the other soon past."""
    said = capsule.attestation
    return (
        not capsule.confirmed
        and instant(capsule.created_at) >= now - _WEEK
        and said.origin == "direct"
        and (said.by != shell or capsule.authority == "agent-inferred")
    )


def _orders(tx: Transaction, fence: Fence, now: int) -> list[int]:
    return [
        it.id
        for it in listing.loaded(tx, review_candidates.tainted(tx, fence, now))
        if scan(it.content)
    ]


def _conflicting(tx: Transaction, fence: Fence, now: int) -> list[int]:
    return sorted({max(pair) for pair in conflicts.pairs(tx, fence, now)}, reverse=True)


def _near_duplicates(tx: Transaction, fence: Fence, now: int) -> list[int]:
    projects = dict(review_candidates.newest(tx, fence, now, _COMPARED))
    by_project: dict[str, dict[int, tuple[str, ...]]] = defaultdict(dict)
    for number, words in sorted(index.words_of(tx, projects).items()):
        if is_comparable(distinct := set(words)):
            by_project[projects[number]][number] = tuple(distinct)
    groups = (group for texts in by_project.values() for group in Grouping(texts).groups())
    return sorted((n for it in groups if it.score >= _ALIKE for n in it.members[1:]), reverse=True)
