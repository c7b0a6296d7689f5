"""Writes what the hook says of the notes on files that an agent has just read or edited."""

from nmemory.context import Context
from nmemory.hooks import delivery
from nmemory.hooks.adapters.base import HookOutput
from nmemory.hooks.session_history import mark
from nmemory.hooks.touched_files import TouchedFiles
from nmemory.records.ids import is_shared
from nmemory.render import frame

_HOW_TO_CORRECT = (
    "The lines that a `changed` note cites are no longer what they were. If it is now wrong, "
    "correct it by memory_ingest with `supersedes`; if it holds, memory_mark it still_true."
)
_HOW_TO_MEND_SHARED = (
    "The lines that a `changed` shared note cites are no longer what they were. If it is now "
    "wrong, edit its file; once it is true, run `nmemory share --renew` on that file."
)


def deliver(context: Context, touched: TouchedFiles, due: dict[int, bool]) -> HookOutput:
    """Frame the notes that are due, with advice on those whose lines an edit has changed."""
    changed = [number for number, is_changed in due.items() if is_changed]
    own, team = touched.stores[0], touched.team
    notes = delivery.load_notes(context, own.tx, list(due)[: delivery.MOST_NOTES], team.notes)
    project, longest = context.project, delivery.longest_of(len(notes))
    lines = {
        number: frame.line(note, "changed" if number in changed else None, project, longest)
        for number, note in notes.items()
    }
    remedies = (_HOW_TO_MEND_SHARED if is_shared(n) else _HOW_TO_CORRECT for n in changed)
    advice = " ".join(dict.fromkeys(remedies))
    lines = delivery.fitting(lines, delivery.room_for_lines(context, delivery.ROOM, advice))
    output = delivery.framed_output(
        context, "on this file", lines, len(due) - len(lines), "memory_retrieve, by path", [advice]
    )
    # A file that may still get shared notes, once they are read, stays new.
    done = () if team.is_behind else map(mark, touched.new)
    return output._replace(marks=(*delivery.drift_marks(notes[n] for n in lines), *done))
