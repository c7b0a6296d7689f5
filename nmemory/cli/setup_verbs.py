"""`nmemory init`, which registers nMEMORY with agent hosts, and `doctor`, which checks that."""

import os
import platform
import shlex
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing

from nmemory import Memory, __version__
from nmemory.cli.options import Command, open_context
from nmemory.cli.output import emit, write, write_lines
from nmemory.cli.settings_verbs import model_status
from nmemory.cli.terminal.screen import display, joined, literal
from nmemory.context import Settings, read_settings
from nmemory.embedding import indexing
from nmemory.hooks.protocol import BUDGET
from nmemory.install import known_hosts, registration
from nmemory.install.entries import find_server
from nmemory.install.host_checks import Diagnosis, examine_hosts
from nmemory.install.known_hosts import Host
from nmemory.install.registration import Registration, SettingsEdit
from nmemory.install.settings_file import CannotEdit, SettingsFile, snippet
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted, optional
from nmemory.store import connection, fence_sql, old_copies
from nmemory.store.store import LEAST_FREE_BYTES, Store
from nmemory.system import debug, error_log, filesystems, os_calls
from nmemory.system.slash_paths import abspath, tilde_path

_TONES = {"problem": "bad", "warning": "warn", "by hand": "warn", "to allow": "warn"}
_FREE_THE_LOCK = "Let a long import or merge finish, or close an open `sqlite3` shell."
_NEXT = """
Restart the hosts that are running. In a repository, `nmemory import` finds the rules and notes
that you already have. For a host without hooks, add this to AGENTS.md:

  Begin with memory_bootstrap, and ask memory_retrieve before you guess. Store lasting decisions,
  constraints and traps with memory_ingest. End with memory_session_finish and a handoff.
"""


def run_init(command: Command) -> int:
    """Register nMEMORY with each agent host that is installed, and add its hooks.
    Every other setting is kept, and a changed file is first copied to FILE.nmemory-backup.

    $ nmemory init --dry-run
    $ nmemory init --host claude-code --host codex
    $ nmemory init --undo
    """
    names = list(dict.fromkeys(host.name for host in known_hosts.all_hosts()))
    command.choice("--host", names, "only this one, installed or not", action="append", default=[])
    command.switch("--capture", "also store what is said in each session, on this machine only")
    command.number("--budget", f"characters for a briefing (default: as before, else {BUDGET})")
    command.switch("--dry-run", "say what would change, and change nothing")
    command.switch("--undo", "put back what was there before; the store stays")
    options = command.parse()
    hosts, dry_run = known_hosts.chosen(options.host), options.dry_run
    launch = None if options.undo else registration.find_launch(options.db)
    # Read before an undo takes the entries out.
    own = read_settings(options.db).db
    stores = {tilde_path(_named_store(host) or own) for host in hosts}
    results: list[SettingsEdit] = []
    for host in hosts:
        if not launch:
            removed = registration.unregister(host, dry_run)
            _show_edits(removed, dry_run, is_undo=True)
            results += removed
        elif host.has_plugin:
            _report("in place", host.name, "by the plugin; disable that to register with init")
        else:
            added = registration.register(host, launch, dry_run, options.capture, options.budget)
            _show_edits(added.results, dry_run, is_undo=False)
            _show_remarks(host, added, options.capture)
            results += added.results
    if not launch:
        write_lines(f"Your notes stay in {' and '.join(sorted(stores)) or tilde_path(own)}.")
    elif not hosts:
        _report("none", "hosts", f"looked for {', '.join(names)}")
        _aside("Name one with --host, or give any other MCP host this entry:")
        _aside(registration.entry_for_any_host(launch))
    elif not dry_run:
        for host in hosts:
            if host.adapter and host.adapter.to_allow and not host.has_plugin:
                first, _, rest = host.adapter.to_allow.partition("\n")
                _report("to allow", host.name, first)
                _aside(rest)
        write(_NEXT)
    return int(any(result.refusal for result in results))


def _named_store(host: Host) -> str | None:
    with debug.ignoring(CannotEdit):
        if entry := find_server(host, SettingsFile(host.file).data):
            return entry.setting("--db")
    return None


def _show_edits(results: list[SettingsEdit], dry_run: bool, is_undo: bool) -> None:
    for edit in results:
        where = tilde_path(edit.path)
        would, did = ("would edit", "edited") if edit.had_entries else ("would add", "added")
        if is_undo:
            would, did = "would drop", "dropped"
        if edit.refusal:
            task = "Take nMEMORY's entry out." if is_undo else "Add this:"
            _report("by hand", edit.subject, f"{where} was left alone: {edit.refusal}. {task}")
            _aside("" if is_undo else f"{snippet(edit.path, edit.wanted)}\n\n")
        elif is_undo and edit.wanted and edit.had_entries:
            detail = f"{where} has its entry from before init; another --undo takes that out"
            _report("would keep" if dry_run else "restored", edit.subject, detail)
        elif edit.is_changed:
            _report(would if dry_run else did, edit.subject, where)
        else:
            _report("not added" if is_undo else "in place", edit.subject, where)


def _show_remarks(host: Host, added: Registration, capture: bool) -> None:
    if capture and not (host.adapter and host.adapter.can_capture):
        _aside("Its sessions are not captured: --capture cannot read this host's transcripts.")
    if not added.entry.starts_directly:
        _aside("Its entry starts nMEMORY through another program, so it was left as it is.")
    elif added.former_entry and not added.former_entry.setting("--project"):
        _aside(
            "Each repository now gets its own project. What this host stored so far is in\n"
            "`default`: to go on with that in a repository, run `nmemory project use default`."
        )


def _report(verdict: str, subject: str, detail: str) -> None:
    """Print one line of `init` or `doctor` output: a coloured verdict, a subject and a detail."""
    tone = _TONES.get(verdict, "good")
    cells = literal(f"{verdict:<10}", tone), literal(f"{subject:<18}", "bold"), literal(detail)
    display(joined(cells, " "), wrap=False)


def _aside(text: str) -> None:
    """Print a text indented, as a remark under a line of `init` or `doctor` output."""
    write_lines(*(line and f"    {line}" for line in text.splitlines()))


def run_doctor(command: Command) -> int:
    """Examine the store's file and lock, SQLite and the hosts' settings, and try a write on a
    scratch store. It changes nothing. To audit what the store holds, use `nmemory check`.

    $ nmemory doctor
    """
    command.switch("--json", "print the findings as JSON")
    options = command.parse()
    settings = read_settings(options.db, None, "shell")
    checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "command": _check_command,
        "sqlite": _check_sqlite,
        "store": lambda: _check_store(settings),
        "model": lambda: _check_model(settings),
        "folder": lambda: _check_folder(settings.db, settings.journal),
        "hosts": lambda: examine_hosts(settings.db),
        "last errors": lambda: _last_errors(settings.db),
    }
    findings: list[Diagnosis] = []
    for subject, check in checks.items():
        try:
            findings += check()
        except NMemoryError as error:
            debug.log_exception(error)
            remedy = _FREE_THE_LOCK if error.code == "store_busy" else error.hint
            findings.append(Diagnosis("problem", subject, error.message, remedy))
        except OSError as error:
            debug.log_exception(error)
            findings.append(Diagnosis("problem", subject, str(error), "Check its permissions."))
    if options.json:
        emit({"findings": [optional(**finding._asdict()) for finding in findings]})
    else:
        for status, subject, detail, remedy in findings:
            _report(status, subject, detail)
            _aside(remedy and f"→ {remedy}")
    return int(any(finding.status == "problem" for finding in findings))


def _check_command() -> Iterator[Diagnosis]:
    about = f"nmemory {__version__}, Python {platform.python_version()}"
    if command := shutil.which("nmemory"):
        yield Diagnosis("ok", "command", f"{about}; PATH leads to {tilde_path(command)}")
    else:
        remedy = f"Add {os.path.dirname(abspath(sys.argv[0]))} to PATH."
        yield Diagnosis("warning", "command", f"{about}; not on PATH", remedy)


def _check_sqlite() -> Iterator[Diagnosis]:
    connection.refuse_old_sqlite()
    yield Diagnosis("ok", "sqlite", connection.VERSION)
    with tempfile.TemporaryDirectory() as scratch, Memory(f"{scratch}/memory") as memory:
        memory.remember("The doctor called on Łódź", source="nmemory doctor", anchor="a test")
        outcome = memory.recall(terms=["łódź"])["outcome"]
    if outcome == "grounded":
        yield Diagnosis("ok", "write test", "stored a fact in a scratch store, and recalled it")
    else:
        yield Diagnosis("problem", "write test", "the fact did not come back", "Reinstall nMEMORY.")


def _check_store(settings: Settings) -> Iterator[Diagnosis]:
    path = settings.db
    if not os.path.exists(path):
        yield Diagnosis("ok", "store", f"{tilde_path(path)} will be made by the first write")
        return
    status = os.stat(path)
    with open_context(settings, "visit") as context, context.store.read() as tx:
        projects = fence_sql.projects(tx, EVERYTHING)
    contents = f"{counted(sum(projects.values()), 'note')} in {counted(len(projects), 'project')}"
    yield Diagnosis("ok", "store", f"{tilde_path(path)}: {contents}, {status.st_size / 1e6:.1f} MB")
    here = counted(projects.get(context.project, 0), "note")
    yield Diagnosis("ok", "project", f"this folder writes to {context.project}, which has {here}")
    for copy in old_copies.beside(path):
        detail = f"{tilde_path(copy)} is kept until you forget something in it"
        yield Diagnosis("ok", "old copy", detail, "Delete it once you no longer need it.")
    chmod = f"chmod 600 {shlex.quote(path)}"
    if status.st_mode & 0o077 and not os_calls.IS_WINDOWS:
        yield Diagnosis("warning", "store", "other users have access to the file", chmod)
    if not os.access(path, os.W_OK):
        yield Diagnosis("problem", "store", "the file cannot be written", chmod)
        return
    # Only a writer sees a stuck lock, or a disk too full for the WAL. An empty file has neither.
    with closing(Store(path, "visit")) as store:
        store.open()
        if store.is_on_disk:
            store.try_write()


def _check_model(settings: Settings) -> Iterator[Diagnosis]:
    if os.path.exists(settings.db):
        with open_context(settings, "visit") as context:
            if encoder := indexing.encoder_for(context):
                encoder.encode(["The doctor called."])
                yield Diagnosis("ok", "model", model_status(context))


def _check_folder(path: str, journal: str) -> Iterator[Diagnosis]:
    folder = os.path.dirname(abspath(path))
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    mounts = filesystems.mounts()
    network = mounts and filesystems.network_file_system(path, mounts)
    move = "Keep the store on a local disk (NMEMORY_DB), and share it with `nmemory sync`."
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        remedy = "Give this user write access to it, or set NMEMORY_DB."
        yield Diagnosis("problem", "folder", f"no file can be made in {tilde_path(folder)}", remedy)
    elif shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
        remedy = "Free some space. Until then, the store can be read and backed up."
        yield Diagnosis("problem", "folder", "its disk is full", remedy)
    elif service := filesystems.syncing_service(path):
        detail = f"{service} copies files while they change, which can corrupt a store"
        yield Diagnosis("warning", "folder", detail, move)
    elif network and journal == "wal":
        detail = f"it is on a network file system ({network}), where WAL mode is not safe"
        remedy = f"Set NMEMORY_JOURNAL=delete and run `nmemory init` again. Or: {move}"
        yield Diagnosis("warning", "folder", detail, remedy)
    else:
        free = f"{shutil.disk_usage(folder).free / 1e9:,.1f} GB free"
        kind = f"on {network}" if network else "local" if mounts else "on an unknown file system"
        yield Diagnosis("ok", "folder", f"writable, {kind}, {free}")


def _last_errors(path: str) -> Iterator[Diagnosis]:
    times: dict[str, list[str]] = {}
    for error in reversed(error_log.read(path)):
        times.setdefault(f"{error.code} in {error.origin}", []).append(error.at)
    for failure, (latest, *earlier) in times.items():
        repeats = f", and {counted(len(earlier), 'time')} before" if earlier else ""
        # An error of the past, such as a mistyped id, is no fault of the installation.
        yield Diagnosis("ok", "last errors", f"{failure} at {latest}{repeats}")
