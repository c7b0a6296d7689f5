"""memory_list: capsules in any state, a page at a time, from the newest back."""

from typing import Annotated

from nmemory.context import Context
from nmemory.model.pages import Cursor, page, position
from nmemory.model.records import Kind, Tier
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


def list_capsules(context: Context, request: ListRequest) -> Reply:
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
        rows = ((capsule.id, row(capsule, now)) for capsule in listing.loaded(tx, numbers))
        entries, next_cursor = page(rows, request.limit)
        return {
            **FRAMED,
            "returned": len(entries),
            "entries": entries[::-1],
            **optional(next_cursor=next_cursor, warning=fences.unknown_project(tx, fence)),
        }
