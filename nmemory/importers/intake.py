"""Stores the notes of imported documents, then their links and what changed since last time."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from nmemory.context import Context
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.gate.storing import Captured, capture
from nmemory.gate.writer import Writer
from nmemory.importers import reimport
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.reimport import ImportedVersion
from nmemory.records.errors import NMemoryError
from nmemory.safety.secrets.masking import mask
from nmemory.store import edges, imported_files, imports, labels
from nmemory.store.imported_files import ImportedFile
from nmemory.store.transaction import text_hash
from nmemory.system.slash_paths import realpath, slashed
from nmemory.workspace import followed_files

ACTION = "memory_import"
# A batch bounds the memory, and how long another writer waits for the lock.
BATCH_ITEMS = 2_500


@dataclass
class PendingNote:
    """A note during its import. In the end either `captured` or `error` is set."""

    note: ImportedNote
    anchor: str
    admitted: Admitted | None = None
    captured: Captured | None = None
    error: NMemoryError | None = None


class Intake:
    """One import of some documents into the store. Call `store` for each batch, then `finish`.

    The notes are masked and scanned when it is made, which needs no lock.
    """

    def __init__(self, context: Context, source: str, documents: list[Document]) -> None:
        self._source = source
        self.links_added = 0
        self.links_dangling = 0
        # A text that is private anywhere in the import must not first come in as a shared one.
        private = {n.content for document in documents for n in document.notes if n.local_only}
        self._files: list[tuple[Document, list[PendingNote]]] = []
        for document in documents:
            path = _shown_path(document.path, context.anchor_root)
            entries = [PendingNote(note, path + note.place) for note in document.notes]
            for entry in entries:
                _admit(entry, source, context.project, entry.note.content in private)
            self._files.append((document, entries))
        self.entries = [entry for _, entries in self._files for entry in entries]

    def store(self, writer: Writer, entries: Iterable[PendingNote]) -> None:
        forgotten = imported_files.forgotten_texts(writer.tx, writer.context.project)
        for entry in entries:
            if entry.admitted is None:
                continue
            try:
                offered = reimport.check_against_store(
                    writer, entry.admitted, entry.note.formerly, forgotten
                )
                entry.captured = capture(writer, offered, "import")
            except NMemoryError as error:
                entry.error = error
                continue
            if entry.note.outdated and "tier" not in labels.of_capsule(
                writer.tx, entry.captured.number
            ):
                writer.label(entry.captured.number, {"tier": "archived"})

    def finish(self, writer: Writer) -> reimport.Changes:
        """Add the links, and supersede, archive or restore what changed since the last import."""
        self._link(writer)
        files = (
            _record_file(writer, self._source, document, entries)
            for document, entries in self._files
            # A file that could not be read at all is taken to hold what it held.
            if entries or not document.problems
        )
        changes = reimport.apply_file_changes(writer, files)
        for entry in self.entries:
            if entry.admitted and entry.captured and not entry.captured.is_new:
                reimport.relabel(writer, entry.captured.number, entry.admitted.labels)
        return changes

    def store_all(self, writer: Writer) -> reimport.Changes:
        self.store(writer, self.entries)
        return self.finish(writer)

    def _link(self, writer: Writer) -> None:
        numbers = numbers_by_key(self.entries)
        links = [link for document, _ in self._files for link in document.links]
        # A decision record's key names its folder, so it holds from one import to the next.
        if self._source == "markdown":
            linked = {key for link in links for key in (link.from_key, link.to_key)}
            absent = linked - numbers.keys()
            numbers.update(imported_files.by_key(writer.tx, writer.context.project, absent))
        for link in links:
            start, end = numbers.get(link.from_key), numbers.get(link.to_key)
            if start is None or end is None:
                self.links_dangling += 1
            elif start != end and not any(
                edges.get(writer.tx, link.kind, *ends) for ends in ((start, end), (end, start))
            ):
                reimport.set_link(writer, link.kind, start, end)
                self.links_added += 1


def numbers_by_key(entries: Iterable[PendingNote]) -> dict[str | None, int]:
    """Map each stored note's name at its origin to the number of its capsule."""
    return {entry.note.key: entry.captured.number for entry in entries if entry.captured}


def _shown_path(path: Path, anchor_root: str | None) -> str:
    """Return a file's real path, relative if under the anchor root so that recall can check it."""
    real = Path(realpath(path))
    if anchor_root and real.is_relative_to(root := realpath(anchor_root)):
        real = real.relative_to(root)
    return os.fsencode(real.as_posix()).decode(errors="backslashreplace")


def _admit(entry: PendingNote, source: str, project: str, local_only: bool) -> None:
    note = entry.note
    item = IngestItem(
        content=note.content,
        source=source,
        anchor=entry.anchor,
        confidence=IngestItem.confidence if note.confidence is None else note.confidence,
        valid_from=note.valid_from,
        project_id=note.project,
        authority_class="externally-imported",
        kind=note.kind,
        tags=list(note.tags) or None,
        applies_to=list(note.applies_to) or None,
        local_only=local_only,
        evidence_state=note.evidence_state,
    )
    try:
        entry.admitted = admit(item, project)
    except NMemoryError as error:
        entry.error = error


def _record_file(
    writer: Writer, source: str, document: Document, entries: list[PendingNote]
) -> reimport.FileState:
    """Return what a file holds now, and follow it from here on if it is Markdown."""
    versions: dict[int, ImportedVersion] = {}
    for entry in entries:
        if entry.captured:
            number, note = entry.captured.number, entry.note
            key = None if note.key is None else text_hash(note.key)
            version = ImportedVersion(number, note.content, key, len(versions), note.context)
            versions.setdefault(number, version)
    context, notes = writer.context, list(versions.values())
    project, path = context.project, _shown_path(document.path, None)
    is_markdown = source in imported_files.SOURCES
    place = followed_files.place_of(context.roots, project, path) if is_markdown else path
    origin = imported_files.origin_of(project, place, document.identity)
    # A store converted from Rust knows the file only by its path under the anchor root.
    former = imported_files.origin_of(project, _shown_path(document.path, context.anchor_root))
    if former != origin:
        imports.move(writer.tx, former, origin)
    # A path is kept only if it leads to the file as it is spelled here, and holds no secret.
    kept = path if os.path.exists(path) and not mask(path)[1] else None
    if not is_markdown:
        refused = any(entry.error and entry.error.code != "tombstoned_capsule" for entry in entries)
        return reimport.FileState(origin, kept, notes, not (refused or document.problems))
    if kept:
        link = slashed(os.path.join(realpath(document.path.parent), document.path.name))
        file = ImportedFile(project, place, source, context.import_id or "")._replace(
            link=followed_files.place_of(context.roots, project, link) if link != path else None,
            signature=document.signature,
            digest=document.digest,
            takes=document.takes,
            layout=document.layout and document.layout._replace(blocks=list(map(_span, entries))),
        )
        imported_files.put(writer.tx, file)
    else:
        imported_files.mark_unread(writer.tx, [origin])
    standing = [e.captured.number for e in entries if e.captured and not e.note.outdated]
    return reimport.FileState(origin, kept if place == path else None, notes, True, standing)


def _span(entry: PendingNote) -> tuple[int, int, int]:
    """Return a block's capsule, or 0 if it was refused, and its first and last line."""
    first, _, last = entry.note.place.removeprefix(":").partition("-")
    return entry.captured.number if entry.captured else 0, int(first), int(last or first)
