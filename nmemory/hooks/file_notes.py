"""Gives the notes on files that an agent has just read or edited."""

from nmemory.context import Context
from nmemory.hooks import delivery
from nmemory.hooks.adapters.base import HookOutput
from nmemory.hooks.session_history import drift_mark, mark
from nmemory.hooks.touched_files import NotesOnFiles, TouchedFiles
from nmemory.records.anchors import cited_path
from nmemory.records.definitions import Capsule
from nmemory.records.shared_ids import is_shared
from nmemory.render import frame
from nmemory.store import capsules, paths, search
from nmemory.workspace.drift import Checkout

# Of a file with more notes, only the weightiest are checked after an edit.
_MOST_CHECKED = 200
_HOW_TO_CORRECT = (
    "The lines that a `changed` capsule cites are no longer what they were. If it is now wrong, "
    "correct it by memory_ingest with `supersedes`; if it holds, ingest its text again."
)
_HOW_TO_MEND_SHARED = (
    "The lines that a `changed` shared note cites are no longer what they were. If it is now "
    "wrong, edit its file; once it is true, run `nmemory share --renew` on that file."
)


def after_tool(context: Context, touched: TouchedFiles, shown: set[int]) -> HookOutput:
    """Return a file's notes once in a session, and a note again when an edit changes its lines."""
    changed: list[int] = []
    is_warning: dict[int, bool] = {}
    for store in touched.stores:
        current = _current(context, store)
        changed += _changed(store, list(current), touched.edited, shown)
        is_warning |= {n: current[n] for n in current if n in store.unseen and n not in changed}
    due = changed + sorted(is_warning, key=lambda number: not is_warning[number])
    if not due:
        return HookOutput()
    own, team = touched.stores[0], touched.team
    notes = delivery.load_notes(context, own.tx, due[: delivery.MOST_NOTES], team.notes)
    project, longest = context.project, delivery.LONGEST_NOTE
    lines = {
        number: frame.line(note, "changed" if number in changed else None, project, longest)
        for number, note in notes.items()
    }
    remedies = (_HOW_TO_MEND_SHARED if is_shared(n) else _HOW_TO_CORRECT for n in changed)
    advice = " ".join(dict.fromkeys(remedies))
    lines = delivery.fitting(lines, delivery.ROOM_IN_A_SESSION - len(advice))
    output = delivery.framed_output(
        context, "on this file", lines, len(due) - len(lines), "memory_retrieve, by path", [advice]
    )
    # A file that may still get shared notes, once they are read, stays new.
    done = () if team.is_behind else map(mark, touched.new)
    return output._replace(marks=(*delivery.drift_marks(notes[n] for n in lines), *done))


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
    return [
        capsule.id
        for capsule in capsules.load(store.tx, numbers[:_MOST_CHECKED])
        if cites_edited_file(capsule)
        and drift_mark(capsule) not in shown
        and checkout.check(capsule).warning
    ]
