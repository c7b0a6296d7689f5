"""Gathers a note's text, source, labels and warnings into the one object that renderers read."""

from collections.abc import Sequence
from typing import NamedTuple

from nmemory.records import tied_places
from nmemory.records.definitions import EPISTEMICS, Capsule, Label, LabelName
from nmemory.records.ids import READS_LIKE_AN_ORDER, SHARED_BY, SHARED_IN, capsule_id, node_id
from nmemory.records.replies import Reply, optional, prefixed_anchor
from nmemory.safety import taint
from nmemory.store import conflicts, edges, labels
from nmemory.store.transaction import Transaction
from nmemory.text.similarity import telling_words
from nmemory.workspace.branches import standing_predecessor
from nmemory.workspace.drift import AnchorCheck, Checkout

# A longer text is a copy only of the very same text.
_LONGEST_COMPARED = 2_000
_LIST_LABELS: tuple[LabelName, ...] = ("tags", "applies_to", "asked_as", "when")


class StoredFacts(NamedTuple):
    """A note's metadata, such as tags, the ids of its corrections, and whether it may conflict."""

    labels: dict[LabelName, Label]
    corrections: list[int]
    may_conflict: bool


def load_facts(tx: Transaction, numbers: Sequence[int]) -> dict[int, StoredFacts]:
    """Return the labels and corrections of each of these notes, in a few queries for them all."""
    labelled = labels.by_capsule(tx, numbers)
    corrections = edges.sources_by_target(tx, "corrects", numbers)
    suspects = conflicts.suspects(tx, numbers)
    return {n: StoredFacts(labelled[n], corrections[n], n in suspects) for n in numbers}


class Evidence(NamedTuple):
    """A note or a transcript's turn, with the source, labels and warnings to show beside it.

    `of` makes one without reading the store, `labelled` adds its labels, and `checked` the rest.
    """

    id: str
    text: str
    project: str
    taint: bool
    source: str
    anchor: str
    source_hash: str | None
    valid_from: str
    # None for the turn of a transcript.
    capsule: Capsule | None = None
    check: AnchorCheck = AnchorCheck()
    corrected_by: Sequence[str] = ()
    conflicts_with: Sequence[str] = ()
    labels: dict[LabelName, Label] = {}  # noqa: RUF012
    is_done: bool = False
    # The branch that it was written on, where that matters, and whether another is checked out.
    branch: str | None = None
    is_other_branch: bool = False
    # One that it superseded on another branch, and whose cited lines this checkout still has.
    predecessor: str | None = None
    # The path of its store, if several are read, and the prefix of that store's ids.
    store: str | None = None
    prefix: str = ""

    @staticmethod
    def of(capsule: Capsule) -> "Evidence":
        """Build an `Evidence` from a note's own fields, without labels or an anchor check."""
        attestation = capsule.attestation
        note = (capsule_id(capsule.id), capsule.content, capsule.project, capsule.taint)
        source = (attestation.source, attestation.shown_anchor, capsule.source_hash)
        return Evidence(*note, *source, attestation.valid_from, capsule)

    @property
    def stored(self) -> Capsule:
        """Return the underlying stored note, asserting that this is not a transcript turn."""
        assert self.capsule
        return self.capsule

    def labelled(self, tx: Transaction) -> "Evidence":
        return self._replace(labels=labels.of_capsule(tx, self.stored.id))

    def checked(
        self, tx: Transaction, checkout: Checkout, now: int, facts: StoredFacts | None = None
    ) -> "Evidence":
        """Return a copy with the note's metadata and conflicts loaded, and cited lines checked."""
        capsule = self.stored
        facts = facts or load_facts(tx, [capsule.id])[capsule.id]
        may_conflict = facts.may_conflict and not capsule.exclusion(now)
        rivals = conflicts.newest_with(tx, capsule, now) if may_conflict else []
        evidence = self._replace(
            labels=facts.labels,
            check=checkout.check(capsule, may_be_tied="also_at" in facts.labels),
            corrected_by=list(map(node_id, facts.corrections)),
            conflicts_with=list(map(capsule_id, rivals)),
            is_done=capsule.is_done(now),
        )
        branch = capsule.attestation.branch
        if capsule.attestation.origin == "handoff":
            return evidence.on_branch(branch, checkout)
        has_drifted = branch and evidence.check.warning
        if has_drifted and (former := standing_predecessor(tx, checkout, capsule, now)):
            predecessor = capsule_id(former.id)
            return evidence._replace(branch=branch, is_other_branch=True, predecessor=predecessor)
        return evidence

    def label(self, name: LabelName) -> str | None:
        return self.labels[name].value if name in self.labels else None

    def label_values(self, *names: LabelName) -> Reply:
        """Return a dict of the note's named metadata fields, such as `tags`, if they are set."""
        return {
            name: value
            for name in names
            if name in self.labels
            if (value := self.label_items(name) if name in _LIST_LABELS else self.label(name))
        }

    def label_items(self, name: LabelName) -> list[str]:
        """Return the texts of a label that is a list, such as `tags`."""
        return labels.list_value(self.labels, name)

    @property
    def applies_to(self) -> list[str]:
        return self.label_items("applies_to")

    @property
    def also_at(self) -> list[str]:
        """Return the anchors of the further places in the code that the note also cites."""
        label = self.label("also_at")
        return [anchor for anchor, _ in tied_places.parse(label)] if label else []

    @property
    def epistemics(self) -> Reply:
        """Return the labels that say how well the note is proved, and what would outdate it."""
        return self.label_values(*EPISTEMICS)

    @property
    def shared_by(self) -> str | None:
        """Return the author that a shared note's file names, if any."""
        return self.label(SHARED_BY)

    @property
    def shared_in(self) -> str | None:
        """Return the path of the note's file, if the team shares it."""
        return self.label(SHARED_IN)

    @property
    def is_imported(self) -> bool:
        return self.capsule is not None and self.capsule.authority == "externally-imported"

    def taint_findings(self) -> list[str]:
        return taint.scan(self.text) if self.taint else []

    def caution(self, passage: str | None = None) -> str | None:
        """Return the warning for an untrusted text, such as that it reads like an order, or None.

        A `passage` is scanned in place of the whole text. A shared note was scanned when it was
        indexed, and is shown as shared and not as imported.
        """
        if self.shared_in:
            return taint.READS_LIKE_AN_ORDER if READS_LIKE_AN_ORDER in self.labels else None
        return taint.caution(passage or self.text, tainted=self.taint, imported=self.is_imported)

    def on_branch(self, branch: str | None, checkout: Checkout) -> "Evidence":
        """Return a copy with the note's git branch set, flagged if another is checked out."""
        is_other = bool(branch) and checkout.branch not in (None, branch)
        return self._replace(branch=branch, is_other_branch=is_other)

    def branch_fields(self) -> Reply:
        return optional(
            branch=self.branch,
            other_branch=self.is_other_branch,
            predecessor_stands=self.predecessor,
        )

    def shared_fields(self) -> Reply:
        return self.label_values(SHARED_BY, SHARED_IN)

    def copy_key(self) -> tuple[str, ...]:
        """Return a key that duplicate notes share: project, file globs and significant words."""
        text = self.text.lower() if self.text.isupper() else self.text
        words = telling_words(text) if len(text) <= _LONGEST_COMPARED else [text]
        return self.project, "\n".join(self.applies_to), *words

    def in_store(self, path: str, prefix: str) -> "Evidence":
        """Return a copy that names another store, with that store's prefix on every id."""
        now = self.check.now
        return self._replace(
            id=prefix + self.id,
            anchor=prefixed_anchor(self.anchor, prefix),
            check=self.check._replace(now=now and prefixed_anchor(now, prefix)),
            corrected_by=[prefix + other for other in self.corrected_by],
            conflicts_with=[prefix + other for other in self.conflicts_with],
            predecessor=self.predecessor and prefix + self.predecessor,
            store=path,
            prefix=prefix,
        )

    def warnings(self, most_ids: int) -> list[str]:
        """Return a note's warnings: changed cited lines, unverified, corrected or conflicting."""
        corrections, rivals = self.corrected_by[-most_ids:], self.conflicts_with[:most_ids]
        warnings = (
            self.check.warning,
            self.predecessor
            and f"this checkout still has the lines of {self.predecessor}, which it superseded",
            "marked unverified" if self.label("evidence_state") == "unverified" else None,
            f"corrected by {', '.join(corrections)}" if corrections else None,
            f"conflicts with {', '.join(rivals)}" if rivals else None,
        )
        return list(filter(None, warnings))
