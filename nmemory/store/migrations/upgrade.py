"""Upgrades a store of any earlier format, in its own file or in a temporary copy.

To add a format, raise `schema.FORMAT`, change the files in sql/, and add a row to `CHANGES`.
Derived tables need no row, since every upgrade has them rebuilt.
"""

import filecmp
import logging
import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from itertools import count
from typing import NamedTuple

from nmemory.store import derived, imported_files, journal, schema, turns
from nmemory.store.connection import connect, connect_in_memory, connect_to_scratch, copy_to
from nmemory.store.migrations import rust11
from nmemory.store.transaction import Transaction
from nmemory.system import atomic_file

# A store of this many bytes is upgraded in a copy well within a hook's time.
_QUICKLY_COPIED = 1 << 20


class FormatChange(NamedTuple):
    """How a format's canonical tables differ from those of the format before it."""

    # They are made as sql/ has them today. So are all missing indexes and triggers.
    new_tables: Sequence[str]
    # The statements that change each table. A table that this upgrade makes needs none of them.
    statements: Mapping[str, Sequence[str]]


def _add_columns(table: str, *columns: str) -> dict[str, list[str]]:
    return {table: [f"ALTER TABLE {table} ADD COLUMN {column}" for column in columns]}


# By the format that each leads to. A released row never changes.
CHANGES = {
    2: FormatChange(
        (
            *("followed", "models", "model_vectors", "import_runs", "before_import"),
            *("moved_anchors", "worktree_handoffs"),
        ),
        _add_columns("attestations", "branch TEXT", '"commit" TEXT')
        | _add_columns("sessions", "forgotten_at TEXT", "forgotten_stamp TEXT", "reason TEXT")
        | _add_columns("tombstones", "undone TEXT")
        | _add_columns("turns", "local_only INTEGER NOT NULL DEFAULT 0"),
    ),
    3: FormatChange(
        (
            "imported_files",
            "trusted_files",
            "deliveries",
        ),
        _add_columns("aliases", "project TEXT")
        | _add_columns("outcomes", "project TEXT")
        | _add_columns("preferences", "project TEXT")
        | _add_columns("misses", "project TEXT")
        | {
            "moved_anchors": [
                "ALTER TABLE moved_anchors RENAME TO former",
                """CREATE TABLE moved_anchors (capsule INTEGER NOT NULL, stamp TEXT NOT NULL,
                    path TEXT NOT NULL, line INTEGER NOT NULL, place INTEGER NOT NULL DEFAULT 0,
                    PRIMARY KEY (capsule, place))""",
                "INSERT INTO moved_anchors (capsule, stamp, path, line) SELECT * FROM former",
                "DROP TABLE former",
            ]
        },
    ),
}


def upgrade_file(tx: Transaction, path: str, *, keep_backup: bool) -> None:
    """Upgrade the store at `path` inside `tx`, so that a crash leaves it as it was."""
    old_format = schema.format_of(tx, path)
    is_rust = old_format == schema.RUST
    suffix = f"schema{tx.value('PRAGMA user_version')}" if is_rust else f"format{old_format}"
    backup = keep_backup and _back_up(path, suffix)
    if is_rust:
        with closing(connect_to_scratch()) as original:
            with closing(connect(path, read_only=True)) as file:
                file.backup(original)
            rust11.convert_in_place(Transaction(original), tx, path)
    else:
        upgrade_copy(tx)
        if old_format in (1, 2):
            journal.seal_all(tx)
    if backup:
        action = (
            "converting the Rust store"
            if is_rust
            else f"upgrading to format {schema.FORMAT} the store"
        )
        message = "nmemory: %s %s; the original is kept as %s"
        logging.getLogger("nmemory").warning(message, action, path, backup)


def copy_upgraded(
    source: Transaction, target: sqlite3.Connection, shown: str, *, with_index: bool
) -> None:
    """Fill an empty database with a store's records, in the present format.

    The source may be of any format, and is only read. Errors name it as `shown`.
    """
    is_rust, tx = schema.format_of(source, shown) == schema.RUST, Transaction(target)
    if not is_rust:
        source.copy_into(target)
    tx.run("BEGIN")
    if is_rust:
        rust11.convert(source, tx, shown)
    upgrade_copy(tx)
    if with_index and not schema.is_indexed(tx):
        derived.rebuild(tx)
    tx.run("COMMIT")


def upgrade_copy(tx: Transaction) -> None:
    """Give the canonical tables the present format, and mark the derived ones as outdated."""
    old_format = schema.format_of(tx, "The store")
    if not old_format or old_format == schema.FORMAT:
        return
    changes = [CHANGES[number] for number in range(old_format + 1, schema.FORMAT + 1)]
    new_tables = {table for change in changes for table in change.new_tables}
    for change in changes:
        for table, statements in change.statements.items():
            for statement in () if table in new_tables else statements:
                tx.run(statement)
    present = set(tx.column("SELECT name FROM sqlite_master"))
    for made in schema.objects(*schema.CANONICAL):
        # Any other missing table is damage, which an empty one must not hide.
        if made.name not in present and (made.sort != "TABLE" or made.name in new_tables):
            tx.run(made.sql)
    if old_format < 3:
        imported_files.adopt_all(tx)
        turns.withhold_cited(tx)
    schema.mark_current_format(tx)
    schema.mark_unindexed(tx)


def add_stand_ins(tx: Transaction) -> bool:
    """Let today's queries search a large older store in place, and return whether they now can.

    Empty tables and default values stand in for what it lacks. They are temporary, so the file
    stays as it is, and they go when the transaction is rolled back.
    """
    is_small = tx.value("PRAGMA page_count") * tx.value("PRAGMA page_size") <= _QUICKLY_COPIED
    if is_small or schema.format_of(tx, "The store") == schema.RUST or not schema.is_searchable(tx):
        return False
    columns = "SELECT name, ifnull(dflt_value, 'NULL') FROM pragma_table_info(?)"
    present = set(tx.column("SELECT name FROM main.sqlite_master"))
    # Queries name their indexes, which a view lacks. So these narrow tables are copied.
    copied = present & {"state", "topics"}
    with closing(connect_in_memory()) as empty:
        today = Transaction(empty)
        for sort, name, table, sql in schema.objects(*schema.CANONICAL, *schema.DERIVED):
            if table not in present or table in copied:
                tx.run(sql.replace(f"{sort} {name}", f"{sort} temp.{name}", 1))
            elif sql.startswith("CREATE TABLE"):
                today.run(sql)
                known, wanted = (dict(side.rows(columns, (name,))) for side in (tx, today))
                if added := [f'{wanted[new]} AS "{new}"' for new in wanted if new not in known]:
                    selected = ", ".join(["*", *added])
                    tx.run(f"CREATE TEMP VIEW {name} AS SELECT {selected} FROM main.{name}")
    for table in copied:
        old = tx.column("SELECT name FROM pragma_table_info(?, 'main')", (table,))
        new = dict(tx.rows("SELECT name, [notnull] FROM pragma_table_info(?, 'temp')", (table,)))
        values = ", ".join(name if name in old else "0" if new[name] else "NULL" for name in new)
        tx.run(f"INSERT INTO temp.{table} ({', '.join(new)}) SELECT {values} FROM main.{table}")
    return True


def _back_up(path: str, suffix: str) -> str:
    """Copy a store to a backup beside it, replacing no other backup, and return that path."""
    atomic_file.remove_leftovers(os.path.dirname(path), f"{os.path.basename(path)}.{suffix}")
    with atomic_file.partial_file(f"{path}.{suffix}", path) as partial:
        with closing(connect(path, read_only=True)) as file:
            copy_to(file, partial)
        names = (f"{path}.{suffix}{f'.{n}' if n > 1 else ''}.bak" for n in count(1))
        backup = next(n for n in names if not os.path.exists(n) or filecmp.cmp(n, partial, False))
        atomic_file.publish(partial, backup)
    return backup
