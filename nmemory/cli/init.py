"""`nmemory init`: registers the server and the hooks with the hosts of this user."""

from nmemory.cli.options import Command
from nmemory.cli.output import write
from nmemory.cli.terminal import aside, report
from nmemory.hooks import adapters
from nmemory.hooks.protocol import BUDGET
from nmemory.install import known_hosts, registration
from nmemory.install.known_hosts import Folders, Host
from nmemory.install.registration import EditResult, Registration
from nmemory.install.settings_file import snippet
from nmemory.system.folders import tilde_path

_NEXT = """
Restart the hosts that are running. Agents use memory best when AGENTS.md or CLAUDE.md says:

  ## Memory
  - Begin with memory_bootstrap, unless a hook has briefed you.
  - End with memory_session_finish and a handoff.
  - Before you guess or ask again, call memory_retrieve. Only `grounded` is evidence.
  - Store lasting decisions, constraints and traps with memory_ingest, each with its source.

In a repository, `nmemory import` finds the rules and notes that you already have.
"""


def run_init(command: Command) -> int:
    """Register nMEMORY with each agent host that is installed, and add its hooks.
    Every other setting is kept, and a changed file is first copied to FILE.nmemory-backup.

    $ nmemory init --dry-run
    $ nmemory init --host claude-code --host codex
    $ nmemory init --undo
    """
    names = list(dict.fromkeys(host.name for host in known_hosts.all_hosts(Folders())))
    command.choice("--host", names, "only this one, installed or not", action="append", default=[])
    command.switch("--capture", "also store what is said in each session, on this machine only")
    command.number("--budget", f"characters for a briefing (default: as before, else {BUDGET})")
    command.switch("--dry-run", "say what would change, and change nothing")
    command.switch("--undo", "put back what was there before; the store stays")
    options = command.parse()
    hosts = known_hosts.chosen(options.host)
    launch = None if options.undo else registration.find_launch(options.db)
    results: list[EditResult] = []
    for host in hosts:
        if launch and host.has_plugin:
            report("in place", host.name, "by the plugin; disable that to register with init")
        elif launch:
            added = registration.register(
                host, launch, options.dry_run, options.capture, options.budget
            )
            _show_added(added.results, options.dry_run)
            _show_remarks(host, added, options.capture)
            results += added.results
        else:
            removed = registration.unregister(host, options.dry_run)
            _show_removed(removed, options.dry_run)
            results += removed
    if not hosts:
        report("none", "hosts", f"looked for {', '.join(names)}", "warn")
    if launch and not hosts:
        aside("Name one with --host, or give any other MCP host this entry:")
        aside(registration.entry_for_any_host(launch))
    if hosts and not (options.undo or options.dry_run):
        _show_what_to_allow([host for host in hosts if not host.has_plugin])
        write(_NEXT)
    return int(any(result.refusal for result in results))


def _show_what_to_allow(hosts: list[Host]) -> None:
    if asking := [host.adapter for host in hosts if host.adapter and host.adapter.to_allow]:
        write("\ninit grants no permission. These are left for you:\n")
    for adapter in asking:
        first, *more = adapter.to_allow.split("\n")
        report("to allow", adapter.name, first, "warn")
        for line in more:
            report("", "", line)


def _show_added(results: list[EditResult], dry_run: bool) -> None:
    for edit, had_entries, is_changed, refusal in results:
        where = tilde_path(edit.path)
        if refusal:
            report("by hand", edit.subject, f"{where} was left alone: {refusal}. Add this:", "warn")
            aside(snippet(edit.path, edit.wanted))
            write("\n")
        elif is_changed:
            would, did = ("would edit", "edited") if had_entries else ("would add", "added")
            report(would if dry_run else did, edit.subject, where)
        else:
            report("in place", edit.subject, where)


def _show_remarks(host: Host, added: Registration, capture: bool) -> None:
    captured = [name for name in adapters.NAMES if adapters.named(name).can_capture]
    if capture and host.name not in captured:
        aside(f"Its sessions are not captured: --capture reads only {', '.join(captured)}.")
    if not added.entry.starts_directly:
        aside("Its entry starts nMEMORY through another program, so it was left as it is.")
    elif added.former_entry and not added.former_entry.setting("--project"):
        aside(
            "Each repository now gets its own project. What this host stored so far is in\n"
            "`default`: to go on with that in a repository, run `nmemory project use default`."
        )


def _show_removed(results: list[EditResult], dry_run: bool) -> None:
    for edit, had_entries, is_changed, refusal in results:
        where = tilde_path(edit.path)
        if refusal:
            report("by hand", edit.subject, f"{where} was left alone: {refusal}.", "warn")
            aside("Take nMEMORY's entry out of it yourself.")
        elif edit.wanted and had_entries:
            detail = f"{where} has its entry from before init; another --undo takes that out"
            report("would keep" if dry_run else "restored", edit.subject, detail)
        elif is_changed:
            report("would drop" if dry_run else "dropped", edit.subject, where)
        else:
            report("not added", edit.subject, where)
