"""Sends a host's event to the code that answers it.

The host waits for the hook, and most events get no answer. So a module is imported only once
there is work for it. A new event is a `Kind` in protocol.py, a case here or in notes_and_rules.py,
and a name in the `events` of each adapter whose host has it.
"""

from nmemory.context import Context
from nmemory.hooks import command_notes, session_history
from nmemory.hooks.protocol import BUDGET, Adapter, Event, HookOutput
from nmemory.hooks.session_history import BRIEFED_AGAIN, COMPACTED


def needs_store(event: Event, captures: bool) -> bool:
    """Return whether a hook event could get an answer, so that the store is worth opening."""
    if event.kind in ("command", "tool"):
        return bool(event.files or event.command or event.failure)
    return event.kind != "stop" or (captures and not event.subagent)


def answer(
    context: Context, event: Event, host: Adapter, captures: bool = False, budget: int = BUDGET
) -> HookOutput:
    """Route a hook event to its handlers, and return the notes and text to give the agent."""
    if event.kind == "stop":
        from nmemory.hooks import captured_turns

        return captured_turns.at_stop(context, host, event)
    if event.kind == "compaction":
        return HookOutput(marks=(COMPACTED,))
    shown = session_history.load(context, event)
    has_lost_briefing = COMPACTED in shown and BRIEFED_AGAIN not in shown
    briefs_again = has_lost_briefing and event.kind in ("prompt", "tool")
    if event.kind in ("command", "tool") and not (event.files or briefs_again):
        return command_notes.answer(context, event, host, shown)
    from nmemory.hooks import notes_and_rules

    output = HookOutput()
    if briefs_again:
        start = Event("start", event.name, event.session, event.cwd, "compact")
        output = notes_and_rules.answer(context, start, host, shown, False, budget)
        output = output._replace(marks=(*output.marks, BRIEFED_AGAIN))
        shown = shown | {*output.capsules, *output.marks}
    if event.command or event.failure:
        output = output.followed_by(command_notes.answer(context, event, host, shown))
        shown = shown | set(output.capsules)
    return output.followed_by(notes_and_rules.answer(context, event, host, shown, captures, budget))
