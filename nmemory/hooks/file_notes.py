"""Finds the notes on the files that an agent has just read or edited.

This runs after every read and edit, and mostly finds none. So it loads the rest only when needed.
"""

from nmemory.context import Context
from nmemory.hooks.protocol import Event, HookOutput
from nmemory.hooks.session_history import drift_mark, mark
from nmemory.records.anchors import cited_path
from nmemory.records.ids import is_shared
from nmemory.store import hook_history, paths
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.path_lookup import notes_on
from nmemory.workspace.repositories import Roots

# Of a file with more notes, only the weightiest are checked after an edit.
_MOST_CHECKED = 200
_HOW_TO_CORRECT = (
    "The lines that a `changed` note cites are no longer what they were. If it is now wrong, "
    "correct it by memory_ingest with `supersedes`; if it holds, memory_mark it still_true."
)
_HOW_TO_MEND_SHARED = (
    "The lines that a `changed` shared note cites are no longer what they were. If it is now "
    "wrong, edit its file; once it is true, run `nmemory share --renew` on that file."
)


def answer(context: Context, event: Event, shown: set[int]) -> HookOutput:
    """Return the notes whose cited lines an edit changed, then those on newly touched files."""
    files, fence = event.paths(context.cwd or ""), context.default_fence
    new = [file for file in files if mark(file) not in shown]
    if not (looked_up := files if event.is_edit else new):
        return HookOutput()
    changed: list[int] = []
    is_warning: dict[int, bool] = {}
    with serving.reading(context, fence) as team, context.read() as tx:
        sides = [(tx, context.roots)] + ([(team.notes.tx, team.notes.roots)] if team.notes else [])
        for side, roots in sides:
            on_file = {file: notes_on(side, fence, roots, file) for file in looked_up}
            numbers = set().union(*on_file.values()) - context.withheld
            current = hook_history.current(side, fence, context.clock(), numbers)
            unseen = {number for file in new for number in on_file[file]} - shown
            is_warning |= paths.warnings_first(side, unseen.intersection(current))
            if event.is_edit and current:
                changed += _changed(side, roots, current[:_MOST_CHECKED], files, shown)
        warnings_first = sorted(is_warning, key=lambda number: not is_warning[number])
        if not (due := list(dict.fromkeys(changed + warnings_first))):
            return HookOutput()
        from nmemory.hooks import delivery

        notes = delivery.load_notes(context, tx, due[: delivery.MOST_NOTES], team.notes)
    remedies = (_HOW_TO_MEND_SHARED if is_shared(n) else _HOW_TO_CORRECT for n in changed)
    advice = " ".join(dict.fromkeys(remedies))
    room = delivery.room_for_lines(context, delivery.ROOM, advice)
    lines = delivery.fitting(delivery.lines_of(context, notes, changed), room)
    left_out, tool = len(due) - len(lines), "memory_retrieve, by path"
    output = delivery.framed_output(context, "on this file", lines, left_out, [advice], tool=tool)
    # A file that may still get shared notes, once they are read, stays new.
    done = () if team.is_behind else map(mark, new)
    return output._replace(marks=(*delivery.drift_marks(notes[n] for n in lines), *done))


def _changed(
    tx: Transaction, roots: Roots, numbers: list[int], edited: list[str], shown: set[int]
) -> list[int]:
    """Return the notes whose cited lines in the edited files changed, if not yet reported."""
    from nmemory.store import capsules
    from nmemory.workspace.drift import Checkout

    checkout, changed = Checkout(roots, tx), []
    tied = {row[0] for row in paths.tied(tx, numbers)}
    for capsule in capsules.load(tx, numbers):
        path = cited_path(capsule.attestation.anchor, capsule.attestation.fingerprint)
        if capsule.id in tied or any(file == path or file.endswith(f"/{path}") for file in edited):
            check = checkout.check(capsule)
            if check.warning and drift_mark(capsule, check) not in shown:
                changed.append(capsule.id)
    return changed
