"""From format 1 to format 2. The new labels need no change to any table."""

from nmemory.store import schema
from nmemory.store.transaction import Transaction

_NEW_COLUMNS = {
    "attestations": ("branch", '"commit"'),
    "sessions": ("forgotten_at", "forgotten_stamp", "reason"),
    "tombstones": ("undone",),
}
# Whatever else the files in sql/ make is new in format 2.
_FORMAT_1_TABLES = frozenset(
    """capsules attestations labels edges tombstones aliases sessions outcomes preferences turns
    meta journal clones shown usage misses forgotten_words vectors imported retired_by_import
    search forms turn_search state tagged loop_edges counts state_sorts""".split()  # noqa: SIM905
)


def upgrade(tx: Transaction, backup: str) -> None:
    for table, columns in _NEW_COLUMNS.items():
        for column in columns:
            tx.run(f"ALTER TABLE {table} ADD COLUMN {column} TEXT")
    tx.run("ALTER TABLE turns ADD COLUMN local_only INTEGER NOT NULL DEFAULT 0")
    for made in schema.objects(*schema.CANONICAL):
        if made.sort == "TRIGGER" or made.table not in _FORMAT_1_TABLES:
            tx.run(made.sql)
    schema.mark_format(tx, 2)


def add_stand_ins(tx: Transaction, path: str) -> bool:
    """Lets the queries of format 2 read a file that has not been upgraded or indexed again.

    The new columns are NULL or 0, and the new tables empty. They are temporary, so the file stays
    as it is, and they go when the transaction is rolled back. Returns whether the file needs them.
    """
    is_format_1 = schema.format_of(tx, path) == 1
    if not is_format_1 and schema.is_indexed(tx):
        return False
    if is_format_1:
        for table, columns in _NEW_COLUMNS.items():
            nulls = ", ".join(f"NULL AS {column}" for column in columns)
            tx.run(f"CREATE TEMP VIEW {table} AS SELECT *, {nulls} FROM main.{table}")
        tx.run("CREATE TEMP VIEW turns AS SELECT *, 0 AS local_only FROM main.turns")
    present = _FORMAT_1_TABLES.union(tx.column("SELECT name FROM main.sqlite_master"))
    for made in schema.objects(*schema.CANONICAL, *schema.DERIVED):
        if made.table not in present:
            tx.run(made.sql.replace(f"{made.sort} {made.name}", f"{made.sort} temp.{made.name}", 1))
    return True
