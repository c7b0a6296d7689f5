"""Upgrades a store of any earlier format, in its own file or in a temporary copy.

To add a format, raise `schema.FORMAT`, change the files in sql/, and add a row to `NEW_TABLES` and
to `CHANGES`. A released row never changes. Every upgrade has the derived tables rebuilt.
"""

import filecmp
import logging
import os
import sqlite3
from contextlib import closing
from itertools import count

from nmemory.store import derived, erasure, imported_files, journal, rust_stores, schema, turns
from nmemory.store.connection import StoreConnection, connect
from nmemory.store.transaction import Transaction
from nmemory.system import scratch

# A store of this many bytes is upgraded in a copy well within a hook's time.
_QUICKLY_COPIED = 1 << 20
# By format: the canonical tables that it adds. Like all missing indexes and triggers, they are made
# as sql/ has them today, so the upgrade that makes one skips that table's `CHANGES`.
NEW_TABLES = {
    2: (
        *("followed", "models", "model_vectors", "import_runs", "before_import"),
        *("moved_anchors", "worktree_handoffs"),
    ),
    3: ("imported_files", "trusted_files", "deliveries"),
}
# By format and table: each column that it adds, or else each statement, in capitals, to run.
CHANGES = {
    2: {
        "attestations": ["branch TEXT", '"commit" TEXT'],
        "sessions": ["forgotten_at TEXT", "forgotten_stamp TEXT", "reason TEXT"],
        "tombstones": ["undone TEXT"],
        "turns": ["local_only INTEGER NOT NULL DEFAULT 0"],
    },
    3: {
        **{table: ["project TEXT"] for table in ("aliases", "outcomes", "preferences", "misses")},
        "moved_anchors": [
            "ALTER TABLE moved_anchors RENAME TO former",
            """CREATE TABLE moved_anchors (capsule INTEGER NOT NULL, stamp TEXT NOT NULL,
                path TEXT NOT NULL, line INTEGER NOT NULL, place INTEGER NOT NULL DEFAULT 0,
                PRIMARY KEY (capsule, place))""",
            "INSERT INTO moved_anchors (capsule, stamp, path, line) SELECT * FROM former",
            "DROP TABLE former",
        ],
    },
}


def upgrade_file(tx: Transaction, path: str, *, keep_backup: bool) -> None:
    """Upgrade the store at `path` inside `tx`, so that a crash leaves it as it was."""
    old_format = schema.format_of(tx, path)
    is_rust = old_format == schema.RUST
    suffix = f"schema{tx.value('PRAGMA user_version')}" if is_rust else f"format{old_format}"
    backup = keep_backup and _back_up(path, suffix)
    if is_rust:
        action = "converting the Rust store"
        _convert_in_place(tx, path)
    else:
        action = f"upgrading to format {schema.FORMAT} the store"
        upgrade_copy(tx)
    if backup:
        message = "nmemory: %s %s; the original is kept as %s"
        logging.getLogger("nmemory").warning(message, action, path, backup)


def _convert_in_place(tx: Transaction, path: str) -> None:
    """Replace a Rust file's tables with today's, filled from a copy of the original."""
    with closing(StoreConnection()) as original:
        with closing(connect(path, read_only=True)) as file:
            file.backup(original)
        # A virtual table goes first, and takes its shadow tables along.
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        for name in tx.column(f"{tables} ORDER BY rootpage"):
            tx.run('DROP TABLE IF EXISTS "{}"'.format(name.replace('"', '""')))
        rust_stores.convert(Transaction(original), tx, path)
        if left_out := rust_stores.left_out(Transaction(original)):
            logging.getLogger("nmemory").warning("nmemory: the conversion leaves out %s", left_out)
    # The old index may still spell words that were forgotten, and its pages are now free.
    erasure.ask_for_rewrite(tx)


def copy_upgraded(
    source: Transaction, target: sqlite3.Connection, shown: str, *, with_index: bool
) -> None:
    """Copy a store of any format into an empty database, and upgrade only the copy."""
    is_rust, tx = schema.format_of(source, shown) == schema.RUST, Transaction(target)
    if not is_rust:
        source.copy_into(target)
    tx.run("BEGIN")
    if is_rust:
        rust_stores.convert(source, tx, shown)
    upgrade_copy(tx)
    if with_index and not schema.is_indexed(tx):
        derived.rebuild(tx)
    tx.run("COMMIT")


def upgrade_copy(tx: Transaction) -> None:
    """Upgrade an older store's tables in place, and flag its indexes for a rebuild."""
    old_format = schema.format_of(tx, "The store")
    if not old_format or old_format == schema.FORMAT:
        return
    later = range(old_format + 1, schema.FORMAT + 1)
    new_tables = {table for number in later for table in NEW_TABLES[number]}
    for number in later:
        for table, changes in CHANGES[number].items():
            for change in () if table in new_tables else changes:
                tx.run(change if change[0].isupper() else f"ALTER TABLE {table} ADD {change}")
    present = set(tx.column("SELECT name FROM sqlite_master"))
    for made in schema.objects(*schema.CANONICAL):
        # Any other missing table is damage, which an empty one must not hide.
        if made.name not in present and (made.sort != "TABLE" or made.name in new_tables):
            tx.run(made.sql)
    if old_format < 3:
        journal.seal_all(tx)
        imported_files.adopt_all(tx)
        turns.withhold_cited(tx)
    tx.run(f"PRAGMA user_version = {schema.VERSION_OFFSET + schema.FORMAT}")
    schema.mark_unindexed(tx)


def add_stand_ins(tx: Transaction) -> bool:
    """Make a large old store readable with temporary tables, and return whether it did."""
    # Empty tables and default values stand in for what it lacks. They are temporary, so the file
    # stays as it is, and they go when the transaction is rolled back.
    is_small = tx.value("PRAGMA page_count") * tx.value("PRAGMA page_size") <= _QUICKLY_COPIED
    if is_small or schema.format_of(tx, "The store") == schema.RUST or not schema.is_searchable(tx):
        return False
    columns = "SELECT name, ifnull(dflt_value, 'NULL') FROM pragma_table_info(?)"
    present = set(tx.column("SELECT name FROM main.sqlite_master"))
    # Queries name their indexes, which a view lacks. So these narrow tables are copied.
    copied = present & {"state", "topics"}
    with closing(StoreConnection()) as empty:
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
        old = tx.columns_of(table)
        new = dict(tx.rows("SELECT name, [notnull] FROM pragma_table_info(?, 'temp')", (table,)))
        values = ", ".join(name if name in old else "0" if new[name] else "NULL" for name in new)
        tx.run(f"INSERT INTO temp.{table} ({', '.join(new)}) SELECT {values} FROM main.{table}")
    return True


def _back_up(path: str, suffix: str) -> str:
    """Copy a store to a backup beside it, replacing no other backup, and return that path."""
    scratch.remove_leftovers(os.path.dirname(path), f"{os.path.basename(path)}.{suffix}")
    with scratch.partial_file(f"{path}.{suffix}", path) as partial:
        with closing(connect(path, read_only=True)) as file:
            file.copy_to(partial)
        names = (f"{path}.{suffix}{f'.{n}' if n > 1 else ''}.bak" for n in count(1))
        backup = next(n for n in names if not os.path.exists(n) or filecmp.cmp(n, partial, False))
        scratch.publish(partial, backup)
    return backup
