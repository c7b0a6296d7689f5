"""Checks what is derived by deriving it again in the copy, and comparing the two."""

from collections.abc import Iterator

from nmemory.model.findings import REPAIR, Finding, finding_for
from nmemory.model.ids import capsule_id
from nmemory.store import derived, schema
from nmemory.store.audit import layout, repair
from nmemory.store.errors import is_damage
from nmemory.store.transaction import Transaction

# The column that names a capsule, in the tables that have one.
_CAPSULE = {"search_content": "id", "state": "id", "tagged": "capsule", "loop_edges": "to_id"}
_WORD_INDEX = ("search_content", "turn_search_content", "forms")
_TOTALS = (
    "SELECT name, value FROM meta WHERE value <> 0 AND name NOT IN ('index_version', 'stemmer')"
)


def differences(copy: Transaction, *, torn: bool) -> Iterator[Finding]:
    """`torn` says that derived pages are damaged, so that their rows are not worth reading."""
    kept = []
    if not torn:
        present = copy.column("SELECT name FROM sqlite_master")
        for name in filter(present.__contains__, layout.fts_tables()):
            if problem := _failure(copy, f"INSERT INTO {name} ({name}) VALUES ('integrity-check')"):
                yield Finding("index", f"The word index `{name}` is unsound: {problem}.", REPAIR)
        # What another version derived is no damage: the next write derives it again.
        for name in _tables() if schema.is_indexed(copy) else ():
            if not _failure(copy, f"CREATE TEMP TABLE old_{name} AS SELECT * FROM main.{name}"):
                kept.append(name)
    totals = set(copy.rows(_TOTALS))
    repair.abandon(copy, layout.derived_names())
    if torn:
        copy.run("VACUUM")
    copy.run("BEGIN")
    derived.rebuild(copy)
    copy.run("COMMIT")
    for name in kept:
        yield from _compared(copy, name)
    wrong = sorted({str(name) for name, _ in totals ^ set(copy.rows(_TOTALS))})
    yield from finding_for(wrong, "totals", "Running totals differ from the records.", REPAIR)


def _tables() -> list[str]:
    """The derived tables whose rows follow from the records alone, whatever their history."""
    tables = [made.name for made in schema.objects(*schema.DERIVED) if made.sort == "TABLE"]
    return [f"{name}_content" if name in layout.fts_tables() else name for name in tables]


def _compared(copy: Transaction, table: str) -> Iterator[Finding]:
    # The last bit of a logarithm may depend on the machine that took it.
    columns = ", ".join(
        f"round({name}, 6)" if declared == "REAL" else name
        for _, name, declared, *_ in copy.rows(f"PRAGMA main.table_info({table})")
    )
    old, new = f"SELECT {columns} FROM temp.old_{table}", f"SELECT {columns} FROM main.{table}"
    differing = f"(SELECT * FROM ({old} EXCEPT {new}) UNION ALL SELECT * FROM ({new} EXCEPT {old}))"
    code = "index" if table in _WORD_INDEX else "state"
    message = f"`{table}` differs from the records that it is derived from."
    if _failure(copy, f"{old} LIMIT 0"):
        return  # Its columns were altered, which the check of the schema reports.
    if table in _CAPSULE:
        rows = copy.stream(f"SELECT DISTINCT {_CAPSULE[table]} FROM {differing} ORDER BY 1")
        yield from finding_for((capsule_id(row[0]) for row in rows), code, message, REPAIR)
    elif copy.row(f"SELECT 1 FROM {differing}"):
        yield Finding(code, message, REPAIR)


def _failure(copy: Transaction, sql: str) -> str | None:
    try:
        copy.run(sql)
    except Exception as error:
        if not is_damage(error):
            raise
        return str(error) or type(error).__name__
    return None
