"""`nmemory check`, which audits the store, and `nmemory backup`, which copies all of it."""

import os
from contextlib import closing

from nmemory.cli.options import Command
from nmemory.cli.output import warn
from nmemory.context import AUTO, Connection, Context, read_settings
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.store import fence_sql, outside_file
from nmemory.store.audit import REPAIR, repair
from nmemory.store.connection import translated
from nmemory.system import debug, scratch
from nmemory.upkeep.check import CheckRequest, check


def run_check(command: Command) -> int:
    """Audit the store. Damage exits 1; gaps do not.

    $ nmemory check
    $ nmemory check --repair
    $ nmemory check --expect-head "$(cat head-from-last-week)"
    """
    command.switch("--repair", "rebuild the index and other derived tables if they are damaged")
    command.option("--expect-head", "H", "a journal head from an earlier check, to notice a cut")
    command.option("--project", "ID", "whose sources this folder holds (default: its own)")
    options = command.parse(json=True)
    request = CheckRequest(expect_head=options.expect_head and options.expect_head.strip())
    context = _context_for_check(options.db, options.project)
    with closing(context.store):
        if not os.path.exists(context.store.path):
            raise _no_store(context.store.path)
        audit = check(context, request)
        mendable = {finding.code for finding in audit.damage if finding.remedy == REPAIR}
        if options.repair and mendable:
            repair(context.store, torn="derived_pages" in mendable)
            audit = check(context, request)
            remaining = {finding.code for finding in audit.damage}
            audit = audit._replace(repaired=sorted(mendable - remaining))
    command.show("audit_screens.draw_check", audit)
    if not command.is_drawn:
        for finding in audit.damage:
            warn(f"{finding.summary} {finding.remedy} [{finding.code}]")
    return 1 if audit.damage else 0


def _context_for_check(db: str | None, project: str | None) -> Context:
    """Open the store for `nmemory check`, in the named or detected project, or else `default`."""
    settings = read_settings(db, project, "shell")
    connection = Connection(settings, "visit")
    # If the store is too damaged to give the project, the check itself will report that.
    with closing(connection.store), debug.ignoring(NMemoryError, ValueError):
        context = connection.context()
        with context.store.read() as tx:
            if settings.has_project or fence_sql.projects(tx, Fence(prefix=context.project)):
                return context
    name = "default" if settings.project == AUTO else settings.project
    return Connection(read_settings(db, name), "visit").context()


def run_backup(command: Command) -> None:
    """Write a consistent copy, even while a server runs.

    $ nmemory backup --to ~/backups/memory-$(date +%F).sqlite3
    $ nmemory backup --db BACKUP --to STORE     # restores, once the old STORE is moved away
    """
    command.option("--to", "PATH", "a new file", required=True)
    options = command.parse()
    path = os.path.expanduser(options.to)
    with command.open_store(create=True, mode="visit") as context:
        store = context.store
        store.open()
        if not store.is_on_disk:
            raise _no_store(store.path)
        # SQLite would replay an old -wal or -journal into the new file.
        for taken in filter(os.path.lexists, (path, f"{path}-wal", f"{path}-journal")):
            hint = "Name a new file, or move that one away first."
            raise NMemoryError("file_exists", f"{taken} exists; a backup replaces nothing.", hint)
        with translated(path), scratch.partial_file(path, store.path) as partial:
            store.copy_to(partial)
            outside_file.verify(partial, store.path)
            scratch.publish(partial, path)
    warn(f"copied {store.path} to {options.to}")


def _no_store(path: str) -> NMemoryError:
    hint = "The first note that is stored makes it. If yours is elsewhere, name it with --db."
    return NMemoryError("no_store", f"There is no store at {path}.", hint)
