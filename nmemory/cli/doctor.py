"""`nmemory doctor`: examines the installation, and gives a remedy with each fault."""

import os
import platform
import shlex
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing

from nmemory import Memory, __version__
from nmemory.cli import model
from nmemory.cli.options import Command, open_context
from nmemory.cli.output import emit
from nmemory.cli.terminal import report
from nmemory.context import read_settings
from nmemory.embedding import indexing
from nmemory.install.host_checks import Diagnosis, examine_hosts
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted, optional
from nmemory.store import connection, fence_sql, old_copies
from nmemory.store.store import LEAST_FREE_BYTES, Store
from nmemory.system import debug, error_log, filesystems, os_calls
from nmemory.system.folders import tilde_path
from nmemory.system.slash_paths import abspath

_TONES = {"ok": "good", "warning": "warn", "problem": "bad"}


def run_doctor(command: Command) -> int:
    """Examine the store's file and lock, SQLite and the hosts' settings, and try a write on a
    scratch store. It changes nothing. To audit what the store holds, use `nmemory check`.

    $ nmemory doctor
    """
    command.switch("--json", "print the findings as JSON")
    options = command.parse()
    settings = read_settings(options.db)
    path = settings.db
    checks: dict[str, Callable[[], Iterator[Diagnosis]]] = {
        "command": _check_command,
        "sqlite": _check_sqlite,
        "write test": _write_and_read_back,
        "store": lambda: _check_store(path),
        "model": lambda: _check_model(path),
        "folder": lambda: _check_folder(path, settings.journal),
        "hosts": lambda: examine_hosts(path),
        "last errors": lambda: _last_errors(path),
    }
    findings = [found for subject, check in checks.items() for found in _run_check(subject, check)]
    if options.json:
        emit({"findings": [optional(**finding._asdict()) for finding in findings]})
    else:
        for finding in findings:
            report(finding.status, finding.subject, finding.detail, _TONES[finding.status])
            if finding.remedy:
                report("", "", f"→ {finding.remedy}")
    return int(any(finding.status == "problem" for finding in findings))


def _run_check(subject: str, check: Callable[[], Iterator[Diagnosis]]) -> Iterator[Diagnosis]:
    """Yield a check's findings, and turn a failure of the check itself into a problem."""
    try:
        yield from check()
    except NMemoryError as error:
        debug.log_exception(error)
        yield Diagnosis("problem", subject, error.message, error.hint)
    except OSError as error:
        debug.log_exception(error)
        yield Diagnosis("problem", subject, str(error), "Check that path and its permissions.")


def _check_command() -> Iterator[Diagnosis]:
    """Report the versions of nMEMORY and Python, and whether the command is on PATH."""
    about = f"nmemory {__version__}, Python {platform.python_version()}"
    if command := shutil.which("nmemory"):
        yield Diagnosis("ok", "command", f"{about}; PATH leads to {tilde_path(command)}")
    else:
        remedy = "Add its folder to PATH. Hosts do not need that: they get its full path."
        yield Diagnosis("warning", "command", f"{about}; not on PATH", remedy)


def _check_sqlite() -> Iterator[Diagnosis]:
    connection.refuse_old_sqlite()
    if connection.has_checkpoint_race():
        detail = f"{connection.VERSION} has a rare checkpoint race, which nMEMORY's own lock avoids"
        remedy = "Write to the store with no other program. SQLite 3.51.3 and 3.53 have the fix."
        yield Diagnosis("ok", "sqlite", detail, remedy)
    else:
        yield Diagnosis("ok", "sqlite", connection.VERSION)


def _write_and_read_back() -> Iterator[Diagnosis]:
    """Store a fact in a scratch store, reopen it, and report whether recall finds the fact."""
    text = "The doctor called on Łódź ✅"
    with tempfile.TemporaryDirectory() as scratch:
        memory = Memory(f"{scratch}/memory.sqlite3", project="doctor")
        with memory:
            stored = memory.remember(text, source="nmemory doctor", anchor="a test")
        with memory:
            results = memory.recall(terms=["doctor"]).get("results", [])
    if [(result["id"], result["headline"]) for result in results] == [(stored, text)]:
        yield Diagnosis("ok", "write test", "stored a fact in a scratch store, and recalled it")
    else:
        detail = "a fact stored in a scratch store did not come back"
        yield Diagnosis("problem", "write test", detail, "Reinstall nMEMORY.")


def _check_store(path: str) -> Iterator[Diagnosis]:
    """Report the store's size and old copies, this folder's project, and bad permissions."""
    if not os.path.exists(path):
        yield Diagnosis("ok", "store", f"{tilde_path(path)} will be made by the first write")
        return
    status = os.stat(path)
    mode = stat.S_IMODE(status.st_mode)
    with open_context(path, None, "shell", mode="visit") as context, context.store.read() as tx:
        projects = fence_sql.projects(tx, EVERYTHING)
    contents = f"{counted(sum(projects.values()), 'note')} in {counted(len(projects), 'project')}"
    size = f"{status.st_size / 1e6:,.1f} MB"
    yield Diagnosis("ok", "store", f"{tilde_path(path)}: {contents}, {size}, mode {mode:04o}")
    here = counted(projects.get(context.project, 0), "note")
    yield Diagnosis("ok", "project", f"this folder writes to {context.project}, which has {here}")
    for copy in old_copies.beside(path):
        detail = f"{tilde_path(copy)} is kept until you forget something in it"
        yield Diagnosis("ok", "old copy", detail, "Delete it once you no longer need it.")
    chmod = f"chmod 600 {shlex.quote(path)}"
    if mode & 0o077 and not os_calls.IS_WINDOWS:
        yield Diagnosis("warning", "store", "other users have access to the file", chmod)
    if not os.access(path, os.W_OK):
        yield Diagnosis("problem", "store", "the file cannot be written", chmod)
    else:
        yield from _check_lock(path)


def _check_model(path: str) -> Iterator[Diagnosis]:
    """Try the store's embedding model on one text, and report its status."""
    if os.path.exists(path):
        with open_context(path, mode="visit") as context:
            if encoder := indexing.encoder_for(context):
                encoder.encode(["The doctor called."])
                yield Diagnosis("ok", "model", model.status(context))


def _last_errors(path: str) -> Iterator[Diagnosis]:
    """List the logged errors, newest first, with the repeats of each on one line."""
    times: dict[str, list[str]] = {}
    for error in reversed(error_log.read(path)):
        times.setdefault(f"{error.code} in {error.origin}", []).append(error.at)
    for failure, (latest, *earlier) in times.items():
        repeats = f", and {counted(len(earlier), 'time')} before" if earlier else ""
        # An error of the past, such as a mistyped id, is no fault of the installation.
        yield Diagnosis("ok", "last errors", f"{failure} at {latest}{repeats}")


def _check_lock(path: str) -> Iterator[Diagnosis]:
    """Start a write, since only a writer sees a stuck lock or a disk too full for the WAL."""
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


def _check_folder(path: str, journal: str) -> Iterator[Diagnosis]:
    """Report whether the store's folder is writable, has room, and is safe for SQLite."""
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
