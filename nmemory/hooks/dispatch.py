"""The table of events: sends a host's event to the code that answers it.

The host waits for the hook, and most events get no answer. So each row of the table imports its
own modules, and only once it has work for them. A new event is a `Kind` in adapters/base.py, a
row here, and a name in the `events` of each adapter whose host has it.
"""

from collections.abc import Callable
from typing import NamedTuple

from nmemory.context import Context
from nmemory.hooks import session_history
from nmemory.hooks.adapters.base import Adapter, Event, HookOutput, Kind


class HookCall(NamedTuple):
    """One event, with all that is needed to answer it."""

    context: Context
    event: Event
    host: Adapter
    # What the session has been shown so far: see session_history.py.
    shown: set[int]
    # Whether the session's turns are stored, under --capture.
    captures: bool


def needs_store(event: Event, captures: bool) -> bool:
    """Return whether the event could get an answer, so that opening the store is worth it."""
    if event.kind == "tool":
        return bool(event.files)
    return event.kind != "stop" or (captures and not event.subagent)


def answer(context: Context, event: Event, host: Adapter, captures: bool = False) -> HookOutput:
    """Return what to say to an event. The caller prints it, then saves it in the history."""
    shown = session_history.load(context, event)
    return _EVENTS[event.kind](HookCall(context, event, host, shown, captures))


def _start(call: HookCall) -> HookOutput:
    from nmemory.hooks import session_start

    last_words = _catch_up(call) if call.captures else ""
    output = session_start.at_start(call.context, call.shown, call.host, last_words)
    if call.event.source == "fork":
        return session_start.for_fork(output, call.event, call.shown)
    return output


def _catch_up(call: HookCall) -> str:
    """Store the turns that earlier sessions left unread, and quote one that left no handoff."""
    from nmemory.hooks import followed_sessions

    if unread := followed_sessions.with_unread_turns(call.context):
        from nmemory.hooks import captured_turns

        captured_turns.catch_up(call.context, unread)
    if abandoned := followed_sessions.without_handoff(call.context, call.host, call.event):
        from nmemory.hooks import last_exchange

        return last_exchange.quote(call.context, abandoned)
    return ""


def _subagent(call: HookCall) -> HookOutput:
    from nmemory.hooks import session_start

    return session_start.at_subagent(call.context, call.host.limit)


def _prompt(call: HookCall) -> HookOutput:
    from nmemory.hooks import prompt_notes

    return prompt_notes.at_prompt(call.context, call.event.prompt, call.shown)


def _tool(call: HookCall) -> HookOutput:
    from nmemory.hooks import touched_files

    if call.captures and call.event.is_edit:
        from nmemory.hooks import followed_sessions

        followed_sessions.record_edit(call.context, call.host, call.event)
    with touched_files.look_up(call.context, call.event, call.shown) as touched:
        if touched is None:
            return HookOutput()
        from nmemory.hooks import due_notes

        if not (due := due_notes.choose(call.context, touched, call.shown)):
            return HookOutput()
        from nmemory.hooks import file_notes

        return file_notes.deliver(call.context, touched, due)


def _stop(call: HookCall) -> HookOutput:
    from nmemory.hooks import captured_turns

    return captured_turns.at_stop(call.context, call.host, call.event)


_EVENTS: dict[Kind, Callable[[HookCall], HookOutput]] = {
    "start": _start,
    "subagent": _subagent,
    "prompt": _prompt,
    "tool": _tool,
    "stop": _stop,
}
