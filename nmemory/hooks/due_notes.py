"""Chooses which of the notes on the touched files a session is to be given now."""

from nmemory.context import Context
from nmemory.hooks.session_history import drift_mark
from nmemory.hooks.touched_files import NotesOnFiles, TouchedFiles
from nmemory.records.anchors import cited_path
from nmemory.records.definitions import Capsule
from nmemory.store import capsules, paths, search
from nmemory.workspace.drift import Checkout

# Of a file with more notes, only the weightiest are checked after an edit.
_MOST_CHECKED = 200


def choose(context: Context, touched: TouchedFiles, shown: set[int]) -> dict[int, bool]:
    """Return the numbers of the notes to give, each with whether an edit has changed its lines.

    Those come first, even if shown before. Then come the unseen ones, traps and constraints first.
    """
    changed: list[int] = []
    is_warning: dict[int, bool] = {}
    for store in touched.stores:
        current = _current(context, store)
        changed += _changed(store, list(current), touched.edited, shown)
        is_warning |= {n: current[n] for n in current if n in store.unseen and n not in changed}
    unseen = sorted(is_warning, key=lambda number: not is_warning[number])
    return dict.fromkeys(changed, True) | dict.fromkeys(unseen, False)


def _current(context: Context, store: NotesOnFiles) -> dict[int, bool]:
    """Return the notes that recall would offer, each with whether it is a trap or a constraint."""
    if not (numbers := store.unseen | store.on_edited):
        return {}
    matches = search.among(store.tx, search.Filter(context.clock(), context.default_fence), numbers)
    return dict(paths.warnings_first(store.tx, matches.eligible))


def _changed(
    store: NotesOnFiles, numbers: list[int], edited: list[str], shown: set[int]
) -> list[int]:
    """Return the notes whose lines in the edited files have changed, unless the session knows."""
    if not (numbers and edited):
        return []

    def cites_edited_file(capsule: Capsule) -> bool:
        path = cited_path(capsule.attestation.anchor, capsule.attestation.fingerprint)
        return any(file == path or file.endswith(f"/{path}") for file in edited)

    checkout = Checkout(store.roots, store.tx)
    tied = {row[0] for row in paths.tied(store.tx, store.on_edited)}
    return [
        capsule.id
        for capsule in capsules.load(store.tx, numbers[:_MOST_CHECKED])
        if (capsule.id in tied or cites_edited_file(capsule))
        and (check := checkout.check(capsule)).warning
        and drift_mark(capsule, check) not in shown
    ]
