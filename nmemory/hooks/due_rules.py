"""Adds to the hook's answer the rules files that a session has not been given yet."""

from nmemory.context import Context
from nmemory.hooks.adapters.base import Adapter, Event, HookOutput
from nmemory.hooks.session_history import mark
from nmemory.rules.rules_files import ROOM, RulesFiles

# For the frame and the line before the files.
_RESERVED = 200
# Beside the fullest briefing, a host still takes this much whole: enough for the files' names.
_LEAST_ROOM = 900


def add_to(
    notes: HookOutput, context: Context, event: Event, host: Adapter, shown: set[int]
) -> HookOutput:
    """Return the notes, then the files that are new to the session or have changed since."""
    # A subagent starts with nothing of its parent's context.
    shown = set() if event.kind == "subagent" else shown
    with context.store.read() as tx:
        rules = RulesFiles(context._replace(client=host.client), tx)
        due = (
            rules.for_files(event.paths(context.cwd or ""))
            if event.kind == "tool"
            else rules.for_session()
        )
        marks = {file.path: mark(f"rules {file.path} {file.file.digest}") for file in due}
        if not (due := [file for file in due if marks[file.path] not in shown]):
            return notes
        from nmemory.render import frame
        from nmemory.render.rules_lines import rules_line, rules_lines

        room = min(ROOM, max(_LEAST_ROOM, host.limit - frame.length(notes.text))) - _RESERVED
        given, left_out = rules.fitting(
            due, room, lambda file: frame.length(rules_line(file)) + 1, {*shown, *notes.capsules}
        )
    # A prompt does not repeat a note that came with its file.
    told = [number for file in given for number in file.capsules]
    told += (marks[file.path] for file in due if file not in left_out)
    lines = rules_lines(given, len(left_out))
    text = notes.text + (frame.framed(lines) if lines else "")
    return notes._replace(text=text, marks=(*notes.marks, *told))
