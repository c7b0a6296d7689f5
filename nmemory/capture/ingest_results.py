"""What became of each item of a memory_ingest or a memory_import."""

from collections.abc import Sequence
from typing import NamedTuple

from nmemory.gate.items import Admitted
from nmemory.gate.storing import Captured
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id
from nmemory.records.replies import Reply, one_warning, optional

_MOST_SIBLINGS = 3
_NO_WORDINGS = "Without asked_as, only its own words will find it."


class Hints(NamedTuple):
    """The capsules that already say nearly the same as a new note, as (id, score), best first."""

    nearest: tuple[str, float]
    # Those of the same project that are in use.
    siblings: list[tuple[str, float]]
    # One that the same caller stored, and that the new text adds nothing to.
    repeated: str | None

    def reply(self) -> Reply:
        siblings = [{"id": name, "score": score} for name, score in self.siblings[:_MOST_SIBLINGS]]
        notice = self.repeated and (
            f"This adds nothing new to {self.repeated}, which you captured before. "
            "It was stored; there is no need to capture it again."
        )
        nearest = {"similar_id": self.nearest[0], "score": self.nearest[1]}
        return {"dedup_hint": nearest, **optional(siblings=siblings, notice=notice)}


class Stored(NamedTuple):
    """A note that was stored or was already known, with the hints and warnings for its caller."""

    admitted: Admitted
    captured: Captured
    hints: Hints | None = None
    # It is new, and its caller could have given `asked_as` but did not.
    lacks_wordings: bool = False
    # The warning that too many tasks are now in progress.
    over_work_limit: str | None = None
    # The warning that a file of the repository still holds what it superseded.
    still_shared: str | None = None
    # The current notes that it contradicts, or that cited the same lines before those changed.
    conflicts_with: Sequence[str] = ()
    # The headings and items that its topic's last version had, and it has not.
    dropped: Sequence[str] = ()

    @property
    def warning(self) -> str | None:
        from_write = self._why_duplicate(), self.captured.hidden, self.captured.anchor_warning
        return one_warning(*from_write, self.over_work_limit, self.still_shared)

    def _why_duplicate(self) -> str | None:
        """Explain why a text that its caller may take for new is a duplicate, if it is one."""
        if self.captured.is_new:
            return None
        item, name = self.admitted.item, capsule_id(self.captured.number)
        kept = f", and {name} was not superseded" if item.supersedes == name else ""
        if self.admitted.content != item.content:
            return (
                f"Once masked, this text is the same as {name}, so no new text was stored{kept}. "
                "To record a change, describe it outside the secret or private part."
            )
        return f"This text is the same as {name}{kept}." if kept else None

    def reply(self, *, with_id: bool = True) -> Reply:
        admitted, captured = self.admitted, self.captured
        kinds = {"was": captured.former_kind, "now": admitted.item.kind}
        return {
            "status": "captured" if captured.is_new else "deduplicated",
            **optional(id=with_id and capsule_id(captured.number)),
            **(self.hints.reply() if self.hints else {"dedup_hint": None}),
            **optional(
                proposed=captured.proposed,
                superseded=captured.superseded and capsule_id(captured.superseded),
                conflicts_with=self.conflicts_with,
                dropped=self.dropped,
                taint_findings=admitted.findings,
                reclassified=captured.former_kind and kinds,
                attested=captured.attested,
                masked=admitted.masked,
                warning=self.warning,
                hint=self.lacks_wordings and _NO_WORDINGS,
            ),
        }


class Rejected(NamedTuple):
    """A note that was not stored, and the error that says why."""

    error: NMemoryError
    # The item's place in a batch or a file.
    where: str = ""

    def reply(self) -> Reply:
        names_place = self.error.message.startswith(self.where)
        text = str(self.error) if names_place else f"{self.where}: {self.error}"
        return {"status": "rejected", "error": text, "code": self.error.code}


class Ingested(NamedTuple):
    """The result of an ingest or an import: what became of each note."""

    outcomes: Sequence[Stored | Rejected]
    warning: str | None = None

    def counts(self) -> dict[str, int]:
        is_new = [
            outcome.captured.is_new for outcome in self.outcomes if isinstance(outcome, Stored)
        ]
        rejected = len(self.outcomes) - len(is_new)
        return {"captured": sum(is_new), "deduped": is_new.count(False), "rejected": rejected}

    def reply(self) -> Reply:
        rows = [outcome.reply() for outcome in self.outcomes]
        return {"outcomes": rows, **self.counts(), **optional(warning=self.warning)}
