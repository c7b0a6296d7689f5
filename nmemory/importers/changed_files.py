"""Re-imports Markdown files that changed since their import, and new files in imported folders."""

import os
from collections.abc import Callable
from pathlib import Path

from nmemory.context import Context
from nmemory.gate.writer import writing
from nmemory.importers.intake import ACTION, ImportReport, import_documents
from nmemory.importers.markdown import markdown_files
from nmemory.importers.reimport import Changes, FileState
from nmemory.records.errors import NMemoryError
from nmemory.safety.secrets.masking import mask
from nmemory.store import imported_files
from nmemory.store.imported_files import ImportedFile
from nmemory.store.meta import FOLLOWING
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug
from nmemory.system.slash_paths import normpath, realpath
from nmemory.workspace import followed_files
from nmemory.workspace.followed_files import GrownFolder, Located, signature

# How long another writer is waited for.
_PATIENCE_SECONDS = 0.2


def catch_up(
    context: Context, due: list[Located], grown: list[GrownFolder], has_time: Callable[[str], bool]
) -> list[Located]:
    """Import changed and new Markdown files until time runs out, and return those it imported."""
    files, done = due + _follow_new_files(context, grown), []
    store, patience = context.store, context.store.patience
    store.patience = min(patience, _PATIENCE_SECONDS)
    try:
        # A store that is busy or read-only is still read.
        with debug.ignoring(NMemoryError):
            for file, path in sorted(files, key=lambda located: not located[0].layout):
                if has_time(path):
                    _import_again(context, file, path)
                    done.append((file, path))
    finally:
        store.patience = patience
    return done


def _follow_new_files(context: Context, grown: list[GrownFolder]) -> list[Located]:
    new: dict[str, ImportedFile] = {}
    folders = []
    for folder, unknown in grown:
        for name, path in unknown.items():
            is_wanted = folder.takes in ("all", markdown_files.genre_of(Path(path)))
            is_wanted |= folder.takes == "files" and name.endswith(".md")
            # A name that holds a secret is not stored.
            if is_wanted and name.isprintable() and not mask(name)[1]:
                place = normpath(f"{folder.path}/{name}")
                new.setdefault(path, ImportedFile(folder.project, place, folder.source, folder.run))
        others = [name for name, path in unknown.items() if path not in new]
        folders.append(folder._replace(digest=text_hash(ascii(others))))

    def record(tx: Transaction) -> None:
        for file in (*folders, *new.values()):
            imported_files.put(tx, file)

    is_recorded = folders and context.store.note(record)
    return [(file, path) for path, file in new.items()] if is_recorded else []


def _import_again(context: Context, file: ImportedFile, path: str) -> None:
    """Re-import one Markdown file, or archive its notes if it is gone or unreadable."""
    # Its name says what sort of file it is, so it is read by the link that it was imported by.
    link = os.path.join(path.removesuffix(file.path), file.link or file.path)
    name = Path(link if realpath(link) == path else path)
    has_index = file.source == "memory-dir" and name.with_name("MEMORY.md").exists()
    is_memory = has_index or file.source == "claude-memory"
    read = markdown_files.read_claude_memory if is_memory else markdown_files.read
    seen, documents = signature(path), []
    with debug.ignoring(NMemoryError):
        if followed_files.is_plain_file(path) and followed_files.is_markdown(name.name):
            documents = [document for document in read(name) if not document.problems]
    context = context._replace(
        project=file.project, import_id=FOLLOWING, repository=None, outside_folder=None
    )
    if documents:
        import_documents(context, file.source, documents, ImportReport())
        return
    with writing(context, ACTION) as writer:
        # An unreadable rules file keeps its layout, and so is still named.
        imported_files.put(writer.tx, file._replace(signature=seen, digest=None))
        Changes(writer).apply([FileState(file.origin, None, [], True, [])])
