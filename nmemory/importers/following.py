"""Keeps the notes of imported Markdown files in step with the files of this checkout.

While nothing has changed, that costs one query and a `stat` for each file, and loads nothing more.
"""

import os
import time
from collections.abc import Iterator
from itertools import chain, islice, takewhile

from nmemory.context import Context
from nmemory.store.imported_files import ImportedFile, notes_of, of_projects
from nmemory.store.transaction import text_hash
from nmemory.system import debug
from nmemory.system.slash_paths import realpath, relpath
from nmemory.workspace import followed_files
from nmemory.workspace.followed_files import RULE_FOLDERS, GrownFolder, Located, markdown_under

# No further file is begun after this long. The rest waits for the next call.
_SECONDS = 0.6
# The hook leaves a larger file to the server and the verbs.
_MOST_BYTES_IN_A_HURRY = 24_000


def follow(context: Context, *, with_new_files: bool = True) -> Context:
    """Re-import changed Markdown files, and return a context that hides notes still out of date."""
    deadline = time.monotonic() + _SECONDS

    def has_time_for(path: str) -> bool:
        is_large = os.path.isfile(path) and os.path.getsize(path) > _MOST_BYTES_IN_A_HURRY
        return time.monotonic() < deadline and not (is_large and context.roots.is_hurried)

    with context.store.read() as tx:
        files = of_projects(tx, (context.project, context.roots.repository_project))
    followed = followed_files.locate(context.roots, files)
    changed = [(file, path) for file, path in followed if _has_changed(file, path)]
    # Another machine's file that this checkout has never had is only withheld.
    present = [(file, path) for file, path in changed if file.digest or os.path.lexists(path)]
    due = [(file, path) for file, path in present if has_time_for(path)]
    grown = list(_grown_folders(followed, deadline)) if with_new_files else []
    if due or grown:
        from nmemory.importers.changed_files import catch_up

        done = catch_up(context, due, grown, has_time_for)
        changed = [located for located in changed if located not in done]
    if not changed:
        return context
    with context.store.read() as tx:
        unchanged = (file for file, path in followed if (file, path) not in changed)
        stale = notes_of(tx, (file for file, _ in changed)) - notes_of(tx, unchanged)
    return context._replace(withheld=context.withheld | stale)


def _has_changed(file: ImportedFile, path: str) -> bool:
    is_touched = not file.takes and followed_files.signature(path) != file.signature
    return is_touched and followed_files.unchanged_text(file, path) is None


def _grown_folders(followed: list[Located], deadline: float) -> Iterator[GrownFolder]:
    """Yield each imported folder that has gained Markdown files, with those not yet imported."""
    known = {path for _, path in followed}
    for folder, path in followed:
        if not folder.takes or realpath(path) != path:
            continue
        # A folder such as .cursor/rules is all rules. Others that hold rules also hold the code.
        is_deep = folder.takes == "all" or os.path.basename(path).startswith(RULE_FOLDERS)
        walk = islice(markdown_under(path, debug.log_exception), None if is_deep else 1)
        files = chain.from_iterable(takewhile(lambda _: time.monotonic() < deadline, walk))
        unknown = {relpath(file, path): file for file in files if file not in known}
        if unknown and text_hash(ascii([*unknown])) != folder.digest:
            yield folder, unknown
