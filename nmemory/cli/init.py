"""`nmemory init`: registers the server, and Claude Code's hooks, with the hosts of this user."""

import os
import sys
import sysconfig
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nmemory.cli.checklist import aside, report
from nmemory.cli.options import Parser
from nmemory.cli.output import tilde_path, write
from nmemory.context import read_settings
from nmemory.hosts import entries, known
from nmemory.hosts.entries import Launch
from nmemory.hosts.known import Host
from nmemory.hosts.settings import CannotEdit, Settings, Table, snippet
from nmemory.model.errors import NMemoryError

Edit = Callable[[Table], None]

_ABOUT = """\
Register nMEMORY with each agent host that is installed, and add Claude Code's hooks.
Every other setting is kept, and a changed file is first copied to FILE.nmemory-backup."""
_EXAMPLES = """
nmemory init --dry-run
nmemory init --host claude-code --host codex
nmemory init --undo
"""
_NEXT = """
Restart the hosts that are running. Agents use memory best when AGENTS.md or CLAUDE.md says:

  ## Memory
  - Begin a session with memory_bootstrap; end it with memory_session_finish and a handoff.
  - Before you guess or ask again, call memory_retrieve. Only `grounded` is evidence.
  - Store lasting decisions, constraints and traps with memory_ingest, each with its source.
"""


def run(argv: list[str]) -> int:
    names = list(dict.fromkeys(host.name for host in known.hosts()))
    parser = Parser("init", _ABOUT, _EXAMPLES)
    parser.add_argument(
        "--host",
        action="append",
        default=[],
        type=str.lower,
        choices=names,
        metavar="NAME",
        help=f"only this host, installed or not: {', '.join(names)}",
    )
    parser.switch("--dry-run", "say what would change, and change nothing")
    parser.switch("--undo", "take the entries out again; the store stays")
    options = parser.parse_args(argv)
    hosts = known.chosen(options.host)
    if options.undo:
        done = [step for host in hosts for step in _unregister(host, options.dry_run)]
    else:
        launch = _launch(options.db)
        done = [step for host in hosts for step in _register(host, launch, options.dry_run)]
    if not hosts:
        report("none", "hosts", f"looked for {', '.join(names)}", "warn")
    if not (hosts or options.undo):
        aside("Name one with --host, or give any other MCP host this entry:")
        elsewhere = Host("", Path("mcp.json"))
        aside(_snippet(elsewhere.file, partial(entries.add_server, elsewhere, launch=launch)))
    if hosts and not (options.undo or options.dry_run):
        write(_NEXT)
    return 0 if all(done) else 1


def _launch(db: str | None) -> Launch:
    # The path that was typed outlives an upgrade better than the one that it links to.
    typed = os.path.abspath(sys.argv[0])
    scripts = sysconfig.get_path("scripts")
    command = typed if os.path.basename(typed) == "nmemory" else f"{scripts}/nmemory"
    if not os.access(command, os.X_OK):
        raise NMemoryError(
            "not_installed", f"There is no command at {command}.", "Install nMEMORY first."
        )
    own = read_settings(db)
    usual = read_settings(environ={"HOME": os.environ["HOME"]})
    return Launch(
        command,
        own.db if db or own.db != usual.db else None,
        bool(db),
        own.journal if own.journal != usual.journal else None,
    )


def _register(host: Host, launch: Launch, dry_run: bool) -> list[bool]:
    entry: Table = {}
    had_project = True

    def add_server(data: Table) -> None:
        nonlocal entry, had_project
        if entry:
            # For a snippet: it shows the entry with all that its owner had set.
            data[host.table] = {"nmemory": entry}
            return
        former = entries.server(host, data)
        had_project = former is None or bool(entries.setting(former, "--project"))
        entries.add_server(host, data, launch)
        entry = entries.server(host, data) or {}

    done = [_add(host.name, host.file, add_server, partial(entries.server, host), dry_run)]
    if not entries.starts_directly(entry):
        aside("Its entry starts nMEMORY through another program, so it was left as it is.")
        return done
    if not had_project:
        aside(
            "Each repository now gets its own project. What this host stored so far is in\n"
            "`default`: to go on with that in a repository, run `nmemory project use default`."
        )
    if host.hooks:
        add_hooks = partial(entries.add_hooks, command=launch.command, entry=entry)
        done.append(_add(f"{host.name} hooks", host.hooks, add_hooks, entries.has_hooks, dry_run))
    return done


def _add(
    subject: str, path: Path, edit: Edit, find: Callable[[Table], object], dry_run: bool
) -> bool:
    try:
        settings = Settings(path)
        would, did = ("would edit", "edited") if find(settings.data) else ("would add", "added")
        edit(settings.data)
        if settings.data == Settings(path).data:
            report("in place", subject, tilde_path(path))
            return True
        _save(settings, settings.encoded(), dry_run)
    except CannotEdit as reason:
        report(
            "by hand", subject, f"{tilde_path(path)} was left alone: {reason}. Add this:", "warn"
        )
        aside(_snippet(path, edit))
        return False
    report(would if dry_run else did, subject, tilde_path(path))
    return True


def _unregister(host: Host, dry_run: bool) -> list[bool]:
    done = [_remove(host, host.name, host.file, partial(entries.remove_server, host), dry_run)]
    if host.hooks:
        done.append(_remove(host, f"{host.name} hooks", host.hooks, entries.remove_hooks, dry_run))
    return done


def _remove(host: Host, subject: str, path: Path, edit: Edit, dry_run: bool) -> bool:
    try:
        settings = Settings(path)
        # A file that is deleted gets no backup, so one with its owner's choices is only emptied.
        is_disposable = not entries.is_customised(host, settings.data)
        edit(settings.data)
        if settings.data == Settings(path).data:
            report("not added", subject, tilde_path(path))
            return True
        _save(settings, settings.as_before(is_disposable), dry_run)
    except CannotEdit as reason:
        report("by hand", subject, f"{tilde_path(path)} was left alone: {reason}.", "warn")
        aside("Take nMEMORY's entry out of it yourself.")
        return False
    report("would drop" if dry_run else "dropped", subject, tilde_path(path))
    return True


def _save(settings: Settings, content: bytes | None, dry_run: bool) -> None:
    settings.check_writable()
    if not dry_run:
        settings.replace(content)


def _snippet(path: Path, edit: Edit) -> str:
    data: Table = {}
    edit(data)
    return snippet(path, data)
