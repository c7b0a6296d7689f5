"""The `memory_import` tool, which imports CLAUDE.md, AGENTS.md or a folder of Markdown notes."""

from pathlib import Path
from typing import Annotated, Literal

from nmemory.capture.ingest import Ingested, Rejected, Stored
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if, writing
from nmemory.importers import following, user_files
from nmemory.importers.documents import Document
from nmemory.importers.intake import ACTION, Intake, PendingNote
from nmemory.importers.markdown import claude_memory, markdown_files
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
    """Import the files of one source in a single transaction, and report on each note."""
    places = _places(context, request)
    with user_files.reading(places[0]):
        path = next(filter(_is_present, places), None)
    if path is None:
        return {"outcome": "absent", "source": request.source, "tried": list(map(str, places))}
    if path.is_symlink() and request.dir is None:
        reason = "It is a symbolic link, which could lead anywhere. Import the file it points to."
        return {
            "outcome": "rejected",
            "source": request.source,
            "reason": reason,
            "path": str(path),
        }
    if request.dir is not None and not path.is_dir():
        raise invalid(f"dir {quoted(request.dir)} is not a folder.", "Name the notes' folder.")
    documents = _read(path, is_folder=request.dir is not None)
    limits.BLOCKS.check(str(path), sum(len(document.notes) for document in documents))
    if request.dir is not None:
        documents += map(Document, following.deleted_from(context, path))
        documents.append(Document(path, takes="files"))
    context = context.as_import()
    intake = Intake(context, request.source, documents)
    with dry_run_if(request.dry_run, context) as target, writing(target, ACTION) as writer:
        changes = intake.store_all(writer)
    replaced = {new: old for old, new in changes.superseded.items()}
    outcomes = [_outcome(entry, replaced) for entry in intake.entries]
    return {
        **(FRAMED if request.dry_run else {}),
        "outcome": "imported",
        "source": request.source,
        "outcomes": [_preview(row) if request.dry_run else row.reply() for row in outcomes],
        **Ingested(outcomes).counts(),
        **optional(
            archived=list(map(capsule_id, changes.archived)),
            restored=list(map(capsule_id, changes.restored)),
            warnings=[
                f"{d.path.name}: {warning}"
                for d in documents
                for warning in d.problems + d.warnings
            ],
            warning=any(isinstance(row, Stored) for row in outcomes) and target.write_warning,
            dry_run=request.dry_run,
        ),
    }


def _read(path: Path, *, is_folder: bool) -> list[Document]:
    """Read a file or folder as `nmemory import` does, so that neither undoes the other's work."""
    paths = user_files.files_in(path) if is_folder else [path]
    if is_folder and path / user_files.MEMORY_INDEX in paths:
        return claude_memory.read(path)
    return list(map(markdown_files.read_file, paths))


def _places(context: Context, request: ImportRequest) -> list[Path]:
    """List the paths at which the source may be, the preferred one first."""
    if request.dir is not None and Path(request.dir).is_absolute():
        return [Path(request.dir)]
    base = request.base or (
        context.variable(os_calls.HOME_VARIABLE)
        if request.source == "user-claude-md"
        else context.cwd
    )
    if base is None:
        raise invalid("There is no folder to look in.", "Name one with base.")
    names = _PLACES.get(request.source) or (request.dir or "",)
    return [Path(context.cwd or "", base, name) for name in names]


def _outcome(entry: PendingNote, replaced: dict[int, int]) -> Stored | Rejected:
    admitted, captured = entry.admitted, entry.captured
    if admitted is None or captured is None:
        assert entry.error
        return Rejected(entry.error, entry.anchor)
    return Stored(admitted, captured._replace(superseded=replaced.pop(captured.number, None)))


def _preview(outcome: Stored | Rejected) -> Reply:
    """Return a note's row for a dry run, in which a new capsule has no id yet."""
    if isinstance(outcome, Rejected):
        return outcome.reply()
    shown = {"anchor": outcome.admitted.anchor, "headline": headline(outcome.admitted.content)}
    row = outcome.reply(with_id=not outcome.captured.is_new)
    return row | shown | optional(kind=outcome.admitted.item.kind)


def _is_present(path: Path) -> bool:
    """Return whether anything is at a path, and raise if that cannot be told."""
    # From Python 3.14 on, `Path.exists` takes every error for absence.
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True
