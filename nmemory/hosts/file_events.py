"""Finds the notes to show after an agent has read or edited files."""

import os
from itertools import islice
from typing import TYPE_CHECKING

from nmemory.context import Context
from nmemory.hosts.adapters.base import Event
from nmemory.hosts.output import HookOutput, drift_mark, mark
from nmemory.store import paths
from nmemory.store.transaction import Transaction
from nmemory.workspace.paths import notes_on

if TYPE_CHECKING:
    from nmemory.model.records import Capsule

_MOST_FILES = 20
# Of a file with more notes, only the weightiest are checked after an edit.
_MOST_CHECKED = 200


def after_tool(context: Context, event: Event, seen: set[int]) -> HookOutput:
    """A file's notes come once in a session, and a note again when an edit changes its lines."""
    named = (os.path.normpath(os.path.join(context.cwd or "", it)) for it in event.files)
    usable = (it for it in named if it.isprintable() and (event.is_edit or os.path.isfile(it)))
    files = list(islice(dict.fromkeys(usable), _MOST_FILES))
    new_files = [it for it in files if mark(it) not in seen]
    with context.store.read() as tx:
        notes = {
            file: notes_on(tx, context.default_fence, context.roots, file)
            for file in (files if event.is_edit else new_files)
        }
        unseen = {number for file in new_files for number in notes[file]} - seen
        wanted = set().union(*notes.values()) if event.is_edit else unseen
        current = _current(context, tx, wanted) if wanted else []
        changed = _changed(context, tx, current, files, seen) if event.is_edit and current else []
        others = [number for number in current if number in unseen and number not in changed]
        if not (changed or others):
            return HookOutput()
        from nmemory.hosts import events

        output = events.on_files(context, tx, changed, others)
    return output._replace(marks=(*output.marks, *map(mark, new_files)))


def _current(context: Context, tx: Transaction, numbers: set[int]) -> list[int]:
    """Those that recall would offer, traps and constraints first."""
    from nmemory.store import search

    found = search.among(tx, search.Filter(context.clock(), context.default_fence), numbers)
    return [number for number, _ in paths.warnings_first(tx, found.eligible)]


def _changed(
    context: Context, tx: Transaction, numbers: list[int], files: list[str], seen: set[int]
) -> list[int]:
    """Those whose cited lines in these files have changed, unless the session knows it."""
    from nmemory.model.anchors import cited_path
    from nmemory.store import capsules
    from nmemory.workspace.anchors import Checkout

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
