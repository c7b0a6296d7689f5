"""Finds the files that were deleted from a folder since it was last imported."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmemory.context import Context
from nmemory.importers import user_files
from nmemory.importers.documents import Document
from nmemory.records.replies import counted
from nmemory.store import imports
from nmemory.system import debug


def empty_documents(context: Context, folder: Path) -> list[Document]:
    """Return an empty document for each deleted file. Importing it archives the file's notes.

    A disk that is not mounted leaves an empty folder, so files missing from one are not taken for
    deleted. Their document only carries a warning.
    """
    if not folder.is_dir():
        return []
    documents: list[Document] = []
    spared: Counter[Path] = Counter()
    for path in _missing(_imported_from(context, folder)):
        nearest = next(parent for parent in path.parents if os.path.lexists(parent))
        if _has_entries(nearest):
            documents.append(Document(path))
        else:
            spared[nearest] += 1
    for empty, count in spared.items():
        warning = (
            "empty, as if its disk were not mounted, so the notes of its "
            f"{counted(count, 'imported file')} stay. "
            "To withdraw them, put any file in it and import again."
        )
        documents.append(Document(empty, warnings=[warning]))
    return documents


def _imported_from(context: Context, folder: Path) -> list[Path]:
    """List the Markdown files imported from a folder. An export is often deleted on purpose."""
    with context.store.read() as tx:
        paths = imports.paths_under(tx, context.project, os.path.realpath(folder))
    return [Path(path) for path in paths if path.lower().endswith(user_files.MARKDOWN_SUFFIXES)]


def _missing(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        try:
            path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            yield path
        except OSError as error:
            # A file that cannot be looked at may well be there.
            debug.log_exception(error)


def _has_entries(folder: Path) -> bool:
    """Return whether a folder holds anything, or a file now stands in its place."""
    with debug.ignoring(OSError):
        return folder.is_file() or any(folder.iterdir())
    return False
