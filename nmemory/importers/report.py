"""The report of `nmemory import`, which stays small however long the imported file is."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from nmemory.gate.items import Admitted
from nmemory.gate.storing import Captured
from nmemory.importers.documents import Document
from nmemory.records.errors import NMemoryError
from nmemory.records.replies import Reply, headline, optional
from nmemory.safety.secrets.masking import mask

# How many lines each list keeps. The counts go on.
_MOST_SHOWN = 50


@dataclass
class ImportReport:
    """Counts of what an import stored, skipped and refused, with its first errors and warnings."""

    # Called after each commit with the share of the work that is done, from 0 to 1.
    progress: Callable[[float], None] = lambda share: None
    captured: int = 0
    deduped: int = 0
    rejected: int = 0
    # Other counts, shown where they are not zero: superseded, masked, links and so on.
    also: Counter[str] = field(default_factory=Counter)
    projects: Counter[str] = field(default_factory=Counter)
    sessions: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preview: list[Reply] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.has_changes or self.deduped or self.rejected or self.skipped.total())

    @property
    def has_changes(self) -> bool:
        return bool(self.captured or self.also.total())

    def add_stored(self, admitted: Admitted, captured: Captured) -> None:
        if not captured.is_new:
            self.deduped += 1
            return
        self.captured += 1
        self.projects[admitted.project] += 1
        if admitted.masked or admitted.findings or admitted.item.local_only:
            flagged, private = int(bool(admitted.findings)), int(bool(admitted.item.local_only))
            self.also.update(masked=admitted.masked, flagged=flagged, local_only=private)
        if len(self.preview) < _MOST_SHOWN:
            self.preview.append({"anchor": admitted.anchor, "headline": headline(admitted.content)})

    def add_refusal(self, where: str, error: NMemoryError) -> None:
        if error.code == "tombstoned_capsule" and error.message.startswith("This text"):
            # The owner forgot it on purpose, so leaving it out is no failure.
            self.skipped["forgotten texts"] += 1
        else:
            self.problem(str(error) if error.message.startswith(where) else f"{where}: {error}")

    def problem(self, message: str) -> None:
        """Count one rejected item, and keep its message with any secret masked."""
        self.rejected += 1
        if len(self.errors) < _MOST_SHOWN:
            self.errors.append(mask(message)[0])

    def add_document(self, document: Document) -> None:
        """Add what a reader skipped in a file, and its problems and warnings."""
        self.skipped.update(document.skipped)
        for problem in document.problems:
            self.problem(f"{document.path}: {problem}")
        for warning in document.warnings[: _MOST_SHOWN - len(self.warnings)]:
            self.warnings.append(f"{document.path}: {warning}")

    def as_reply(self) -> Reply:
        return {
            "captured": self.captured,
            "deduped": self.deduped,
            "rejected": self.rejected,
            **optional(**dict(sorted(self.also.items()))),
            **optional(projects=dict(self.projects), sessions=self.sessions),
            **optional(skipped=dict(+self.skipped), errors=self.errors, warnings=self.warnings),
        }
