"""`nmemory init`: registers the server and the hooks with the hosts of this user."""

import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmemory.cli.checklist import aside, report
from nmemory.cli.options import Parser
from nmemory.cli.output import tilde_path, write
from nmemory.context import read_settings
from nmemory.hooks.adapters.settings_places import SettingsPlace
from nmemory.importers.transcripts.transcript_lines import READERS
from nmemory.install import hook_entries, known_hosts, server_entries
from nmemory.install.former_entries import FormerEntries
from nmemory.install.known_hosts import Host
from nmemory.install.server_entries import Launch
from nmemory.install.settings_file import CannotEdit, SettingsFile, Table, plain, snippet
from nmemory.records.errors import NMemoryError


class SettingsEdit(NamedTuple):
    """A change to one of a host's files."""

    subject: str
    path: Path
    # Finds nMEMORY's entries in the file's data, and changes them.
    find: Callable[[Table], object]
    apply: Callable[[Table], object]


_ABOUT = """\
Register nMEMORY with each agent host that is installed, and add its hooks.
Every other setting is kept, and a changed file is first copied to FILE.nmemory-backup."""
_EXAMPLES = """
nmemory init --dry-run
nmemory init --host claude-code --host codex
nmemory init --undo
"""
_NEXT = """
Restart the hosts that are running. Agents use memory best when AGENTS.md or CLAUDE.md says:

  ## Memory
  - Begin with memory_bootstrap, unless a hook has briefed you.
  - End with memory_session_finish and a handoff.
  - Before you guess or ask again, call memory_retrieve. Only `grounded` is evidence.
  - Store lasting decisions, constraints and traps with memory_ingest, each with its source.

In a repository, `nmemory import` finds the rules and notes that you already have.
"""


def run(argv: list[str]) -> int:
    names = list(dict.fromkeys(host.name for host in known_hosts.hosts()))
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
    parser.switch("--capture", "also store what is said in each session, on this machine only")
    parser.switch("--dry-run", "say what would change, and change nothing")
    parser.switch("--undo", "put back what was there before; the store stays")
    options = parser.parse_args(argv)
    hosts = known_hosts.chosen(options.host)
    if options.undo:
        done = [step for host in hosts for step in _unregister(host, options.dry_run)]
    else:
        launch = _launch(options.db)
        steps = (_register(host, launch, options.dry_run, options.capture) for host in hosts)
        done = [step for each in steps for step in each]
    if not hosts:
        report("none", "hosts", f"looked for {', '.join(names)}", "warn")
    if not (hosts or options.undo):
        aside("Name one with --host, or give any other MCP host this entry:")
        elsewhere = SettingsPlace(Path("mcp.json"))
        entry = server_entries.add_server(elsewhere, {}, launch)
        aside(snippet(elsewhere.file, {elsewhere.table: {"nmemory": entry.table}}))
    if hosts and not (options.undo or options.dry_run):
        _say_what_to_allow(hosts)
        write(_NEXT)
    return 0 if all(done) else 1


def _say_what_to_allow(hosts: list[Host]) -> None:
    if asking := [host.adapter for host in hosts if host.adapter and host.adapter.to_allow]:
        write("\ninit grants no permission. These are left for you:\n")
    for adapter in asking:
        first, *more = adapter.to_allow.split("\n")
        report("to allow", adapter.name, first, "warn")
        for line in more:
            report("", "", line)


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


def _register(host: Host, launch: Launch, dry_run: bool, capture: bool) -> list[bool]:
    place, adapter = host.place, host.adapter
    former = _entries_of(host)
    before = server_entries.ServerEntry(place, former["server"]) if "server" in former else None
    # The entry as it will be. A snippet shows it too, with all that its owner had set.
    planned = {place.table: {"nmemory": plain(before.table)}} if before else {}
    try:
        entry = server_entries.add_server(place, planned, launch)
    except CannotEdit:
        before, planned = None, {}
        entry = server_entries.add_server(place, planned, launch)
    add_server = partial(server_entries.add_server, place, launch=launch)
    edits = [SettingsEdit(host.name, place.file, partial(server_entries.server, place), add_server)]
    snippets = [planned]
    if adapter and place.hooks and entry.starts_directly:
        find = partial(hook_entries.registered, adapter)
        add_hooks = partial(hook_entries.add_hooks, adapter, server=entry, capture=capture)
        edits.append(SettingsEdit(f"{host.name} hooks", place.hooks, find, add_hooks))
        snippets.append({})
        add_hooks(snippets[-1])
    done = _add(edits, snippets, dry_run)
    if any(done) and not dry_run:
        is_owners = before and (before.is_customised or before.command != launch.command)
        FormerEntries().keep(place, former if is_owners else {})
    if capture and host.name not in READERS:
        aside(f"Its sessions are not captured: --capture reads only {', '.join(READERS)}.")
    if not entry.starts_directly:
        aside("Its entry starts nMEMORY through another program, so it was left as it is.")
    elif before and not before.setting("--project"):
        aside(
            "Each repository now gets its own project. What this host stored so far is in\n"
            "`default`: to go on with that in a repository, run `nmemory project use default`."
        )
    return done


def _entries_of(host: Host) -> Table:
    """Its `server` and its `hooks`, as far as it has them and its files can be read."""
    found: Table = {}
    with suppress(CannotEdit):
        if entry := server_entries.server(host.place, plain(SettingsFile(host.place.file).data)):
            found["server"] = entry.table
        if host.adapter and host.place.hooks:
            found["hooks"] = hook_entries.registered(
                host.adapter, SettingsFile(host.place.hooks).data
            )
    return found


def _add(edits: list[SettingsEdit], snippets: list[Table], dry_run: bool) -> list[bool]:
    def added(had_entries: bool) -> str:
        would, did = ("would edit", "edited") if had_entries else ("would add", "added")
        return would if dry_run else did

    done = []
    for edit, shown, outcome in zip(
        edits, snippets, _made(edits, SettingsFile.encoded, dry_run), strict=True
    ):
        where = tilde_path(edit.path)
        if outcome.refusal:
            detail = f"{where} was left alone: {outcome.refusal}. Add this:"
            report("by hand", edit.subject, detail, "warn")
            aside(snippet(edit.path, shown))
            write("\n")
        else:
            report(
                added(outcome.had_entries) if outcome.is_changed else "in place",
                edit.subject,
                where,
            )
        done.append(not outcome.refusal)
    return done


def _unregister(host: Host, dry_run: bool) -> list[bool]:
    place, adapter, record = host.place, host.adapter, FormerEntries()
    former, now = record.of(place), _entries_of(host)
    remove_server = partial(server_entries.remove_server, place, former=former.get("server"))
    edits = [
        SettingsEdit(host.name, place.file, partial(server_entries.server, place), remove_server)
    ]
    if adapter and place.hooks:
        find = partial(hook_entries.registered, adapter)
        remove_hooks = partial(hook_entries.remove_hooks, adapter, former=former.get("hooks", {}))
        edits.append(SettingsEdit(f"{host.name} hooks", place.hooks, find, remove_hooks))

    def as_before(settings: SettingsFile) -> bytes | None:
        # A file that is deleted gets no backup, so one with its owner's choices is only emptied.
        has_entry = settings.path == place.file and "server" in now
        return settings.as_before(
            not (has_entry and server_entries.ServerEntry(place, now["server"]).is_customised)
        )

    outcomes = _made(edits, as_before, dry_run)
    for edit, key, outcome in zip(edits, ("server", "hooks"), outcomes, strict=False):
        where = tilde_path(edit.path)
        if outcome.refusal:
            report("by hand", edit.subject, f"{where} was left alone: {outcome.refusal}.", "warn")
            aside("Take nMEMORY's entry out of it yourself.")
        elif former.get(key) and outcome.had_entries:
            detail = f"{where} has its entry from before init; another --undo takes that out"
            report("would keep" if dry_run else "restored", edit.subject, detail)
        elif outcome.is_changed:
            report("would drop" if dry_run else "dropped", edit.subject, where)
        else:
            report("not added", edit.subject, where)
    done = [not outcome.refusal for outcome in outcomes]
    if all(done) and not dry_run:
        record.drop(place)
    return done


class HostResult(NamedTuple):
    had_entries: bool = False
    is_changed: bool = False
    # Why the file was left alone.
    refusal: str = ""


def _made(
    edits: list[SettingsEdit], content: Callable[[SettingsFile], bytes | None], dry_run: bool
) -> list[HostResult]:
    """Saves a file once, even if it holds both the server and the hooks: it has one backup."""
    outcomes: list[HostResult] = []
    for path in dict.fromkeys(edit.path for edit in edits):
        own = [edit for edit in edits if edit.path == path]
        try:
            settings = SettingsFile(path)
            made = [_applied(edit, settings) for edit in own]
            if settings.is_changed:
                new = content(settings)
                settings.check_writable()
                if not dry_run:
                    settings.replace(new)
            outcomes += made
        except CannotEdit as reason:
            outcomes += [HostResult(refusal=str(reason))] * len(own)
    return outcomes


def _applied(edit: SettingsEdit, settings: SettingsFile) -> HostResult:
    before = edit.find(plain(settings.data))
    edit.apply(settings.data)
    is_same = before == edit.find(plain(settings.data))
    return HostResult(
        bool(before), not is_same or (edit.path.suffix == ".js" and settings.is_changed)
    )
