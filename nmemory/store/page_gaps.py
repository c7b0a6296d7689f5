"""Reads the unused middle of pages, where SQLite leaves the bytes of rows that it has moved."""

import os
import struct
from collections.abc import Iterator
from functools import cache

from nmemory.records.tables import TABLES
from nmemory.store.transaction import IDS, Transaction, listed
from nmemory.system import os_calls

# Large tables of numbers and hashes, which are not worth searching.
_WITHOUT_TEXT = {"state", "subjects", "forms", "edges", "journal", "tagged", "usage", "vectors"}
_INTERIOR_PAGES = (0x02, 0x05)


def read(tx: Transaction, path: str) -> str:
    """All of them, as text. It reads the file itself, so the WAL must be empty."""
    status = os.stat(path)
    handle = _handle(path, status.st_dev, status.st_ino)
    size = tx.value("PRAGMA page_size")
    erased = (f"{table.name}.{field.column}" for table in TABLES.values() for field in table.erased)
    holds_text = f"""SELECT 1 FROM pragma_index_info(m.name) i
        WHERE m.tbl_name || '.' || i.name IN {IDS}"""
    trees = tx.rows(
        f"""SELECT name, rootpage FROM sqlite_master m
        WHERE rootpage AND (type = 'table' OR EXISTS ({holds_text}))""",
        listed(erased),
    )
    roots = [root for name, root in trees if name not in _WITHOUT_TEXT]
    return as_text(b" ".join(_gaps(handle, size, roots)))


def as_text(data: bytes) -> str:
    """How these bytes would read if they were left in a gap."""
    return data.replace(b"\0", b"").decode(errors="ignore")


def _gaps(handle: int, size: int, roots: list[int]) -> Iterator[bytes]:
    """What lies between the cell pointers and the cells, on every page of these b-trees."""
    blank = bytes(size)
    waiting, seen = roots, set()
    while waiting:
        number = waiting.pop()
        page = os_calls.read_at(handle, size, (number - 1) * size) if number else b""
        if number in seen or len(page) < size:
            continue
        seen.add(number)
        sort, _, cells, start = struct.unpack_from(">BHHH", page)
        header = 12 if sort in _INTERIOR_PAGES else 8
        gap = page[header + 2 * cells : start or size]
        if not blank.startswith(gap):
            yield gap.replace(b"\0", b"")
        if sort in _INTERIOR_PAGES and header + 2 * cells <= size:
            pointers = (8, *struct.unpack_from(f">{cells}H", page, header))
            waiting += [int.from_bytes(page[at : at + 4]) for at in pointers]


@cache
def _handle(path: str, device: int, inode: int) -> int:
    """Kept open for good: closing any descriptor of the file drops this process's locks on it."""
    return os.open(path, os.O_RDONLY)
