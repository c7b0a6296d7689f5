"""Stores the notes of imported documents, then their links, and reports on the import."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from nmemory.context import Context
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import Captured, capture
from nmemory.gate.writer import Writer, writing
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.reimport import Changes, follow_documents, set_link, shown_path
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, content_hash
from nmemory.records.replies import Reply, headline, optional
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, edges, imported_files, labels
from nmemory.store.imported_files import Takes
from nmemory.system.slash_paths import realpath
from nmemory.workspace.followed_files import locate

ACTION = "memory_import"
# A batch bounds the memory, and how long another writer waits for the lock.
BATCH_ITEMS = 2_500
# How many lines each list of a report keeps. The counts go on.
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
        """Add one imported file's skipped items, errors, warnings and notes to the report."""
        self.skipped.update(document.skipped)
        for problem in document.problems:
            self.problem(f"{document.path}: {problem}")
        for warning in document.warnings[: _MOST_SHOWN - len(self.warnings)]:
            self.warnings.append(f"{document.path}: {warning}")
        for note in document.notes:
            if note.error:
                self.add_refusal(note.anchor, note.error)
            elif note.admitted and note.captured:
                self.add_stored(note.admitted, note.captured)

    def as_reply(self) -> Reply:
        return {
            "captured": self.captured,
            "deduped": self.deduped,
            "rejected": self.rejected,
            **optional(**dict(sorted(self.also.items()))),
            **optional(projects=dict(self.projects), sessions=self.sessions),
            **optional(skipped=dict(+self.skipped), errors=self.errors, warnings=self.warnings),
        }


def import_documents(
    context: Context,
    source: str,
    documents: list[Document],
    report: ImportReport,
    batch_items: int = BATCH_ITEMS,
) -> Changes:
    """Store parsed files' notes and links, and retire the notes that the files no longer hold."""
    notes = _admit_all(context, source, documents)
    starts = range(0, len(notes) or 1, batch_items)
    for done, start in enumerate(starts, 1):
        with writing(context, ACTION) as writer:
            _store(writer, notes[start : start + batch_items])
            if done == len(starts):
                _link(writer, source, documents, report)
                changes = follow_documents(writer, source, documents)
        report.progress(done / len(starts))
    report.also.update(changes.counts())
    for document in documents:
        report.add_document(document)
    return changes


def _admit_all(context: Context, source: str, documents: list[Document]) -> list[ImportedNote]:
    """Check each parsed note and mask its secrets, keep the result on it, and return all notes."""
    notes = [note for document in documents for note in document.notes]
    # A text that is private anywhere in the import must not first come in as a shared one.
    private = {note.content for note in notes if note.local_only}
    for document in documents:
        path = shown_path(document.path, context.anchor_root)
        for note in document.notes:
            note.anchor = path + note.place
            item = IngestItem(
                content=note.content,
                source=source,
                anchor=note.anchor,
                confidence=IngestItem.confidence if note.confidence is None else note.confidence,
                valid_from=note.valid_from,
                project_id=note.project,
                authority_class="externally-imported",
                kind=note.kind,
                tags=list(note.tags) or None,
                applies_to=list(note.applies_to) or None,
                local_only=note.content in private,
                evidence_state=note.evidence_state,
            )
            try:
                note.admitted = admit(item, context.project)
            except NMemoryError as error:
                note.error = error
    return notes


def _store(writer: Writer, notes: list[ImportedNote]) -> None:
    forgotten = imported_files.forgotten_texts(writer.tx, writer.context.project)
    for note in notes:
        if not (admitted := note.admitted):
            continue
        try:
            if note.formerly and capsules.by_key(writer.tx, admitted.key):
                # Elsewhere the text may hold for all files: `follow_documents` decides.
                admitted = admitted._replace(labels=admitted.labels.copy())
                admitted.labels.pop("applies_to", None)
            elif forgotten:
                _refuse_if_forgotten(note, forgotten)
            note.captured = captured = capture(writer, admitted, "import")
        except NMemoryError as error:
            note.error = error
            continue
        if note.outdated and "tier" not in labels.of_capsule(writer.tx, captured.number):
            writer.label(captured.number, {"tier": "archived"})


def _refuse_if_forgotten(note: ImportedNote, forgotten: dict[str, int]) -> None:
    for text in note.formerly:
        if number := forgotten.get(content_hash(text)):
            problem = f"This text was forgotten as {capsule_id(number)}, and cannot come back."
            raise NMemoryError("tombstoned_capsule", problem, "Remove it from the file.")


def _link(writer: Writer, source: str, documents: list[Document], report: ImportReport) -> None:
    tx, links = writer.tx, [link for document in documents for link in document.links]
    numbers = {note.key: number for document in documents for number, note in document.stored()}
    # A decision record's key names its folder, so it holds from one import to the next.
    if source == "markdown":
        absent = {key for link in links for key in (link.from_key, link.to_key)} - numbers.keys()
        numbers.update(imported_files.by_key(tx, writer.context.project, absent))
    for kind, from_key, to_key in links:
        start, end = numbers.get(from_key), numbers.get(to_key)
        if start is None or end is None:
            report.skipped["links to absent notes"] += 1
        elif start != end and not (
            edges.get(tx, kind, start, end) or edges.get(tx, kind, end, start)
        ):
            set_link(writer, kind, start, end)
            report.also["links"] += 1


def folder_documents(context: Context, folder: Path, takes: Takes) -> list[Document]:
    """Return empty documents that archive deleted files' notes and get the folder watched."""
    start, documents = realpath(folder).rstrip("/") + "/", []
    with context.store.read() as tx:
        followed = imported_files.of_projects(tx, [context.project])
    for file, path in locate(context.roots, followed):
        if path.startswith(start) and not (file.takes or os.path.lexists(path)):
            documents.append(Document(folder / path.removeprefix(start)))
    return [*documents, Document(folder, takes=takes)]
