"""Answers a session's start, a prompt or a file's use with notes and the project's rules files."""

from nmemory.context import Context
from nmemory.hooks.protocol import Adapter, Event, HookOutput
from nmemory.hooks.session_history import mark, record_activity
from nmemory.importers.following import follow
from nmemory.rules.rules_files import ROOM, RulesFiles
from nmemory.store import hook_history

# For the frame and the line before the files.
_RESERVED = 200
# Beside the fullest briefing, a host still takes this much whole: enough for the files' names.
_LEAST_ROOM = 900


def answer(
    context: Context, event: Event, host: Adapter, shown: set[int], captures: bool, budget: int
) -> HookOutput:
    """Return the notes and rules files for a start, a prompt, or a file read or edited."""
    context = follow(context, with_new_files=event.kind == "start")
    touched = event.paths(context.cwd or "")
    with context.store.read() as tx:
        rules = RulesFiles(context._replace(client=host.client), tx)
        withheld = rules.not_for_files(touched) if touched else rules.not_for_prompts()
        context = context._replace(withheld=context.withheld | withheld | hook_history.muted(tx))
    if event.kind == "prompt":
        from nmemory.hooks import prompt_notes

        return prompt_notes.at_prompt(context, event.prompt, shown)
    if event.kind == "tool":
        from nmemory.hooks import file_notes

        if captures and event.is_edit:
            record_activity(context, host, event, edited_at=context.clock())
        output = file_notes.answer(context, event, shown)
    else:
        from nmemory.hooks import session_start

        if event.kind == "subagent":
            output = session_start.at_subagent(context, host.limit)
        else:
            last_words = ""
            if captures:
                from nmemory.hooks import followed_sessions

                last_words = followed_sessions.catch_up(context, host, event)
            output = session_start.at_start(context, shown, host, last_words, budget)
    output = _with_rules(output, context, event, host, shown) if rules.has_any else output
    if event.source != "fork":
        return output
    # A fork has its parent's context under a new id. Even an unknown parent was briefed.
    return output._replace(text=output.text if event.parent else "", marks=(*output.marks, *shown))


def _with_rules(
    notes: HookOutput, context: Context, event: Event, host: Adapter, shown: set[int]
) -> HookOutput:
    """Append to a hook's output the rules files that apply and that the session has not seen."""
    # A subagent starts with nothing of its parent's context.
    shown = set() if event.kind == "subagent" else shown
    with context.store.read() as tx:
        rules = RulesFiles(context._replace(client=host.client), tx)
        touched = event.paths(context.cwd or "")
        due = rules.for_files(touched) if event.kind == "tool" else rules.for_session()
        marks = {file.path: mark(f"rules {file.path} {file.file.digest}") for file in due}
        if not (due := [file for file in due if marks[file.path] not in shown]):
            return notes
        from nmemory.render import frame

        room = min(ROOM, max(_LEAST_ROOM, host.limit - frame.length(notes.text))) - _RESERVED
        had = {*shown, *notes.capsules}
        given, left_out = rules.fitting(
            due, room, lambda file: frame.length(frame.rules_line(file)) + 1, had
        )
    # A prompt does not repeat a note that came with its file.
    told = [number for file in given for number in file.capsules]
    told += (marks[file.path] for file in due if file not in left_out)
    lines = frame.rules_lines(given, len(left_out))
    text = notes.text + (frame.framed(lines) if lines else "")
    return notes._replace(text=text, marks=(*notes.marks, *told))
