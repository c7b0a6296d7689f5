"""The `memory_import` tool, which imports CLAUDE.md, AGENTS.md or a folder of Markdown notes."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from nmemory.capture.ingest import Ingested, Rejected, Stored
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if
from nmemory.importers import user_files
from nmemory.importers.documents import Document, ImportedNote
from nmemory.importers.intake import ImportReport, folder_documents, import_documents
from nmemory.importers.markdown.markdown_files import read_claude_memory, read_file
from nmemory.records import limits
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.records.requests import request
from nmemory.system import os_calls

Source = Literal["user-claude-md", "project-claude-md", "project-agents-md", "memory-dir"]

# Where each source is looked for under the base; the first that exists is read.
_PLACES: dict[Source, tuple[str, ...]] = {
    "user-claude-md": (".claude3/CLAUDE.md", ".claude2/CLAUDE.md", ".claude/CLAUDE.md"),
    "project-claude-md": ("CLAUDE.md",),
    "project-agents-md": ("AGENTS.md",),
}


@request
class ImportRequest:
    source: Source
    dir: Annotated[str | None, "For memory-dir: the folder whose *.md files are read"] = None
    base: Annotated[str | None, "Default: HOME for the user's file, else the start folder"] = None
    dry_run: Annotated[bool, "Show what would happen; store nothing"] = False

    def __post_init__(self) -> None:
        if self.source == "memory-dir" and not (self.dir or "").strip():
            raise invalid("memory-dir needs dir.", "Name the folder that holds the notes.")
        if self.source != "memory-dir" and self.dir is not None:
            raise invalid(f"{self.source} takes no dir.", "Use base to say where the file is.")
        if "\0" in f"{self.dir}{self.base}":
            raise invalid("A path cannot hold a NUL character.", "Check dir and base.")


def import_files(context: Context, request: ImportRequest) -> Reply:
    """Import a CLAUDE.md, an AGENTS.md or a folder of Markdown notes, and report on each note."""
    places, source = _places(context, request), request.source
    path = next(filter(os.path.lexists, places), None)
    if path is None:
        # A folder that cannot be looked into is an error, and no absence.
        with user_files.reading(places[0]), suppress(FileNotFoundError, NotADirectoryError):
            places[0].lstat()
        return {"outcome": "absent", "source": source, "tried": list(map(str, places))}
    if path.is_symlink() and request.dir is None:
        reason = "It is a symbolic link, which could lead anywhere. Import the file it points to."
        return {"outcome": "rejected", "source": source, "reason": reason, "path": str(path)}
    documents = [read_file(path)] if request.dir is None else _read_folder(context, path)
    limits.BLOCKS.check(str(path), sum(len(document.notes) for document in documents))
    with dry_run_if(request.dry_run, context.as_import()) as target:
        changes = import_documents(target, source, documents, ImportReport(), limits.BLOCKS.most)
    replaced = {new: old for old, new in changes.superseded.items()}
    outcomes = [_outcome(note, replaced) for document in documents for note in document.notes]
    warnings = [f"{d.path.name}: {line}" for d in documents for line in d.problems + d.warnings]
    return {
        **(FRAMED if request.dry_run else {}),
        "outcome": "imported",
        "source": request.source,
        "outcomes": [_preview(row) if request.dry_run else row.reply() for row in outcomes],
        **Ingested(outcomes).counts(),
        **optional(
            archived=list(map(capsule_id, changes.archived)),
            restored=list(map(capsule_id, changes.restored)),
            warnings=warnings,
            warning=any(isinstance(row, Stored) for row in outcomes) and target.write_warning,
            dry_run=request.dry_run,
        ),
    }


def _read_folder(context: Context, folder: Path) -> list[Document]:
    """Parse a folder's Markdown files into documents, the same way as `nmemory import` does."""
    if not folder.is_dir():
        raise invalid(f"dir {quoted(str(folder))} is not a folder.", "Name the notes' folder.")
    paths = user_files.files_in(folder)
    is_memory = folder / user_files.MEMORY_INDEX in paths
    documents = read_claude_memory(folder) if is_memory else list(map(read_file, paths))
    return documents + folder_documents(context, folder, "files")


def _places(context: Context, request: ImportRequest) -> list[Path]:
    if request.dir is not None and Path(request.dir).is_absolute():
        return [Path(request.dir)]
    home = context.variable(os_calls.HOME_VARIABLE)
    base = request.base or (home if request.source == "user-claude-md" else context.cwd)
    if base is None:
        raise invalid("There is no folder to look in.", "Name one with base.")
    names = _PLACES.get(request.source) or (request.dir or "",)
    return [Path(context.cwd or "", base, name) for name in names]


def _outcome(note: ImportedNote, replaced: dict[int, int]) -> Stored | Rejected:
    admitted, captured = note.admitted, note.captured
    if admitted is None or captured is None:
        assert note.error
        return Rejected(note.error, note.anchor)
    return Stored(admitted, captured._replace(superseded=replaced.pop(captured.number, None)))


def _preview(outcome: Stored | Rejected) -> Reply:
    """Return a note's row in a dry run: its status, headline, place in the file and any id."""
    if isinstance(outcome, Rejected):
        return outcome.reply()
    shown = {"anchor": outcome.admitted.anchor, "headline": headline(outcome.admitted.content)}
    row = outcome.reply(with_id=not outcome.captured.is_new)
    return row | shown | optional(kind=outcome.admitted.item.kind)
