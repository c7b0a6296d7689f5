"""Rules about the source that no linter knows."""

import re
from pathlib import Path

import nmemory
from nmemory.records.tables import TABLES

SOURCE = {path: path.read_text() for path in Path(nmemory.__file__).parent.rglob("*.py")}


def files_with(pattern):
    return {path.name for path, text in SOURCE.items() if re.search(pattern, text)}


def test_every_insert_names_its_columns():
    assert files_with(r"INSERT (OR \w+ )?INTO \S+ (VALUES|SELECT)") == set()


def test_posix_calls_are_in_one_module():
    calls = r"\bfcntl\b|\bos\.(pread|fchown|fchmod|kill|killpg|uname|fork)\b|SIGHUP|SIGKILL"
    assert files_with(calls) == {"os_calls.py"}


def test_files_are_put_in_place_by_one_module():
    assert files_with(r"\bos\.replace\(") == {"scratch.py"}


def test_no_group_in_a_pattern_is_possessive():
    """Python matches `(...)++` wrongly up to 3.11.4. The atomic `(?>(...)+)` means the same."""
    assert files_with(r"(?<!\\)\)([*+?]|\{+[\d,]+\}+)\+") == set()


def test_every_column_that_syncs_is_declared(memory):
    with memory.store.read() as tx:
        for row, table in TABLES.items():
            columns = set(tx.column("SELECT name FROM pragma_table_info(?)", (table.name,)))
            assert columns - {"id", "capsule"} == set(row._fields) - {"capsule"}
