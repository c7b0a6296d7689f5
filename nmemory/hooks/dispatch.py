"""Answers a host's event, and keeps track of what each of its sessions has been shown.

Most events come after a tool's call and get no answer, so little is loaded until one is due.
"""

import os
from collections.abc import Mapping

from nmemory.context import Context
from nmemory.hooks import adapters
from nmemory.hooks.adapters.base import Adapter, Event, Table
from nmemory.hooks.hook_output import HookOutput
from nmemory.store import hook_history, usage
from nmemory.store.transaction import Transaction


def sender(named: Adapter, sent: Table, environ: Mapping[str, str]) -> Adapter | None:
    """The host that sent the event, which may be running another's hooks.

    None if it runs one of ours that suits it better, since the model must get the text once.
    """
    others = map(adapters.named, named.also_run_by)
    host = next((it for it in others if it.is_sender(sent, environ)), None)
    if host is None:
        return named
    better = host.runs_hooks_of[: host.runs_hooks_of.index(named.name)]
    return None if any(_has_hooks(adapters.named(name)) for name in better) else host


def answer(context: Context, event: Event, host: Adapter | None) -> HookOutput:
    """`host` is None for a bare `nmemory hook`."""
    seen: set[int] = set()
    if session := event.parent or ("" if _is_anew(event) else event.session):
        with context.store.read() as tx:
            seen = hook_history.to(tx, session)
    if event.kind == "tool":
        from nmemory.hooks.file_events import after_tool

        return after_tool(context, event, seen)
    from nmemory.hooks import events

    if event.kind == "prompt":
        return events.at_prompt(context, event.prompt, seen)
    if event.kind == "subagent":
        return events.at_subagent(context, host.limit if host else Adapter.limit)
    output = events.at_start(context, seen, host)
    if event.source != "fork":
        return output
    # A fork has its parent's context under a new id. Even an unknown parent was briefed.
    text = output.text if event.parent else ""
    return output._replace(text=text, marks=(*output.marks, *seen))


def record(context: Context, event: Event, host: Adapter | None, output: HookOutput) -> None:
    """Numbers only, and only if no other process is writing: the host must not wait for this."""
    now = context.clock()

    def note(tx: Transaction) -> None:
        if _is_anew(event):
            hook_history.restart(tx, event.session, now)
        if event.session and event.kind != "subagent":
            hook_history.record(tx, event.session, output.capsules + output.marks, now)
        if event.kind in ("prompt", "tool"):
            usage.record(tx, output.capsules, now)
        if host:
            hook_history.record_run(tx, host.name, now)
        if host and output.newest is not None:
            hook_history.record_newest(tx, host.name, context.project, output.newest)

    if output.capsules or event.kind == "start":
        context.store.note(note)


def _is_anew(event: Event) -> bool:
    """Only a resumed session still has what it was shown under its id."""
    return event.kind == "start" and event.source != "resume"


def _has_hooks(host: Adapter) -> bool:
    from nmemory.hooks.adapters.settings_places import Folders

    path = host.place(Folders()).hooks
    if not (path and os.path.isfile(path)):
        return False
    return f"--host {host.name}".encode() in path.read_bytes()
