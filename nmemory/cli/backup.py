"""`nmemory backup`: the whole store, local records included, in one file that is itself a store."""

import os

from nmemory.cli.options import Parser, no_store, open_context
from nmemory.cli.output import warn
from nmemory.records.errors import NMemoryError
from nmemory.store import merge_source
from nmemory.store.connection import copy_file
from nmemory.store.sqlite_errors import translated
from nmemory.store.store import Store
from nmemory.system import atomic_file

_EXAMPLES = """
nmemory backup --to ~/backups/memory-$(date +%F).sqlite3
nmemory backup --db BACKUP --to STORE     # restores, once the old STORE is moved away
"""


def run(argv: list[str]) -> None:
    parser = Parser("backup", "Write a consistent copy, even while a server runs.", _EXAMPLES)
    parser.option("--to", "PATH", "a new file", required=True)
    options = parser.parse_args(argv)
    with open_context(options.db, mode="visit") as context:
        _back_up(context.store, os.path.expanduser(options.to))
        warn(f"copied {context.store.path} to {options.to}")


def _back_up(store: Store, path: str) -> None:
    is_rust = os.path.isfile(store.path) and merge_source.sort_of(store.path, store.path) == "rust"
    if not is_rust:
        with store.read():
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
        if is_rust:
            copy_file(store.path, partial)
        else:
            store.copy_to(partial)
        merge_source.verify(partial, store.path)
        atomic_file.publish(partial, path)
