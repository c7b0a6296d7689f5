"""Keeps the notes of imported Markdown files in step with the files of this checkout.

Whatever offers notes calls `follow` first. A changed file is then imported again, as by `import`.
While nothing has changed, that costs one query and a `stat` for each file, and loads nothing more.
"""

import os
import time
from itertools import chain, islice, takewhile
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.records.errors import NMemoryError
from nmemory.store import imported_files
from nmemory.store.imported_files import ImportedFile
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug
from nmemory.system.slash_paths import normpath, realpath, relpath
from nmemory.workspace import followed_files
from nmemory.workspace.followed_files import RULE_FOLDERS, signature

if TYPE_CHECKING:
    from pathlib import Path

# No further file is begun after this long. The rest waits for the next call.
_SECONDS = 0.6
# The hook leaves a larger file to the server and the verbs.
_MOST_BYTES_IN_A_HURRY = 24_000
# How long another writer is waited for.
_PATIENCE_SECONDS = 0.2

_Located = tuple[ImportedFile, str]


def follow(context: Context, *, with_new_files: bool = True) -> Context:
    """Import the changed files again, and return a context that withholds the notes of any left."""
    deadline = time.monotonic() + _SECONDS
    followed = _followed(context)
    changed = [located for located in followed if not located[0].takes and _has_changed(*located)]
    new = _add_new_files(context, followed, deadline) if with_new_files else []
    if not (changed or new):
        return context
    # Another machine's file that this checkout has never had is only withheld.
    waiting = [(file, path) for file, path in changed if file.digest or os.path.lexists(path)]
    store, patience = context.store, context.store.patience
    store.patience = min(patience, _PATIENCE_SECONDS)
    try:
        # A store that is busy or read-only is still read.
        with debug.ignoring(NMemoryError):
            for file, path in sorted(waiting + new, key=lambda located: not located[0].layout):
                is_large = os.path.isfile(path) and os.path.getsize(path) > _MOST_BYTES_IN_A_HURRY
                if time.monotonic() < deadline and not (is_large and context.roots.is_hurried):
                    from nmemory.importers.changed_files import import_again

                    import_again(context, file, path)
                    changed = [located for located in changed if located[0] is not file]
    finally:
        store.patience = patience
    with store.read() as tx:
        stale = imported_files.notes_of(tx, (file for file, _ in changed))
        stale -= imported_files.notes_of(
            tx, (f for f, path in followed if (f, path) not in changed)
        )
    return context._replace(withheld=context.withheld | stale)


def deleted_from(context: Context, folder: "Path") -> "list[Path]":
    """List the followed files that have gone from a folder."""
    start = realpath(folder).rstrip("/") + "/"
    return [
        folder / path.removeprefix(start)
        for file, path in _followed(context)
        if file.project == context.project and path.startswith(start) and not file.takes
        if not os.path.lexists(path)
    ]


def _followed(context: Context) -> list[_Located]:
    with context.store.read() as tx:
        files = imported_files.of_projects(tx, (context.project, context.roots.repository_project))
    return followed_files.locate(context.roots, files)


def _has_changed(file: ImportedFile, path: str) -> bool:
    return signature(path) != file.signature and followed_files.unchanged_text(file, path) is None


def _add_new_files(context: Context, followed: list[_Located], deadline: float) -> list[_Located]:
    """Follow the files that the followed folders have gained, and return them."""
    known, new, folders = {path for _, path in followed}, [], []
    for folder, path in followed:
        if not folder.takes or realpath(path) != path:
            continue
        # A folder such as .cursor/rules is all rules. Others that hold rules also hold the code.
        is_deep = folder.takes == "all" or os.path.basename(path).startswith(RULE_FOLDERS)
        walk = islice(
            followed_files.markdown_under(path, debug.log_exception), None if is_deep else 1
        )
        files = chain.from_iterable(takewhile(lambda _: time.monotonic() < deadline, walk))
        unknown = {relpath(file, path): file for file in files if file not in known}
        if unknown and text_hash(ascii([*unknown])) != folder.digest:
            from nmemory.importers.changed_files import is_taken

            for name, file in list(unknown.items()):
                if is_taken(folder, name, file):
                    place = normpath(f"{folder.path}/{name}")
                    new.append(
                        (ImportedFile(folder.project, place, folder.source, folder.run), file)
                    )
                    known.add(unknown.pop(name))
            folders.append(folder._replace(digest=text_hash(ascii([*unknown]))))

    def record(tx: Transaction) -> None:
        for file in (*folders, *(file for file, _ in new)):
            imported_files.put(tx, file)

    return new if folders and context.store.note(record) else []
