"""`nmemory doctor`: examines the installation, and gives a remedy with each fault."""

import os
import platform
import shlex
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from nmemory import Memory, __version__
from nmemory.cli import filesystems
from nmemory.cli.checklist import report
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emit, tilde_path
from nmemory.context import read_settings
from nmemory.hosts import entries, known
from nmemory.hosts.known import Host
from nmemory.hosts.settings import CannotEdit, Settings, Table
from nmemory.model.errors import NMemoryError
from nmemory.model.fences import EVERYTHING
from nmemory.model.replies import counted, optional
from nmemory.store import connection, fences, old_copies
from nmemory.store.store import LEAST_FREE_BYTES, Store

_ABOUT = """\
Examine the store's file and lock, SQLite and the hosts' settings, and try a write on a scratch
store. It changes nothing. To audit what the store holds, use `nmemory check`."""
_TONES = {"ok": "good", "warning": "warn", "problem": "bad"}


class Diagnosis(NamedTuple):
    status: Literal["ok", "warning", "problem"]
    subject: str
    detail: str
    remedy: str = ""


def run(argv: list[str]) -> int:
    parser = Parser("doctor", _ABOUT, "nmemory doctor")
    parser.switch("--json", "print the findings as JSON")
    options = parser.parse_args(argv)
    settings = read_settings(options.db)
    path = settings.db
    checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "command": _command,
        "sqlite": _sqlite,
        "write test": _write_and_read_back,
        "store": lambda: _store(path),
        "folder": lambda: _folder(path, settings.journal),
        "hosts": lambda: _hosts(path),
    }
    findings = [finding for subject, check in checks.items() for finding in _tried(subject, check)]
    if options.json:
        emit({"findings": [optional(**finding._asdict()) for finding in findings]})
    else:
        for finding in findings:
            report(finding.status, finding.subject, finding.detail, _TONES[finding.status])
            if finding.remedy:
                report("", "", f"→ {finding.remedy}")
    return int(any(finding.status == "problem" for finding in findings))


def _tried(subject: str, check: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    try:
        yield from check()
    except NMemoryError as error:
        yield Diagnosis("problem", subject, error.message, error.hint)
    except OSError as error:
        yield Diagnosis("problem", subject, str(error), "Check that path and its permissions.")


def _command() -> Iterator[Diagnosis]:
    about = f"nmemory {__version__}, Python {platform.python_version()}"
    if found := shutil.which("nmemory"):
        yield Diagnosis("ok", "command", f"{about}; PATH leads to {tilde_path(found)}")
    else:
        remedy = "Add its folder to PATH. Hosts do not need that: they get its full path."
        yield Diagnosis("warning", "command", f"{about}; not on PATH", remedy)


def _sqlite() -> Iterator[Diagnosis]:
    if connection.is_too_old():
        remedy = "Install nMEMORY with a Python that has SQLite 3.35 or later."
        yield Diagnosis("problem", "sqlite", f"{connection.VERSION} is too old", remedy)
    elif connection.has_checkpoint_race():
        detail = f"{connection.VERSION} has a rare checkpoint race, which nMEMORY's own lock avoids"
        remedy = "Write to the store with no other program. SQLite 3.51.3 and 3.53 have the fix."
        yield Diagnosis("ok", "sqlite", detail, remedy)
    else:
        yield Diagnosis("ok", "sqlite", connection.VERSION)


def _write_and_read_back() -> Iterator[Diagnosis]:
    text = "The doctor called on Łódź ✅"
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(f"{scratch}/memory.sqlite3", project="doctor")
        with memory:
            stored = memory.remember(text, source="nmemory doctor", anchor="a test")
        with memory:
            found = memory.recall(terms=["doctor"]).get("results", [])
    if [(result["id"], result["headline"]) for result in found] == [(stored, text)]:
        yield Diagnosis("ok", "write test", "stored a fact in a scratch store, and recalled it")
    else:
        detail = "a fact stored in a scratch store did not come back"
        yield Diagnosis("problem", "write test", detail, "Reinstall nMEMORY.")


def _store(path: str) -> Iterator[Diagnosis]:
    if not os.path.exists(path):
        yield Diagnosis("ok", "store", f"{tilde_path(path)} will be made by the first write")
        return
    status = os.stat(path)
    mode = stat.S_IMODE(status.st_mode)
    with open_context(path, None, "shell", mode="visit") as context, context.store.read() as tx:
        projects = fences.projects(tx, EVERYTHING)
    held = f"{counted(sum(projects.values()), 'capsule')} in {counted(len(projects), 'project')}"
    size = f"{status.st_size / 1e6:,.1f} MB"
    yield Diagnosis("ok", "store", f"{tilde_path(path)}: {held}, {size}, mode {mode:04o}")
    here = counted(projects.get(context.project, 0), "capsule")
    yield Diagnosis("ok", "project", f"this folder writes to {context.project}, which has {here}")
    for copy in old_copies.beside(path):
        detail = f"{tilde_path(copy)} is out of reach of any forget"
        yield Diagnosis("ok", "old copy", detail, "Delete it once you no longer need it.")
    chmod = f"chmod 600 {shlex.quote(path)}"
    if mode & 0o077:
        yield Diagnosis("warning", "store", "other users have access to the file", chmod)
    if not os.access(path, os.W_OK):
        yield Diagnosis("problem", "store", "the file cannot be written", chmod)
    else:
        yield from _lock(path)


def _lock(path: str) -> Iterator[Diagnosis]:
    """Another process's lock, or a disk too full for the WAL, shows only to a writer."""
    with closing(Store(path, "visit")) as store:
        try:
            store.try_write()
        except NMemoryError as error:
            if error.code == "store_busy":
                detail = f"no write can start: it stayed locked for {store.patience:g} seconds"
                remedy = "Let a long import or merge finish, or close an open `sqlite3` shell."
                yield Diagnosis("problem", "store", detail, remedy)
            # An empty file has no lock yet, and the first write sets it up.
            elif store.is_on_disk:
                raise


def _folder(path: str, journal: str) -> Iterator[Diagnosis]:
    folder = os.path.dirname(os.path.abspath(path))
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


def _hosts(path: str) -> Iterator[Diagnosis]:
    installed = known.chosen([])
    if not installed:
        remedy = "`nmemory init` prints an entry for any MCP host."
        yield Diagnosis("warning", "hosts", "no known host is installed", remedy)
    for host in installed:
        try:
            data = Settings(host.file).data
            entry = entries.server(host, data)
            yield _server(host, entry, path)
            yield from _overrides(host, data, entry)
            if host.hooks:
                yield _hooks(host, Settings(host.hooks))
        except CannotEdit as reason:
            remedy = f"`nmemory init --host {host.name} --dry-run` names the file to repair."
            yield Diagnosis("problem", host.name, f"a settings file is unusable: {reason}", remedy)


def _server(host: Host, entry: Table | None, path: str) -> Diagnosis:
    init = _init(host)
    if entry is None:
        return Diagnosis("warning", host.name, f"not registered in {tilde_path(host.file)}", init)
    if not shutil.which(command := str(entry.get("command"))):
        return Diagnosis("problem", host.name, f"it starts {command}, which is not there", init)
    if entries.starts_directly(entry):
        environ = {"HOME": os.environ["HOME"]}
        db, project = entries.setting(entry, "--db"), entries.setting(entry, "--project")
        if "${" not in (db or ""):
            theirs = read_settings(db, environ=environ).db
            if theirs != path:
                remedy = f"To share this shell's store: {init} --db {shlex.quote(path)}"
                return Diagnosis("warning", host.name, f"it uses {tilde_path(theirs)}", remedy)
        return Diagnosis("ok", host.name, f"registered, project {project or 'default'}")
    return Diagnosis("ok", host.name, f"registered, through {command}")


def _overrides(host: Host, data: Table, usual: Table | None) -> Iterator[Diagnosis]:
    """An older installation lives on in such an entry, which `init` does not touch."""
    for folder, entry in entries.folder_servers(host, data).items():
        if usual and (command := entry.get("command")) != usual.get("command"):
            detail = f"{tilde_path(folder)} has an entry of its own, which starts {command}"
            remedy = "Unless you meant that, take it out there with `claude mcp remove`."
            yield Diagnosis("warning", host.name, detail, remedy)


def _hooks(host: Host, settings: Settings) -> Diagnosis:
    subject = f"{host.name} hooks"
    for event in entries.EVENTS:
        commands = [entries.hook_words(hook) or [] for hook in entries.hooks(settings.data, event)]
        if not commands:
            return Diagnosis("warning", subject, f"there is no {event} hook", _init(host))
        if not shutil.which(command := commands[0][0]):
            return Diagnosis("problem", subject, f"{command} is not there", _init(host))
    return Diagnosis("ok", subject, " and ".join(entries.EVENTS))


def _init(host: Host) -> str:
    return f"nmemory init --host {host.name}"
