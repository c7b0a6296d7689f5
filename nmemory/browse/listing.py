"""memory_list: capsules in any state, a page at a time, from the newest back."""

from typing import Annotated, NamedTuple

from nmemory.context import Context
from nmemory.model.pages import Cursor, fitting, position
from nmemory.model.records import Capsule, Kind, Tier
from nmemory.model.replies import FRAMED, Reply, optional, row
from nmemory.model.requests import ProjectId, ProjectPrefix, request
from nmemory.store import fences, listing


@request
class ListRequest:
    project_id: ProjectId = None
    project_prefix: ProjectPrefix = None
    limit: Annotated[int | None, "The newest N; default a page of 10 KB"] = None
    kind: Kind | None = None
    tier: Tier | None = None
    expired: bool | None = None
    tags: Annotated[list[str] | None, "All must be present"] = None
    cursor: Cursor = None


class Listing(NamedTuple):
    # Newest first. A page is cut by the size of its rows, so those are made already.
    capsules: list[Capsule]
    rows: list[Reply]
    next_cursor: str | None
    now: int
    warning: str | None

    def reply(self) -> Reply:
        more = optional(next_cursor=self.next_cursor, warning=self.warning)
        return {**FRAMED, "returned": len(self.rows), "entries": self.rows[::-1], **more}


def list_capsules(context: Context, request: ListRequest) -> Listing:
    fence, now = context.fence(request.project_id, request.project_prefix), context.clock()
    with context.store.read() as tx:
        numbers = listing.newest_first(
            tx,
            fence,
            now=now,
            before=position(request.cursor),
            kind=request.kind,
            tier=request.tier,
            expired=request.expired,
            tags=request.tags or (),
        )
        loaded = listing.loaded(tx, numbers)
        shown, rows, more = fitting(loaded, lambda capsule: row(capsule, now), request.limit)
        cursor = str(shown[-1].id) if more else None
        return Listing(shown, rows, cursor, now, fences.unknown_project(tx, fence))
