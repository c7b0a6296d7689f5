"""The files that were deleted from a folder since it was last imported."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from nmemory.context import Context
from nmemory.importers import user_files
from nmemory.importers.documents import Document
from nmemory.records.replies import counted
from nmemory.store import imports


def documents(context: Context, folder: Path) -> list[Document]:
    """An empty document for each, which withdraws what the file held.

    A disk that is not mounted leaves an empty folder, so files missing from one are not taken
    for deleted. Their document only says so.
    """
    if not folder.is_dir():
        return []
    found: list[Document] = []
    spared: Counter[Path] = Counter()
    for path in _missing(_imported_from(context, folder)):
        nearest = next(parent for parent in path.parents if os.path.lexists(parent))
        if _has_entries(nearest):
            found.append(Document(path))
        else:
            spared[nearest] += 1
    for empty, count in spared.items():
        warning = (
            "empty, as if its disk were not mounted, so the notes of its "
            f"{counted(count, 'imported file')} stay. "
            "To withdraw them, put any file in it and import again."
        )
        found.append(Document(empty, warnings=[warning]))
    return found


def _imported_from(context: Context, folder: Path) -> list[Path]:
    """Only Markdown: another tool's export is often deleted once it has been imported."""
    with context.store.read() as tx:
        paths = imports.paths_under(tx, context.project, os.path.realpath(folder))
    return [Path(path) for path in paths if path.lower().endswith(user_files.MARKDOWN_SUFFIXES)]


def _missing(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        try:
            path.lstat()
        except (FileNotFoundError, NotADirectoryError):
            yield path
        except OSError:
            # What cannot be looked at may well be there.
            continue


def _has_entries(folder: Path) -> bool:
    """A file that stands where the folder stood counts, and a broken link does not."""
    try:
        return folder.is_file() or any(folder.iterdir())
    except OSError:
        return False
