"""The table of events: sends a host's event to the code that answers it.

The host waits for the hook, and most events get no answer. So each case imports its own modules,
and only once it has work for them. A new event is a `Kind` in adapters/base.py, a case in `_notes`,
and a name in the `events` of each adapter whose host has it.
"""

from functools import reduce

from nmemory.context import Context
from nmemory.hooks import session_history
from nmemory.hooks.adapters.base import BUDGET, Adapter, Event, HookOutput
from nmemory.store import hook_history


def needs_store(event: Event, captures: bool) -> bool:
    """Return whether the event could get an answer, so that opening the store is worth it."""
    if event.kind in ("command", "tool"):
        return bool(event.files or event.command or event.failure)
    return event.kind != "stop" or (captures and not event.subagent)


def answer(
    context: Context, event: Event, host: Adapter, captures: bool = False, budget: int = BUDGET
) -> HookOutput:
    """Return what to say to an event. The caller prints it, then saves it in the history."""
    if event.kind == "stop":
        from nmemory.hooks import captured_turns

        return captured_turns.at_stop(context, host, event)
    if event.kind == "compaction":
        return HookOutput(marks=(session_history.COMPACTED,))
    shown = session_history.load(context, event)
    outputs = []
    if event.kind in ("prompt", "tool") and session_history.awaits_briefing(shown):
        start = Event("start", event.name, event.session, event.cwd, "compact")
        briefing = _notes_and_rules(context, start, host, shown, False, budget)
        outputs.append(briefing._replace(marks=(*briefing.marks, session_history.BRIEFED_AGAIN)))
        shown = shown | {*briefing.capsules, *briefing.marks}
    if event.command or event.failure:
        from nmemory.hooks import command_notes

        outputs.append(command_notes.answer(context, event, host, shown))
        shown = shown | set(outputs[-1].capsules)
    if event.files or event.kind not in ("command", "tool"):
        outputs.append(_notes_and_rules(context, event, host, shown, captures, budget))
    return reduce(HookOutput.followed_by, outputs) if outputs else HookOutput()


def _notes_and_rules(
    context: Context, event: Event, host: Adapter, shown: set[int], captures: bool, budget: int
) -> HookOutput:
    """Return the notes for a start, a prompt or some files, then the rules files that are due."""
    from nmemory.importers.following import follow
    from nmemory.rules.rules_files import RulesFiles

    context = follow(context, with_new_files=event.kind == "start")
    touched = event.paths(context.cwd or "")
    with context.store.read() as tx:
        rules = RulesFiles(context._replace(client=host.client), tx)
        withheld = rules.not_for_files(touched) if touched else rules.not_for_prompts()
        muted = hook_history.muted(tx)
    context = context._replace(withheld=context.withheld | withheld | muted)
    output = _notes(context, event, host, shown, captures, budget)
    if event.kind != "prompt" and rules.has_any:
        from nmemory.hooks import due_rules

        output = due_rules.add_to(output, context, event, host, shown)
    if event.source != "fork":
        return output
    # A fork has its parent's context under a new id. Even an unknown parent was briefed.
    return output._replace(text=output.text if event.parent else "", marks=(*output.marks, *shown))


def _notes(
    context: Context, event: Event, host: Adapter, shown: set[int], captures: bool, budget: int
) -> HookOutput:
    match event.kind:
        case "start" | "subagent":
            from nmemory.hooks import session_start

            if event.kind == "subagent":
                return session_start.at_subagent(context, host.limit)
            last_words = _catch_up(context, event, host) if captures else ""
            return session_start.at_start(context, shown, host, last_words, budget)
        case "prompt":
            from nmemory.hooks import prompt_notes

            return prompt_notes.at_prompt(context, event.prompt, shown)
        case _:
            if captures and event.is_edit:
                from nmemory.hooks import followed_sessions

                followed_sessions.record_edit(context, host, event)
            return _after_a_tool(context, event, shown)


def _catch_up(context: Context, event: Event, host: Adapter) -> str:
    """Store the turns that earlier sessions left unread, and quote one that left no handoff."""
    from nmemory.hooks import followed_sessions

    for session in followed_sessions.with_unread_turns(context):
        from nmemory.hooks import captured_turns

        captured_turns.store_new_turns(context, session, captured_turns.SECONDS_AT_A_START)
    if abandoned := followed_sessions.without_handoff(context, host, event):
        from nmemory.hooks import last_exchange

        return last_exchange.quote(context, abandoned)
    return ""


def _after_a_tool(context: Context, event: Event, shown: set[int]) -> HookOutput:
    from nmemory.hooks import touched_files

    with touched_files.look_up(context, event, shown) as touched:
        if touched:
            from nmemory.hooks import due_notes

            if due := due_notes.choose(context, touched, shown):
                from nmemory.hooks import file_notes

                return file_notes.deliver(context, touched, due)
    return HookOutput()
