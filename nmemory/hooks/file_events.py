"""Finds the notes to show after an agent has read or edited files."""

import os
from itertools import islice
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.hooks.adapters.base import Event
from nmemory.hooks.hook_output import HookOutput, drift_mark, mark
from nmemory.store import paths
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.path_lookup import notes_on

if TYPE_CHECKING:
    from nmemory.records.definitions import Capsule

_MOST_FILES = 20
# Of a file with more notes, only the weightiest are checked after an edit.
_MOST_CHECKED = 200


def after_tool(context: Context, event: Event, seen: set[int]) -> HookOutput:
    """A file's notes come once in a session, and a note again when an edit changes its lines."""
    named = (os.path.normpath(os.path.join(context.cwd or "", it)) for it in event.files)
    usable = (it for it in named if it.isprintable() and (event.is_edit or os.path.isfile(it)))
    files = list(islice(dict.fromkeys(usable), _MOST_FILES))
    new_files = [it for it in files if mark(it) not in seen]
    if not (files if event.is_edit else new_files):
        return HookOutput()
    with serving.reading(context, context.default_fence) as team, context.store.read() as tx:
        edited = files if event.is_edit else []
        changed, others = _due(context, tx, new_files, edited, seen)
        if shared := team.notes:
            theirs = _due(context._replace(roots=shared.roots), shared.tx, new_files, edited, seen)
            changed, others = changed + theirs[0], others | theirs[1]
        if not (changed or others):
            return HookOutput()
        from nmemory.hooks import events

        warnings_first = sorted(others, key=lambda number: not others[number])
        output = events.on_files(context, tx, team.notes, changed, warnings_first)
    # A file that may still get shared notes, once they are read, stays new.
    done = () if team.is_behind else map(mark, new_files)
    return output._replace(marks=(*output.marks, *done))


def _due(
    context: Context, tx: Transaction, new_files: list[str], edited: list[str], seen: set[int]
) -> tuple[list[int], dict[int, bool]]:
    """Of one store: the notes whose lines an edit changed, and the others that are yet unseen."""
    on_file = {
        file: notes_on(tx, context.default_fence, context.roots, file)
        for file in edited or new_files
    }
    unseen = {number for file in new_files for number in on_file[file]} - seen
    wanted = set().union(*on_file.values()) if edited else unseen
    current = _current(context, tx, wanted) if wanted else {}
    changed = _changed(context, tx, list(current), edited, seen) if edited and current else []
    return changed, {n: it for n, it in current.items() if n in unseen and n not in changed}


def _current(context: Context, tx: Transaction, numbers: set[int]) -> dict[int, bool]:
    """Those that recall would offer, each with whether it is a trap or a constraint. Those lead."""
    from nmemory.store import search

    found = search.among(tx, search.Filter(context.clock(), context.default_fence), numbers)
    return dict(paths.warnings_first(tx, found.eligible))


def _changed(
    context: Context, tx: Transaction, numbers: list[int], files: list[str], seen: set[int]
) -> list[int]:
    """Those whose cited lines in these files have changed, unless the session knows it."""
    from nmemory.records.anchors import cited_path
    from nmemory.store import capsules
    from nmemory.workspace.drift import Checkout

    def cites_one(capsule: "Capsule") -> bool:
        path = cited_path(capsule.attestation.anchor, capsule.attestation.fingerprint)
        return any(file == path or file.endswith(f"/{path}") for file in files)

    checkout = Checkout(context.roots, tx)
    return [
        capsule.id
        for capsule in capsules.load(tx, numbers[:_MOST_CHECKED])
        if cites_one(capsule)
        and drift_mark(capsule) not in seen
        and checkout.check(capsule).warning
    ]
