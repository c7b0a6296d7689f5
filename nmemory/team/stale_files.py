"""Finds the shared files that still hold a text which the user has retired or forgotten.

Only the user may change a file of the repository, so no write to the store does.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator

from nmemory.context import Context
from nmemory.gate.fields import Fields
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import capsule_id, digest, digests
from nmemory.store import capsules, clones, edges
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.team import shared_folder
from nmemory.team.serving import top_here

_MOST_NAMED = 3


def files_by_text(top: str) -> dict[str, list[str]]:
    """Map the hash of each team note's original and current text to the names of its files."""
    files: dict[str, list[str]] = {}
    for name in shared_folder.listing(top).files:
        for text in {shared_folder.first_digest(name), *texts_in(top, name)}:
            files.setdefault(text, []).append(name)
    return files


def texts_in(top: str, name: str) -> set[str]:
    """Return the hashes of a shared file's body, both as written and with secrets masked."""
    with debug.ignoring(NMemoryError, OSError):
        text = shared_folder.body(shared_folder.read(top, name))
        return {digest(text), digest(Fields().optional("It", text) or "")}
    return set()


def files_with_forgotten(context: Context, digests: Collection[str]) -> dict[str, list[str]]:
    """Return the paths of the shared files that still hold forgotten texts, by digest.

    It searches this checkout, and those that the user trusted or shared from. It runs after a
    forget has committed, so it must not fail.
    """
    tops, paths = [top_here(context)], defaultdict[str, list[str]](list)
    with debug.ignoring(NMemoryError), context.store.read() as tx:
        tops += clones.checkouts(tx)
    for top in filter(None, dict.fromkeys(tops) if digests else ()):
        files = files_by_text(top)
        for text in files.keys() & digests:
            paths[text] += (os.path.join(top, shared_folder.path_of(name)) for name in files[text])
    return paths


def forgotten_warning(paths: Collection[str]) -> str | None:
    """Return the warning that a forgotten text is still in these shared files, if any."""
    if not paths:
        return None
    return (
        f"The text is still shared in {' and '.join(dict.fromkeys(paths))}: delete that, and "
        "commit. Git's history and your teammates' clones keep it."
    )


def warning(context: Context, changed: Collection[int] | None = None) -> str | None:
    """Return a warning that names the shared files whose note the user has since retired.

    Only the `changed` notes count, if given. It runs after a commit, so it must not fail.
    """
    top, stale = top_here(context), []
    if top and (changed is None or changed):
        with debug.ignoring(NMemoryError), context.store.read() as tx:
            stale = list(_retired_files(context, tx, top, changed))
    more = f" and {len(stale) - _MOST_NAMED:,} more" if stale[_MOST_NAMED:] else ""
    problem = f"No longer current, but still shared: {', '.join(stale[:_MOST_NAMED])}{more}."
    advice = "Edit or delete the file, or `nmemory share` the note's successor."
    return f"{problem} {advice}" if stale else None


def _retired_files(
    context: Context, tx: Transaction, top: str, changed: Collection[int] | None
) -> Iterator[str]:
    """Yield "id in path" for each of the user's obsolete notes that a team's file still holds."""
    names: dict[str, list[str]] = defaultdict(list)
    for name in shared_folder.listing(top).files:
        if text := shared_folder.first_digest(name):
            names[text].append(name)
    if changed is None:
        changed = [copy.number for copy in clones.own_copies(tx, names, context.project).values()]
    for note in capsules.load(tx, sorted(changed)) if names else ():
        # An end date is in the file too, so an expired note does not count.
        if note.barred or note.is_done(context.clock()) or edges.sources(tx, "corrects", note.id):
            for name in names[digest(note.content)]:
                if texts_in(top, name) & digests(note.content):
                    yield f"{capsule_id(note.id)} in {shared_folder.path_of(name)}"
