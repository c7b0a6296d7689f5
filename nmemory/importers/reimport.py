"""Brings the store up to date with a file that was imported before.

An edited note supersedes its old version, a removed one is archived, and one that comes back is
restored. Only what an import did is ever undone, and a direct capture is never retired.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from nmemory.gate import corrections
from nmemory.gate.writer import Writer
from nmemory.importers.documents import Document
from nmemory.records.definitions import NO_LABEL, EdgeKind, LabelName
from nmemory.records.ids import capsule_id
from nmemory.safety.secrets.masking import mask
from nmemory.store import capsules, edges, imported_files, imports, labels
from nmemory.store.imported_files import ImportedFile
from nmemory.store.imports import FileNote
from nmemory.store.transaction import text_hash
from nmemory.system.slash_paths import realpath, slashed
from nmemory.text.words import query_words
from nmemory.workspace.followed_files import place_of

# The share of words that makes two notes versions of one.
_ALIKE = 0.5
# An edit is looked for among this many changed notes on either side.
_NEARBY = 32


class ImportedVersion(NamedTuple):
    """A note removed from or added to an imported file, with the data for matching up edits."""

    capsule: int
    content: str
    # The hash of its name at the origin, if it has one.
    key: int | None
    position: int
    context: str = ""


class FileState(NamedTuple):
    """The notes that an imported file holds now. If not `whole`, some could not be imported."""

    origin: int
    path: str | None
    notes: list[ImportedVersion]
    whole: bool
    # For a followed file, the notes that it offers as current.
    standing: list[int]


class Changes:
    """Supersedes, archives or restores notes as their imported files change, and lists them."""

    def __init__(self, writer: Writer) -> None:
        self._writer, self._tx = writer, writer.tx
        # Each old capsule, and the one that replaced it.
        self.superseded: dict[int, int] = {}
        self.archived: list[int] = []
        self.restored: list[int] = []

    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("superseded", "archived", "restored")}

    def supersede(self, new: int, old: int) -> None:
        corrections.supersede(self._writer, new, old, imported=True)
        self._writer.journal(capsule_id(new))
        self.superseded[old] = new

    def apply(self, files: list[FileState]) -> None:
        """Diff each file with its last import, and supersede, archive or restore notes to match."""
        # Every file is recorded first, so that a note which moved between two is not archived.
        earlier = []
        for file in files:
            earlier.append(imports.notes_of_file(self._tx, file.origin))
            now = [FileNote(note.capsule, note.key, file.path) for note in file.notes]
            if now != earlier[-1]:
                imports.set_notes_of_file(self._tx, file.origin, now)
        for file, before in zip(files, earlier, strict=True):
            former = {note.capsule for note in before}
            new = [note for note in file.notes if note.capsule not in former]
            # Another machine's import may have retired what the file has here.
            barred = imported_files.with_state(self._tx, file.standing, is_barred=True)
            for number in sorted(barred.union(note.capsule for note in new)):
                self._restore(number, is_standing=number in barred)
            gone = self._gone(file, before)
            successors = _pair_edits(gone, new) if gone else {}
            for old in gone:
                self._retire(old, successors.get(old.capsule), file)

    def _gone(self, file: FileState, before: list[FileNote]) -> list[ImportedVersion]:
        """Return the notes removed from a file, unless in another file or stored directly."""
        now, gone = {note.capsule for note in file.notes}, []
        left = {row.capsule: (row.key, n) for n, row in enumerate(before) if row.capsule not in now}
        for capsule in capsules.load(self._tx, left):
            paths = imports.files_holding(self._tx, capsule.id)
            is_elsewhere = any(path is None or os.path.exists(path) for path in paths)
            # A merge lists a file's earlier versions too.
            is_earlier = capsule.superseded and capsule.attestation.source in imported_files.SOURCES
            if capsule.attestation.origin == "import" and not (is_elsewhere or is_earlier):
                gone.append(ImportedVersion(capsule.id, capsule.content, *left[capsule.id]))
        return gone

    def _retire(self, version: ImportedVersion, successor: int | None, file: FileState) -> None:
        """Supersede a note that left its file with its edited version, or else archive it."""
        tx, old = self._tx, version.capsule
        imports.release(tx, old)
        own = labels.of_capsule(tx, old)
        if successor:
            self.supersede(successor, old)
            if "kind" in own and not imported_files.is_from_import(tx, old, "kind"):
                # With the stamp of a caller, so that the file does not overrule it.
                labels.put(tx, successor, own["kind"])
            imports.retire(tx, old, None)
        elif not file.whole:
            # It may be the very note that could not be read: the next whole reading decides.
            imports.add_note_to_file(tx, file.origin, FileNote(old, version.key, file.path))
        elif "tier" not in own or own["tier"].value == "active":
            self._writer.label(old, {"tier": "archived"})
            imports.retire(tx, old, labels.of_capsule(tx, old)["tier"].stamp)
            self.archived.append(old)

    def _restore(self, capsule: int, *, is_standing: bool) -> None:
        """Make a note current again if an earlier import archived or superseded it."""
        tx, is_restored = self._tx, False
        if not ((retired := imports.unretire(tx, capsule)) or is_standing):
            return
        tier = labels.of_capsule(tx, capsule).get("tier")
        if tier and tier.value == "archived":
            is_by_import = is_standing and imported_files.is_from_import(tx, capsule, "tier")
            if is_restored := is_by_import or retired == (tier.stamp,):
                self._writer.label(capsule, {"tier": "active"})
        for edge in edges.touching(tx, capsule):
            is_ours = (edge.kind, edge.to_id, edge.origin) == ("supersedes", capsule, "import")
            # A decision record that stands in its file may be superseded by another that does.
            if is_ours and (retired or not imports.files_holding(tx, edge.from_id)):
                set_link(self._writer, "supersedes", edge.from_id, capsule, active=False)
                is_restored = True
        if is_restored:
            self.restored.append(capsule)


def _pair_edits(gone: list[ImportedVersion], new: list[ImportedVersion]) -> dict[int, int]:
    """Map a file's removed notes to the added notes that replace them, by source id or wording."""
    words = {version.capsule: set(query_words(version.content)) for version in (*gone, *new)}
    by_key, pairs = {old.key: [old] for old in gone if old.key is not None}, []
    for rank, fresh in enumerate(new):
        context = set(query_words(fresh.context))
        for old in by_key.get(fresh.key or 0, []) + gone[max(0, rank - _NEARBY) : rank + _NEARBY]:
            own, former = words[fresh.capsule] - context, words[old.capsule] - context
            likeness = 2 * len(own & former) / (len(own) + len(former) or 1)
            named = fresh.key is not None and fresh.key == old.key
            in_place = old.position == fresh.position
            if named or likeness >= _ALIKE or (in_place and likeness > 0):
                pairs.append((named + likeness + in_place / 100, old.capsule, fresh.capsule))
    successors, taken = {}, set()
    for _, before, after in sorted(pairs, key=lambda scored: -scored[0]):
        if before not in successors and after not in taken:
            successors[before] = after
            taken.add(after)
    return successors


def follow_documents(writer: Writer, source: str, documents: list[Document]) -> Changes:
    """After a re-import, supersede edited notes, archive removed ones, and update labels."""
    changes = Changes(writer)
    # A file that could not be read at all is taken to hold what it held.
    read = [document for document in documents if document.notes or not document.problems]
    changes.apply([_record_file(writer, source, document) for document in read])
    for document in read:
        for note in document.notes:
            if note.admitted and note.captured and not note.captured.is_new:
                _relabel(writer, note.captured.number, note.admitted.labels)
    return changes


def _record_file(writer: Writer, source: str, document: Document) -> FileState:
    """Return the notes that an imported file holds, and if Markdown, register it to be watched."""
    versions: dict[int, ImportedVersion] = {}
    for number, note in document.stored():
        key = None if note.key is None else text_hash(note.key)
        version = ImportedVersion(number, note.content, key, len(versions), note.context)
        versions.setdefault(number, version)
    context, notes = writer.context, list(versions.values())
    project, path = context.project, shown_path(document.path, None)
    is_markdown = source in imported_files.SOURCES
    place = place_of(context.roots, project, path) if is_markdown else path
    origin = imported_files.origin_of(project, place, document.identity)
    # A store converted from Rust knows the file only by its path under the anchor root.
    former = imported_files.origin_of(project, shown_path(document.path, context.anchor_root))
    if former != origin:
        imports.move(writer.tx, former, origin)
    # A path is kept only if it leads to the file as it is spelled here, and holds no secret.
    kept = path if os.path.exists(path) and not mask(path)[1] else None
    if not is_markdown:
        errors = {note.error.code for note in document.notes if note.error} - {"tombstoned_capsule"}
        return FileState(origin, kept, notes, not (errors or document.problems), [])
    if kept:
        link = slashed(os.path.join(realpath(document.path.parent), document.path.name))
        file = ImportedFile(project, place, source, context.import_id or "")._replace(
            link=place_of(context.roots, project, link) if link != path else None,
            signature=document.signature,
            digest=document.digest,
            takes=document.takes,
            layout=document.layout and document.layout._replace(blocks=_blocks(document)),
        )
        imported_files.put(writer.tx, file)
    else:
        imported_files.mark_unread(writer.tx, [origin])
    standing = [number for number, note in document.stored() if not note.outdated]
    return FileState(origin, kept if place == path else None, notes, True, standing)


def _blocks(document: Document) -> list[tuple[int, int, int]]:
    """List each note of a file as (note number or 0 if refused, first line, last line)."""
    blocks = []
    for note in document.notes:
        first, _, last = note.place.removeprefix(":").partition("-")
        capsule = note.captured.number if note.captured else 0
        blocks.append((capsule, int(first), int(last or first)))
    return blocks


def shown_path(path: Path, anchor_root: str | None) -> str:
    """Return a file's real path, relative if under the anchor root so that recall can check it."""
    real = Path(realpath(path))
    if anchor_root and real.is_relative_to(root := realpath(anchor_root)):
        real = real.relative_to(root)
    return os.fsencode(real.as_posix()).decode(errors="backslashreplace")


def set_link(writer: Writer, kind: EdgeKind, start: int, end: int, *, active: bool = True) -> None:
    """Add or retract a link between two notes, and record that an import made the change."""
    writer.relate(kind, start, end, active=active, imported=True)
    writer.journal(capsule_id(start))


def _relabel(writer: Writer, capsule: int, read: Mapping[LabelName, str]) -> None:
    """Copy a note's kind and path globs from its file, unless a user or agent has set them."""
    tx = writer.tx
    values = {name: label.value for name, label in labels.with_removed(tx, capsule).items()}
    # Where several files have the text, none takes away its kind or narrows it.
    is_in_several = len(imports.files_holding(tx, capsule)) > 1
    for name in ("kind", "applies_to"):
        is_ours = name not in values or imported_files.is_from_import(tx, capsule, name)
        is_spared = is_in_several and (name in read) == (name == "applies_to")
        if is_ours and not is_spared and read.get(name, NO_LABEL) != values.get(name, NO_LABEL):
            writer.label(capsule, {name: read.get(name, NO_LABEL)})
