"""Cuts lists into pages of a bounded size. `next_cursor` names the record that one ends at."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from nmemory.records.errors import invalid, quoted
from nmemory.records.limits import PAGE_BYTES
from nmemory.records.replies import Reply, optional, to_text

T = TypeVar("T")
Row = TypeVar("Row", Reply, str)
Cursor = Annotated[str | None, "next_cursor of the page before"]


def parse_cursor(cursor: str | None) -> int | None:
    """Parse a cursor into the number of the last record on the page before."""
    if cursor is None:
        return None
    if cursor.isascii() and cursor.isdigit() and len(cursor) < 19:
        return int(cursor)
    raise invalid(
        f"cursor {quoted(cursor)} did not come from this list.",
        "Pass next_cursor exactly as it came, or leave cursor out to start again.",
    )


def fitting(
    items: Iterable[T], render: Callable[[T], Row], limit: int | None = None, size: int = PAGE_BYTES
) -> tuple[list[T], list[Row], bool]:
    """Return the items of one page, their rendered rows, and whether more follow.

    A page has `limit` items, or with no limit as many as fit in `size` bytes.
    """
    taken: list[T] = []
    rows: list[Row] = []
    used = 0
    for item in items:
        row = render(item)
        used += len(to_text(row).encode()) + 1
        if len(rows) == limit or (limit is None and rows and used > size):
            return taken, rows, bool(rows)
        taken.append(item)
        rows.append(row)
    return taken, rows, False


def page(name: str, numbered: Iterable[tuple[int, Reply]], total: int | None = None) -> Reply:
    """Return a reply with as many rows as fit a page, under `name`, and the cursor to the rest."""
    taken, rows, more = fitting(numbered, lambda pair: pair[1])
    counted = {} if total is None else {"total": total}
    return {name: rows, **counted, **optional(next_cursor=more and str(taken[-1][0]))}
