"""`nmemory hook`: the host's event on stdin, context for the model on stdout.

It always exits 0, and soon. The host waits for it at every prompt, and takes exit status 2 as an
order to erase what the user typed.
"""

import _thread
import gc
import json
import os
import re
import sys
import time
from contextlib import closing, suppress
from typing import Any

from nmemory.cli.options import Parser
from nmemory.cli.output import warn, warn_of, write
from nmemory.context import Connection, Context, read_settings
from nmemory.hooks import adapters, dispatch
from nmemory.hooks.adapters.base import Adapter, Event, text
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, misshapen, unexpected
from nmemory.workspace import agent_folder

_DEADLINE_SECONDS = 2.0
# Group 1 is what stays: an escaped backslash, or a whole surrogate pair.
_HALF_A_PAIR = r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
_ABOUT = """\
Read a host's hook event from stdin, and print what memory has for it: the briefing at a start,
grounded capsules at a prompt, a file's notes after a read or an edit. Without --host, it answers
only Claude Code's SessionStart and UserPromptSubmit. `nmemory init` sets it up."""
_EXAMPLES = """
echo '{"hook_event_name": "SessionStart"}' | nmemory hook
echo '{"hook_event_name": "UserPromptSubmit", "prompt": "staging port?"}' | nmemory hook
"""
_NEEDS_AN_EVENT = "The host sends one; `nmemory hook --help` shows how to try it by hand."


def run(argv: list[str]) -> None:
    # A thread, because a signal's handler would not run while SQLite waits or works.
    _thread.start_new_thread(_give_up, ())
    # The process is over before there is garbage worth looking for.
    gc.disable()
    # For one prompt, a model's threads only wait for each other, the longer on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        respond(argv)
    except (SystemExit, KeyboardInterrupt):
        pass
    except Exception as error:
        with suppress(Exception):
            warn_of(error if isinstance(error, NMemoryError) else unexpected(error))
    # All is written and the store is closed. A closed pipe must not change the status now.
    with suppress(Exception):
        sys.stdout.flush()
    os._exit(0)


def _give_up() -> None:
    time.sleep(_DEADLINE_SECONDS)
    try:
        os.write(2, b"nmemory: The hook gave up after %g seconds.\n" % _DEADLINE_SECONDS)
    finally:
        os._exit(0)


def respond(argv: list[str]) -> None:
    parser = Parser("hook", _ABOUT, _EXAMPLES)
    parser.project()
    parser.also()
    parser.choice("--host", adapters.NAMES, note="the host that runs it")
    parser.switch("--capture", "with --host: store the turns, and ask once for a missing handoff")
    options = parser.parse_args(argv)
    sent, host = _event(), None
    adapter = adapters.named(options.host or "claude-code")
    if options.host:
        if (host := dispatch.sender(adapter, sent, os.environ)) is None:
            return
        adapter = host
    event = adapter.event(sent)
    if not host and not (event and event.kind in ("start", "prompt")):
        raise misshapen("This is no SessionStart or UserPromptSubmit event.", _NEEDS_AN_EVENT)
    if event is None and adapter.name == options.host:
        raise misshapen(f"This is none of {', '.join(adapter.events)}.", _NEEDS_AN_EVENT)
    if event is None or (event.kind == "tool" and not event.files):
        return
    subagent = text(sent, "agent_id")
    captures = options.capture and host and event.session and _can_capture(host)
    if event.kind == "stop" and not captures:
        return
    cwd = agent_folder.of_event(event.cwd, os.environ)
    settings = read_settings(
        options.db, options.project, "hook", client="nmemory-hook", also=options.also, cwd=cwd
    )
    # A subagent may have a worktree of its own, and the server is not its alone.
    if not subagent:
        agent_folder.announce(settings.db, cwd, os.environ)
    if not os.path.exists(settings.db):
        warn(f"There is no store at {settings.db} yet.")
        # A start can still tell of notes that the team shares.
        if not (settings.also or event.kind == "start"):
            return
    connection = Connection(settings, "visit")
    with closing(connection.store):
        context = connection.context()
        if host and captures:
            _answer_and_capture(context, event, host, subagent)
        else:
            _answer(context, event, adapter, host)


def _can_capture(host: Adapter) -> bool:
    from nmemory.importers.transcripts.transcript_lines import READERS

    return host.name in READERS


def _answer(
    context: Context, event: Event, adapter: Adapter, host: Adapter | None, more: str = ""
) -> None:
    output = dispatch.answer(context, event, host)
    for warning in output.warnings:
        warn(warning)
    write((output.text or more) and adapter.reply(event, output.text + more))
    dispatch.record(context, event, host, output)


def _answer_and_capture(context: Context, event: Event, host: Adapter, subagent: str) -> None:
    from copy import copy

    from nmemory.hooks import session_capture

    if event.kind == "stop":
        write("" if subagent else session_capture.at_stop(context, host.name, event))
        return
    if event.is_edit:
        # A subagent's edits are its session's, but its transcript is not.
        own = event._replace(session=event.session.removesuffix(subagent), transcript="")
        session_capture.after_edit(context, host.name, own if subagent else event)
    more = session_capture.at_start(context, host.name, event) if event.kind == "start" else ""
    # The briefing makes room for it.
    host = copy(host)
    host.limit -= len(more.encode("utf-16-le")) // 2
    _answer(context, event, host, host, more)


def _event() -> dict[str, Any]:
    """Reads until the object is whole, since a host may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        limits.MESSAGE.check("The event, as far as it was read,", len(data))
        if chunk.rstrip().endswith(b"}"):
            with suppress(json.JSONDecodeError):
                return dict(_parsed(data.decode("utf-8-sig", "replace")))
    raise misshapen("stdin does not hold a JSON object.", _NEEDS_AN_EVENT)


def _parsed(text: str) -> Any:
    if "\\ud" in text.lower():
        # A host that cuts a prompt inside an emoji sends half of it, which is no valid text.
        text = re.sub(_HALF_A_PAIR, lambda found: found[1] or "", text)
    return json.loads(text)
