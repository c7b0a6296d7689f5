"""Paging: a list stops at a size, and `next_cursor` names the record that it stopped at."""

from collections.abc import Iterable
from typing import Annotated

import orjson

from nmemory.model.errors import invalid, quoted
from nmemory.model.limits import PAGE_BYTES
from nmemory.model.replies import Reply

Cursor = Annotated[str | None, "next_cursor of the page before"]


def position(cursor: str | None) -> int | None:
    """The number of the last record on the page before."""
    if cursor is None:
        return None
    if cursor.isascii() and cursor.isdigit() and len(cursor) < 19:
        return int(cursor)
    raise invalid(
        f"cursor {quoted(cursor)} did not come from this list.",
        "Pass next_cursor exactly as it came, or leave cursor out to start again.",
    )


def page(
    numbered: Iterable[tuple[int, Reply]], limit: int | None = None
) -> tuple[list[Reply], str | None]:
    """The first `limit` entries, or else as many as fit a page, and the cursor to the rest."""
    entries: list[Reply] = []
    size = last = 0
    for number, entry in numbered:
        size += len(orjson.dumps(entry)) + 1
        if len(entries) == limit or (limit is None and entries and size > PAGE_BYTES):
            return entries, str(last) if entries else None
        entries.append(entry)
        last = number
    return entries, None
