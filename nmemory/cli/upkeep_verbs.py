"""`nmemory check`, which audits the store, and `nmemory backup`, which copies all of it."""

import os
from contextlib import closing

from nmemory.cli.options import Command, no_store
from nmemory.cli.output import warn
from nmemory.context import AUTO, Connection, Context, read_settings
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.records.findings import REPAIR
from nmemory.store import fence_sql, outside_file
from nmemory.store.audit import repair
from nmemory.store.connection import translated
from nmemory.store.store import Store
from nmemory.system import atomic_file, debug
from nmemory.upkeep.check import CheckRequest, check


def run_check(command: Command) -> int:
    """Audit the store. Damage exits 1; gaps do not.

    $ nmemory check
    $ nmemory check --repair
    $ nmemory check --expect-head "$(cat head-from-last-week)"
    """
    command.switch("--repair", "rebuild the index and other derived tables if they are damaged")
    command.option("--expect-head", "H", "a journal head from an earlier check, to notice a cut")
    command.option(
        "--project", "ID", "whose sources this folder holds (default: this repository's)"
    )
    options = command.parse(json=True)
    request = CheckRequest(expect_head=options.expect_head and options.expect_head.strip())
    context = _context_for_check(options.db, options.project)
    with closing(context.store):
        if not os.path.exists(context.store.path):
            raise no_store(context.store.path)
        audit = check(context, request)
        mendable = {finding.code for finding in audit.damage if finding.remedy == REPAIR}
        if options.repair and mendable:
            repair(context.store, torn="derived_pages" in mendable)
            audit = check(context, request)
            remaining = {finding.code for finding in audit.damage}
            audit = audit._replace(repaired=sorted(mendable - remaining))
    command.show("check", audit)
    if not command.is_drawn:
        for finding in audit.damage:
            warn(f"{finding.summary} {finding.remedy} [{finding.code}]")
    return 1 if audit.damage else 0


def _context_for_check(db: str | None, project: str | None) -> Context:
    """Return a context for the named project, else the repository's if it has notes, or default."""
    settings = read_settings(db, project, "shell")
    named = project or os.environ.get("NMEMORY_PROJECT", "").strip()
    connection = Connection(settings, "visit")
    # If the store is too damaged to give the project, the check itself will report that.
    with closing(connection.store), debug.ignoring(NMemoryError, ValueError):
        context = connection.context()
        with context.store.read() as tx:
            if named or fence_sql.projects(tx, Fence(prefix=context.project)):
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
    with command.open_store(create=True, mode="visit") as context:
        _back_up(context.store, os.path.expanduser(options.to))
        warn(f"copied {context.store.path} to {options.to}")


def _back_up(store: Store, path: str) -> None:
    """Copy the store to a new file, and verify the copy before it gets its name."""
    store.open()
    if not store.is_on_disk:
        raise no_store(store.path)
    # SQLite would replay an old -wal or -journal into the new file.
    for taken in (path, f"{path}-wal", f"{path}-journal"):
        if os.path.lexists(taken):
            raise NMemoryError(
                "file_exists",
                f"{taken} exists, and a backup replaces nothing.",
                "Name a new file, or move that one away first.",
            )
    with translated(path), atomic_file.partial_file(path, store.path) as partial:
        store.copy_to(partial)
        outside_file.verify(partial, store.path)
        atomic_file.publish(partial, path)
