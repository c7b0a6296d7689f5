"""A stored text as it is shown: with its source, and what a reader should check before use."""

from collections.abc import Sequence
from typing import NamedTuple

from nmemory.records.definitions import EPISTEMICS, Capsule, Label, LabelName
from nmemory.records.ids import capsule_id, node_id
from nmemory.records.replies import Reply, optional, prefixed_anchor
from nmemory.records.shared_ids import READS_LIKE_AN_ORDER, SHARED_BY, SHARED_IN
from nmemory.store import edges, labels
from nmemory.store.transaction import Transaction
from nmemory.text.similarity import telling_words
from nmemory.workspace.drift import Check, Checkout

# A longer text is a copy only of the very same text.
_LONGEST_COMPARED = 2_000


def shared_labels(said: dict[LabelName, Label]) -> Reply:
    """From a capsule's labels: who shared it and in which file, if it is a team's note."""
    return optional(**{name: said[name].value for name in (SHARED_BY, SHARED_IN) if name in said})


class Evidence(NamedTuple):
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
    check: Check = Check()
    corrected_by: Sequence[str] = ()
    conflicts_with: Sequence[str] = ()
    epistemics: Sequence[tuple[str, str]] = ()
    is_done: bool = False
    applies_to: Sequence[str] = ()
    # The branch that it was written on, where that matters, and whether another is checked out.
    branch: str | None = None
    is_other_branch: bool = False
    # One that it superseded on another branch, and whose cited lines this checkout still has.
    predecessor: str | None = None
    # The path of its store, if several are read, and the prefix of that store's ids.
    store: str | None = None
    prefix: str = ""
    # For a note that the team shares: the author that its file names, if any, and that file.
    shared_by: str | None = None
    shared_in: str | None = None
    is_shared_order: bool = False

    @staticmethod
    def of(capsule: Capsule) -> "Evidence":
        name, said = capsule_id(capsule.id), capsule.attestation
        source = said.source, said.shown_anchor, capsule.source_hash, said.valid_from
        return Evidence(name, capsule.content, capsule.project, capsule.taint, *source, capsule)

    def checked(self, tx: Transaction, checkout: Checkout, now: int) -> "Evidence":
        """With its anchor checked again, and with what others have said of it."""
        assert self.capsule
        said = labels.of(tx, self.capsule.id)
        found = self._replace(
            check=checkout.check(self.capsule),
            corrected_by=list(map(node_id, edges.sources(tx, "corrects", self.capsule.id))),
            epistemics=[(name, said[name].value) for name in EPISTEMICS if name in said],
            is_done=self.capsule.is_done(now),
            applies_to=labels.items(said, "applies_to"),
            is_shared_order=READS_LIKE_AN_ORDER in said,
            **shared_labels(said),
        )
        branch = self.capsule.attestation.branch
        if self.capsule.attestation.origin == "handoff":
            return found.on_branch(branch, checkout)
        if not (branch and found.check.warning):
            return found
        from nmemory.workspace.branches import standing_predecessor

        if not (former := standing_predecessor(tx, checkout, self.capsule, now)):
            return found
        return found._replace(
            branch=branch, is_other_branch=True, predecessor=capsule_id(former.id)
        )

    def on_branch(self, branch: str | None, checkout: Checkout) -> "Evidence":
        is_other = bool(branch) and checkout.branch not in (None, branch)
        return self._replace(branch=branch, is_other_branch=is_other)

    def branch_fields(self) -> Reply:
        return optional(
            branch=self.branch,
            other_branch=self.is_other_branch,
            predecessor_stands=self.predecessor,
        )

    def shared_fields(self) -> Reply:
        return optional(shared_by=self.shared_by, shared_in=self.shared_in)

    def copy_key(self) -> tuple[str, ...]:
        """The same for texts of one project and scope that differ only in case or filler."""
        text = self.text.lower() if self.text.isupper() else self.text
        words = telling_words(text) if len(text) <= _LONGEST_COMPARED else [text]
        return self.project, "\n".join(self.applies_to), *words

    def in_store(self, path: str, prefix: str) -> "Evidence":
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
        corrections, conflicts = self.corrected_by[-most_ids:], self.conflicts_with[:most_ids]
        found = (
            self.check.warning,
            self.predecessor
            and f"this checkout still has the lines of {self.predecessor}, which it superseded",
            "marked unverified" if ("evidence_state", "unverified") in self.epistemics else None,
            f"corrected by {', '.join(corrections)}" if corrections else None,
            f"conflicts with {', '.join(conflicts)}" if conflicts else None,
        )
        return list(filter(None, found))
