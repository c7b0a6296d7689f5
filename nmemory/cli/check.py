"""`nmemory check`."""

import os
from contextlib import closing, suppress

from nmemory.cli.options import Parser, no_store
from nmemory.cli.output import emitted, warn
from nmemory.context import AUTO, Connection, Context, read_settings
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.records.findings import REPAIR
from nmemory.store import fence_sql
from nmemory.store.audit.rebuilt import repair
from nmemory.upkeep.check import CheckRequest, check

_EXAMPLES = """
nmemory check
nmemory check --repair
nmemory check --expect-head "$(cat head-from-last-week)"
"""


def run(argv: list[str]) -> int:
    parser = Parser("check", "Audit the store. Damage exits 1; gaps do not.", _EXAMPLES)
    parser.switch("--repair", "rebuild the index and other derived tables if they are damaged")
    parser.option("--expect-head", "H", "a journal head from an earlier check, to notice a cut")
    parser.option("--project", "ID", "whose sources this folder holds (default: this repository's)")
    parser.json()
    options = parser.parse_args(argv)
    request = CheckRequest(expect_head=options.expect_head and options.expect_head.strip())
    context = _context(options.db, options.project)
    with closing(context.store):
        if not os.path.exists(context.store.path):
            raise no_store(context.store.path)
        audit = check(context, request)
        mendable = {found.code for found in audit.damage if found.remedy == REPAIR}
        if options.repair and mendable:
            repair(context.store, torn="derived_pages" in mendable)
            audit = check(context, request)
            audit = audit._replace(repaired=sorted(mendable - {it.code for it in audit.damage}))
    if emitted(audit, options.json):
        for found in audit.damage:
            warn(f"{found.summary} {found.remedy} [{found.code}]")
    else:
        from nmemory.cli.terminal.check import draw

        draw(audit)
    return 1 if audit.damage else 0


def _context(db: str | None, project: str | None) -> Context:
    """Unless one is named, the project is this repository's if that has capsules, else default."""
    settings = read_settings(db, project, "shell")
    named = project or os.environ.get("NMEMORY_PROJECT", "").strip()
    connection = Connection(settings, "visit")
    # A store too damaged to say is what the check is there to report.
    with closing(connection.store), suppress(NMemoryError, ValueError):
        context = connection.context()
        with context.store.read() as tx:
            if named or fence_sql.projects(tx, Fence(prefix=context.project)):
                return context
    name = "default" if settings.project == AUTO else settings.project
    return Connection(read_settings(db, name), "visit").context()
