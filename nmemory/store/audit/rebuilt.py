"""Checks the derived tables by deriving them again in a copy, and repairs them in the store."""

from collections.abc import Iterator

from nmemory.records.findings import REPAIR, Finding, finding_for
from nmemory.records.ids import capsule_id
from nmemory.store import derived, erasure, meta, schema
from nmemory.store.connection import is_damage
from nmemory.store.store import Store
from nmemory.store.transaction import IDS, Transaction

# The column that names a capsule, in the tables that have one.
_CAPSULE_COLUMN = {
    "search_content": "id",
    "wording_search_content": "id",
    "state": "id",
    "tagged": "capsule",
    "topics": "capsule",
    "paths": "capsule",
    "loop_edges": "to_id",
}
_TOTALS = (
    "SELECT name, value FROM meta WHERE value <> 0 AND name NOT IN ('index_version', 'stemmer')"
)


def differences(copy: Transaction, torn: bool) -> Iterator[Finding]:
    """Rebuild the derived tables in a copy, and yield a finding for each that came out changed.

    `torn` says that their pages are damaged, so that their old rows are not worth reading.
    """
    saved = []
    if not torn:
        present = copy.column("SELECT name FROM sqlite_master")
        for name in filter(present.__contains__, _fts_tables()):
            command = f"INSERT INTO {name} ({name}) VALUES ('integrity-check')"
            if problem := _damage_from(copy, command):
                yield Finding("index", f"The word index `{name}` is unsound: {problem}.", REPAIR)
        # What another version derived is no damage: the next write derives it again.
        for name in _comparable_tables() if schema.is_indexed(copy) else ():
            if not _damage_from(copy, f"CREATE TEMP TABLE old_{name} AS SELECT * FROM main.{name}"):
                saved.append(name)
    totals = set(copy.rows(_TOTALS))
    _unlink_tables(copy, _derived_names())
    if torn:
        copy.run("VACUUM")
    copy.run("BEGIN")
    derived.rebuild(copy)
    copy.run("COMMIT")
    for name in saved:
        yield from _compare_with_old(copy, name)
    wrong = sorted({str(name) for name, _ in totals ^ set(copy.rows(_TOTALS))})
    yield from finding_for(wrong, "totals", "Running totals differ from the records.", REPAIR)


def _derived_names() -> list[str]:
    return [item.name for item in schema.objects(*schema.DERIVED)] + shadow_tables()


def _fts_tables() -> list[str]:
    return [item.name for item in schema.objects(*schema.DERIVED) if "VIRTUAL" in item.sql]


def shadow_tables() -> list[str]:
    """Return the names of the plain tables in which FTS5 keeps its indexes."""
    parts = ("data", "idx", "content", "docsize", "config")
    return [f"{name}_{part}" for name in _fts_tables() for part in parts]


def _comparable_tables() -> list[str]:
    """Return the derived tables whose rows follow from the records, whatever their history."""
    tables = [item.name for item in schema.objects(*schema.DERIVED) if item.sort == "TABLE"]
    return [f"{name}_content" if name in _fts_tables() else name for name in tables]


def _compare_with_old(copy: Transaction, table: str) -> Iterator[Finding]:
    # The last bit of a logarithm may depend on the machine that took it.
    columns = ", ".join(
        f"round({name}, 6)" if declared == "REAL" else name
        for _, name, declared, *_ in copy.rows(f"PRAGMA main.table_info({table})")
    )
    old, new = f"SELECT {columns} FROM temp.old_{table}", f"SELECT {columns} FROM main.{table}"
    differing = f"(SELECT * FROM ({old} EXCEPT {new}) UNION ALL SELECT * FROM ({new} EXCEPT {old}))"
    code = "index" if table.endswith(("search_content", "forms")) else "state"
    message = f"`{table}` differs from the records that it is derived from."
    if _damage_from(copy, f"{old} LIMIT 0"):
        return  # Its columns were altered, which the check of the schema reports.
    # The new rows are distinct, so if the old are as many and include them, they are the same.
    sizes = {copy.value(f"SELECT count(*) FROM ({query})") for query in (old, new)}
    if len(sizes) == 1 and not copy.row(f"{new} EXCEPT {old}"):
        return
    if table in _CAPSULE_COLUMN:
        rows = copy.stream(f"SELECT DISTINCT {_CAPSULE_COLUMN[table]} FROM {differing} ORDER BY 1")
        yield from finding_for((capsule_id(row[0]) for row in rows), code, message, REPAIR)
    elif copy.row(f"SELECT 1 FROM {differing}"):
        yield Finding(code, message, REPAIR)


def _damage_from(copy: Transaction, sql: str) -> str | None:
    """Run a statement, and return the message of the damage that stopped it, if any did."""
    try:
        copy.run(sql)
    except Exception as error:
        if not is_damage(error):
            raise
        return str(error) or type(error).__name__
    return None


def repair(store: Store, *, torn: bool) -> None:
    """Rebuild a store's derived tables, changing no record. `torn` says their pages are damaged."""
    if torn:
        # Dropping a torn table could free pages of a sound one. So the derived tables are only
        # let go of, and the file is rewritten without them before anything is added to it.
        with store.write() as tx:
            _unlink_tables(tx, _derived_names())
            # If this process dies here, the next one to open the store builds them.
            meta.put(tx, "index_version", 0)
            erasure.ask_for_rewrite(tx)
        with store.write():
            pass
    with store.write() as tx:
        # FTS5 will not drop an index that it cannot open, but its plain tables can be dropped.
        _unlink_tables(tx, _fts_tables())
        for name in shadow_tables():
            tx.run(f"DROP TABLE IF EXISTS {name}")
        derived.rebuild(tx)


def _unlink_tables(tx: Transaction, names: list[str]) -> None:
    """Take tables out of the schema without reading their pages, which are left unused."""
    version = tx.value("PRAGMA schema_version")
    tx.run("PRAGMA writable_schema = ON")
    try:
        sql = f"DELETE FROM sqlite_master WHERE name IN {IDS} OR tbl_name IN {IDS}"
        tx.run(sql, ids=names)
        tx.run(f"PRAGMA schema_version = {version + 1}")
    finally:
        tx.run("PRAGMA writable_schema = RESET")
