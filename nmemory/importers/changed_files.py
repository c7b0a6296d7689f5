"""Imports a followed file that is new or has changed. `following` loads this only then."""

import os
from pathlib import Path

from nmemory.context import Context
from nmemory.gate.writer import writing
from nmemory.importers import reimport
from nmemory.importers.intake import ACTION, Intake
from nmemory.importers.markdown import claude_memory, markdown_files
from nmemory.importers.markdown.genres import genre_of
from nmemory.records.errors import NMemoryError
from nmemory.safety.secrets.masking import mask
from nmemory.store import imported_files
from nmemory.store.imported_files import ImportedFile
from nmemory.store.meta import FOLLOWING
from nmemory.system import debug
from nmemory.system.slash_paths import realpath
from nmemory.workspace import followed_files
from nmemory.workspace.followed_files import signature


def is_taken(folder: ImportedFile, name: str, path: str) -> bool:
    """Return whether a folder's import would take this file, and its name may be stored."""
    is_wanted = (
        name.endswith(".md")
        if folder.takes == "files"
        else folder.takes in ("all", genre_of(Path(path)))
    )
    return is_wanted and name.isprintable() and not mask(name)[1]


def import_again(context: Context, file: ImportedFile, path: str) -> None:
    """Import one file. If it is gone or unreadable, withdraw its notes."""
    # Its name says what sort of file it is, so it is read by the link that it was imported by.
    link = os.path.join(path.removesuffix(file.path), file.link or file.path)
    name = Path(link if realpath(link) == path else path)
    has_index = file.source == "memory-dir" and name.with_name("MEMORY.md").exists()
    reader = claude_memory if has_index or file.source == "claude-memory" else markdown_files
    seen, documents = signature(path), []
    with debug.ignoring(NMemoryError):
        if followed_files.is_plain_file(path) and followed_files.is_markdown(name.name):
            documents = [document for document in reader.read(name) if not document.problems]
    context = context._replace(
        project=file.project, import_id=FOLLOWING, repository=None, outside_folder=None
    )
    intake = Intake(context, file.source, documents)
    with writing(context, ACTION) as writer:
        intake.store_all(writer)
        if not documents:
            # An unreadable rules file keeps its layout, and so is still named.
            imported_files.put(writer.tx, file._replace(signature=seen, digest=None))
            reimport.apply_file_changes(writer, [reimport.FileState(file.origin, None, [], True)])
