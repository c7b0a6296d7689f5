"""memory_list: lists notes in any state, a page at a time, from the newest back."""

import heapq
from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from nmemory.context import Context, matches_elsewhere
from nmemory.records import replies
from nmemory.records.definitions import Capsule, Kind, Tier
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import is_shared
from nmemory.records.replies import FRAMED, Cursor, Reply, one_warning, optional
from nmemory.records.requests import ProjectId, ProjectPrefix, request
from nmemory.records.times import instant, parse_range
from nmemory.store import listing
from nmemory.store.transaction import Transaction
from nmemory.team import serving
from nmemory.workspace.evidence import Evidence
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
    """memory_list's result: a page of the user's and the team's notes, and the next cursor.

    A cursor is the number of the last own note so far, then a dash and the count of shared ones.
    """

    def __init__(
        self,
        context: Context,
        tx: Transaction,
        team: serving.Team,
        request: ListRequest,
        as_line: Callable[[Capsule], str] | None = None,
    ) -> None:
        fence, self.now = context.fence(request.project_id, request.project_prefix), context.clock()
        last_own, _, shared_so_far = (request.cursor or "0").partition("-")
        before, skipped = (
            replies.parse_cursor(last_own) or 0,
            replies.parse_cursor(shared_so_far or None) or 0,
        )
        own = listing.loaded(tx, _matching(context, tx, fence, request, before))
        self._team, shared = team.notes, []
        # No tool can give a shared note what it lacks.
        if team.notes and not request.without:
            in_team = context._replace(roots=team.notes.roots)
            numbers = _matching(in_team, team.notes.tx, fence, request)
            shared = sorted(listing.loaded(team.notes.tx, numbers), key=_stored_at, reverse=True)
        notes = heapq.merge(own, shared[skipped:], key=_stored_at, reverse=True)
        render: Callable[[Capsule], Any] = as_line or self._row
        self.capsules, self.rows, more = replies.fitting(notes, render, request.limit)
        numbers = [capsule.id for capsule in self.capsules if not is_shared(capsule.id)]
        skipped += len(self.capsules) - len(numbers)
        cursor = f"{min(numbers, default=before)}" + (f"-{skipped}" if skipped else "")
        self.next_cursor = cursor if more else None
        self.warning = one_warning(context.read_warning(tx, fence), team.notice)
        if not (self.capsules or request.cursor) and context.has_notes_elsewhere(tx, fence):
            count = sum(1 for _ in _matching(context, tx, EVERYTHING, request))
            self.warning = one_warning(self.warning, matches_elsewhere(count))

    def reply(self) -> Reply:
        more = optional(next_cursor=self.next_cursor, warning=self.warning)
        return {**FRAMED, "returned": len(self.rows), "entries": self.rows[::-1], **more}

    def _row(self, capsule: Capsule) -> Reply:
        row = replies.listing_row(capsule, self.now)
        if self._team and is_shared(capsule.id):
            row |= Evidence.of(capsule).labelled(self._team.tx).shared_fields()
        return row


def list_capsules(context: Context, request: ListRequest) -> NotePage:
    """Return one page of the notes that pass the request's filters."""
    fence = context.fence(request.project_id, request.project_prefix)
    with serving.reading(context, fence) as team, context.store.read() as tx:
        return NotePage(context, tx, team, request)


def _stored_at(capsule: Capsule) -> int:
    return instant(capsule.created_at)


def _matching(
    context: Context, tx: Transaction, fence: Fence, request: ListRequest, before: int = 0
) -> Iterable[int]:
    now, path = context.clock(), (request.path or "").strip()
    return listing.newest_first(
        tx,
        fence,
        now=now,
        before=before,
        kind=request.kind,
        tier=request.tier,
        expired=request.expired,
        tags=request.tags or (),
        between=parse_range(request.since, request.until, now),
        without_wordings=request.without == "asked_as",
        only=notes_on(tx, fence, context.roots, path) if path else None,
    )
