"""Builds the derived tables again, even where they are too damaged for SQLite to drop."""

from nmemory.store import derived, erasure, meta
from nmemory.store.audit import layout
from nmemory.store.store import Store
from nmemory.store.transaction import IDS, Transaction, listed


def repair(store: Store, *, torn: bool) -> None:
    """One transaction, unless pages are `torn`. No canonical record is changed."""
    if torn:
        # Dropping a torn table could free pages of a sound one. So the derived tables are only
        # let go of, and the file is rewritten without them before anything is added to it.
        with store.write() as tx:
            abandon(tx, layout.derived_names())
            # If this process dies here, the next one to open the store builds them.
            meta.put(tx, "index_version", 0)
            erasure.ask_for_rewrite(tx)
        with store.write():
            pass
    with store.write() as tx:
        # FTS5 will not drop an index that it cannot open, but its plain tables can be dropped.
        abandon(tx, layout.fts_tables())
        for name in layout.shadow_tables():
            tx.run(f"DROP TABLE IF EXISTS {name}")
        derived.rebuild(tx)


def abandon(tx: Transaction, names: list[str]) -> None:
    """Takes tables out of the schema without reading their pages, which are left unused."""
    version = tx.value("PRAGMA schema_version")
    tx.run("PRAGMA writable_schema = ON")
    try:
        tx.run(f"DELETE FROM sqlite_master WHERE name IN {IDS} OR tbl_name IN {IDS}", listed(names))
        tx.run(f"PRAGMA schema_version = {version + 1}")
    finally:
        tx.run("PRAGMA writable_schema = RESET")
