"""memory_list: lists notes in any state, a page at a time, from the newest back."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Annotated, Literal

from nmemory.context import Context, matches_elsewhere
from nmemory.records.definitions import Capsule, Kind, Tier
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.paging import Cursor, fitting, parse_cursor
from nmemory.records.replies import FRAMED, Reply, listing_row, one_warning, optional
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.records.times import parse_range
from nmemory.store import listing
from nmemory.store.transaction import Transaction
from nmemory.workspace.path_lookup import notes_on


@request
class ListRequest:
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    limit: Annotated[int | None, "The newest N; default a page of 10 KB"] = None
    kind: Kind | None = None
    tier: Tier | None = None
    expired: bool | None = None
    tags: Annotated[list[str] | None, "All must be present"] = None
    since: Annotated[str | None, "Earliest valid_from: 2026-03-01 or 7d"] = None
    until: str | None = None
    path: Annotated[str | None, "Only those on this file or folder"] = None
    cursor: Cursor = None
    without: Annotated[Literal["asked_as"] | None, "Only those that lack it"] = None


class NotePage:
    """memory_list's result: one page of notes, newest first, and the cursor to older ones."""

    def __init__(self, context: Context, tx: Transaction, request: ListRequest) -> None:
        fence, self.now = context.fence(request.project_id, request.project_prefix), context.clock()
        matching, as_row = listed(context, tx, fence, request), partial(listing_row, now=self.now)
        self.capsules, self.rows, more = fitting(matching, as_row, request.limit)
        self.next_cursor = str(self.capsules[-1].id) if more else None
        self.warning = context.read_warning(tx, fence)
        if not (self.capsules or request.cursor) and context.has_notes_elsewhere(tx, fence):
            count = sum(1 for _ in _matching(context, tx, EVERYTHING, request))
            self.warning = one_warning(self.warning, matches_elsewhere(count))

    def reply(self) -> Reply:
        more = optional(next_cursor=self.next_cursor, warning=self.warning)
        return {**FRAMED, "returned": len(self.rows), "entries": self.rows[::-1], **more}


def list_capsules(context: Context, request: ListRequest) -> NotePage:
    """Return one page of the notes that pass the request's filters."""
    with context.store.read() as tx:
        return NotePage(context, tx, request)


def listed(
    context: Context, tx: Transaction, fence: Fence, request: ListRequest
) -> Iterator[Capsule]:
    """Yield the notes that pass the request's filters, newest first, reading them on demand."""
    return listing.loaded(tx, _matching(context, tx, fence, request))


def _matching(
    context: Context, tx: Transaction, fence: Fence, request: ListRequest
) -> Iterable[int]:
    now, path = context.clock(), (request.path or "").strip()
    return listing.newest_first(
        tx,
        fence,
        now=now,
        before=parse_cursor(request.cursor),
        kind=request.kind,
        tier=request.tier,
        expired=request.expired,
        tags=request.tags or (),
        between=parse_range(request.since, request.until, now),
        without_wordings=request.without == "asked_as",
        only=notes_on(tx, fence, context.roots, path) if path else None,
    )
