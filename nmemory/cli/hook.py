"""`nmemory hook`: the host's event on stdin, context for the model on stdout.

It always exits 0, and soon. The host waits for it at every prompt, and takes exit status 2 as an
order to erase what the user typed.
"""

import _thread
import faulthandler
import gc
import json
import os
import re
import sys
import time
from codecs import BOM_UTF8
from contextlib import closing, suppress
from types import SimpleNamespace

from nmemory.cli.output import log_failure, report_failure, warn, write
from nmemory.context import Connection, read_settings
from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import BUDGET, JsonObject
from nmemory.records import limits
from nmemory.records.errors import misshapen
from nmemory.system import debug
from nmemory.workspace import agent_folder

_DEADLINE_SECONDS = 2.0
_LOGGING_SECONDS = 0.03
# Group 1 is what stays: an escaped backslash, or a whole surrogate pair.
_HALF_A_PAIR = r"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f].."
_NEEDS_AN_UPGRADE = (
    "nMEMORY was upgraded, and its store has not been yet. Call memory_bootstrap now: "
    "that upgrades the store and gives this session's briefing."
)
_NEEDS_AN_EVENT = "The host sends one; `nmemory hook --help` shows how to try it by hand."


def run(argv: list[str]) -> None:
    """Read a host's hook event from stdin, and print what memory has for it: the briefing at a
    start, and the notes on a prompt, a file or a shell command. `nmemory init` sets it up.

    $ echo '{"hook_event_name": "SessionStart"}' | nmemory hook
    $ echo '{"hook_event_name": "UserPromptSubmit", "prompt": "staging port?"}' | nmemory hook
    """
    # A thread, because a signal's handler would not run while SQLite waits or works.
    _thread.start_new_thread(_give_up, (argv,))
    # The process is over before there is garbage worth looking for.
    gc.disable()
    # For one prompt, a model's threads only wait for each other, the longer on a busy machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        respond(argv)
    except (SystemExit, KeyboardInterrupt):
        pass
    except Exception as error:
        # With stderr closed, there is nowhere left to tell of a failure.
        with suppress(Exception):
            report_failure("hook", argv, error)
    # All is written and the store is closed. A closed pipe must not change the status now.
    with debug.ignoring(OSError, ValueError):
        sys.stdout.flush()
    os._exit(0)


def _give_up(argv: list[str]) -> None:
    """Sleep until the hook's two-second deadline, then log a timeout and exit with status 0."""
    time.sleep(_DEADLINE_SECONDS - _LOGGING_SECONDS)
    try:
        # In yet another thread, since the disk may be what is stuck.
        _thread.start_new_thread(log_failure, ("hook", argv, "timed_out"))
        time.sleep(_LOGGING_SECONDS)
        os.write(2, b"nmemory: The hook gave up after %g seconds.\n" % _DEADLINE_SECONDS)
        if debug.is_enabled():
            faulthandler.dump_traceback(2)
    finally:
        os._exit(0)


def respond(argv: list[str]) -> None:
    """Read a hook event from stdin, print the notes for it, and record what the session got."""
    started = time.perf_counter()

    def log_time(step: str) -> None:
        wall, cpu = (time.perf_counter() - started) * 1000, time.process_time() * 1000
        debug.log(f"hook: {step} at {wall:.0f} ms ({cpu:.0f} ms of CPU since Python started)")

    log_time("loaded")
    options = read_usual_flags(argv) or parse_flags(argv)
    sent = _read_stdin()
    registered = adapters.named(options.host or adapters.DEFAULT)
    host = adapters.sender(registered, sent, os.environ)
    if host is None:
        return
    event = host.read_event(sent)
    if event is None:
        if host is registered:
            raise misshapen(f"This is none of {', '.join(host.events)}.", _NEEDS_AN_EVENT)
        return
    log_time(f"read {event.name} from {host.name}")
    captures = bool(options.capture and event.session and host.can_capture)
    if not dispatch.needs_store(event, captures):
        return
    cwd = agent_folder.hook_folder(event.cwd, os.environ)
    settings = read_settings(
        options.db, options.project, "hook", client="nmemory-hook", also=options.also, cwd=cwd
    )
    # A subagent may have a worktree of its own, and the server is not its alone.
    if not event.subagent:
        agent_folder.announce(settings.db, cwd, os.environ)
    if not os.path.exists(settings.db):
        warn(f"There is no store at {settings.db} yet.")
        # A start can still tell of notes that the team shares.
        if not (settings.also or event.kind == "start"):
            return
    connection = Connection(settings, "visit")
    with closing(connection.store):
        connection.store.open()
        # Neither an upgrade nor an upgraded copy can be made within the deadline.
        if connection.store.is_outdated:
            warn(f"{settings.db} is another version's. Any verb, such as `digest`, upgrades it.")
            write(host.add_context(event, _NEEDS_AN_UPGRADE) if event.kind == "start" else "")
            return
        context = connection.context()
        log_time("found the project")
        if session_history.off_until(context) > context.clock():
            return
        output = dispatch.answer(context, event, host, captures, options.budget)
        for warning in output.warnings:
            warn(warning)
        # With no --host, a person may be trying it by hand, and plain text is easier to read.
        write(host.reply(event, output, tells_user=bool(options.host)))
        log_time(f"answered with {len(output.text):,} characters")
        session_history.save(context, event, host, output)
        log_time("saved the history")


def parse_flags(argv: list[str]) -> SimpleNamespace:
    from nmemory.cli.options import Command

    command = Command("hook", run.__doc__, argv)
    command.scope("hook")
    command.also()
    command.choice("--host", adapters.NAMES, f"default: as {adapters.DEFAULT}, in plain text")
    command.number("--budget", f"characters for a briefing (default: {BUDGET})", default=BUDGET)
    command.switch("--capture", "store the turns, and ask once for a missing handoff")
    return command.parse_args(argv, SimpleNamespace())


def read_usual_flags(argv: list[str]) -> SimpleNamespace | None:
    """Parse the hook's common flags without argparse, or return None if argparse is needed."""
    # This spares the hook argparse, which would be a tenth of its running time.
    options = SimpleNamespace(
        db=None, project=None, also=None, host=None, capture=False, budget=BUDGET
    )
    words = iter(argv)
    for flag in words:
        if flag == "--capture":
            options.capture = True
            continue
        value = next(words, "")
        is_host = flag == "--host" and value in adapters.NAMES
        is_budget = flag == "--budget" and value.isascii() and value.isdigit() and len(value) < 9
        is_known = is_host or is_budget or flag in ("--db", "--project", "--also")
        if not (is_known and value.strip()) or value.startswith("-"):
            return None
        if flag == "--also":
            options.also = [*(options.also or ()), value]
        else:
            setattr(options, flag.removeprefix("--"), int(value) if is_budget else value)
    return options


def _read_stdin() -> JsonObject:
    """Read one JSON object from stdin, and stop there, since a host may leave the pipe open."""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        limits.MESSAGE.check("The event, as far as it was read,", len(data))
        if chunk.rstrip().endswith(b"}"):
            text = data.removeprefix(BOM_UTF8).decode(errors="replace")
            if "\\ud" in text.lower():
                # A host that cuts a prompt inside an emoji sends half of it: no valid text.
                text = re.sub(_HALF_A_PAIR, lambda match: match[1] or "", text)
            with suppress(json.JSONDecodeError):
                return dict(json.loads(text))
    raise misshapen("stdin does not hold a JSON object.", _NEEDS_AN_EVENT)
