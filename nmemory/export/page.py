"""Builds the HTML pages for browsing notes, and the JSON data that they show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from itertools import chain
from string import Template
from typing import Annotated

from nmemory import __version__
from nmemory.context import Context, read_settings
from nmemory.export.escapes import shown
from nmemory.export.markdown_export import ExportRequest, Spool
from nmemory.export.mermaid import work_states
from nmemory.export.page_notes import NoteReader
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.ids import parse_id
from nmemory.records.limits import LISTED
from nmemory.records.replies import FRAMED, Cursor, Reply, fitting, parse_cursor, to_text
from nmemory.records.requests import request
from nmemory.records.times import DAY, timestamp
from nmemory.review.review_queue import ReviewItem, ReviewQueue
from nmemory.store import fence_sql, hook_history, paths, references
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.system.os_calls import HOME_VARIABLE, join_command
from nmemory.team import serving
from nmemory.workspace.git import Git
from nmemory.workspace.path_lookup import notes_on

_SCRIPTS = {
    "document": ("trail.js", "filters.js", "attention.js", "given.js", "document.js"),
    "visual": ("layout.js", "visual.js"),
}
_DATA = '<script id="data" type="application/jsonl">'
# A view takes the notes in pages of this size, so that the server answers others in between.
_PAGE_BYTES = 1 << 18
# In a checkout with more files than this, only those that notes name are looked up.
_MOST_TRACKED = 3_000
_WEEK = 7 * DAY


def page(view: str) -> str:
    """Return the HTML of the notes or graph viewer, with styles and scripts inlined but no data."""
    return Template(_read("page.html")).substitute(
        view=view,
        version=__version__,
        style=_read("common.css", "note.css", f"{view}.css"),
        script=_read("common.js", "host.js", "search.js", "text.js", "note.js", *_SCRIPTS[view]),
    )


@contextmanager
def exported_page(
    context: Context, request: ExportRequest, tags: Sequence[str]
) -> Iterator[tuple[Iterator[str], str | None]]:
    """Yield the HTML export in chunks, with the notes embedded as JSON lines, and any warning."""
    head = _overview(context, request, tags)
    with closing(Spool()) as data:
        with _reading(context, request, tags) as (reader, notes):
            newest = map(reader.read, sorted(chain(*notes.values()), reverse=True))
            data.add(_script_json(head), map(_script_json, newest))
        before, _, after = page("document").partition(_DATA)
        yield chain([before, _DATA], data.pieces(), [after]), head.get("warning")


@request
class NotesRequest(ExportRequest):
    id: Annotated[str | None, "Only this note, and those that it links to"] = None
    cursor: Cursor = None


def notes_for_view(context: Context, request: NotesRequest) -> Reply:
    """Return JSON for the HTML viewer: one note and those it links to, or a page of notes."""
    with _reading(context, request) as (reader, sides):
        if request.id:
            note = reader.by_id(request.id)
            ends = dict.fromkeys(parse_id("cap", name) for _, name, _ in note.get("links", ()))
            linked = [end for end in ends if end and references.in_reach(reader.tx, end)][:LISTED]
            return {**FRAMED, "notes": [note, *fitting(linked, reader.read, size=_PAGE_BYTES)[1]]}
        before = parse_cursor(request.cursor)
        rest = sorted((n for n in chain(*sides.values()) if not before or n < before), reverse=True)
        taken, notes, more = fitting(rest, reader.read, size=_PAGE_BYTES)
    head = {**FRAMED, "next_cursor": str(taken[-1])} if more else _overview(context, request)
    return head | {"notes": notes}


def first_notes_for_view(context: Context, request: ExportRequest) -> Reply:
    """Return the first page of notes as JSON, for the HTML viewer that an MCP host displays."""
    return notes_for_view(context, NotesRequest(**vars(request)))


@contextmanager
def _reading(
    context: Context, request: ExportRequest, tags: Sequence[str] = ()
) -> Iterator[tuple[NoteReader, dict[Transaction, set[int]]]]:
    """Yield a note reader, and the ids to export from the user's store and the shared notes."""
    fence = context.fence(request.project_id, request.project_prefix)
    with serving.reading(context, fence) as team, context.read(fence) as tx:
        sides = [tx, team.notes.tx] if team.notes else [tx]
        chosen = {side: request.chosen(side, context.clock(), tags) for side in sides}
        yield NoteReader(context, tx, team), chosen


def _overview(context: Context, request: ExportRequest, tags: Sequence[str] = ()) -> Reply:
    """Return the HTML page's summary data: notes by file, tasks, review queue and hook log."""
    with _reading(context, request, tags) as (reader, notes):
        tx, fence, now = reader.tx, reader.tx.reach, context.clock()
        head = shown(
            generated_at=request.stamp and timestamp(now),
            tags=tags,
            warning=fence_sql.unknown_project(tx, fence),
            team_notice=reader.team.notice,
            files=_notes_by_file(context, fence, notes),
            work=[pair for pair in work_states(tx, fence, now).items() if pair[0] in notes[tx]],
        )
        log = [row for row in hook_history.deliveries(tx) if fence.admits(row.project)]
    queue = ReviewQueue(context, fence)
    head["review"] = [_review_item(item) for item in queue if item.capsule.id in notes[tx]]
    if request.stamp and not tags:
        head["given"] = [(timestamp(row.at), [*row.notes]) for row in log if row.at >= now - _WEEK]
    return FRAMED | head | shown(to_mend=queue.warning()) | {"flags": _verb_flags(context, fence)}


def _review_item(item: ReviewItem) -> Reply:
    """Return a review entry as JSON, with git's diff but no current lines, which may be private."""
    renewal, rivals = item.renewal, [(reason, rival.id) for reason, rival in item.rivals]
    fields = shown(id=item.note.id, reasons=item.reasons, rivals=rivals)
    if not renewal or renewal.state not in item.reasons:
        return fields
    # `confirm` finds the lines by itself, unless git cannot follow them or none are left.
    needs_anchor = renewal.is_by_number or not renewal.anchor
    flag = f"--anchor={join_command([renewal.anchor or 'confirmed by its owner'])}"
    change = renewal.found.change() if renewal.found else {}
    return fields | shown(**change, anchor_now=renewal.anchor, anchor_flag=needs_anchor and flag)


def _verb_flags(context: Context, fence: Fence) -> str:
    """Return the shell flags that point an `nmemory` command at this call's store and projects."""
    flags = [] if context.is_auto else [f"--project={context.project}"]
    if fence == EVERYTHING or fence != context.default_fence:
        flags.append("--all")
    usual = read_settings(environ={HOME_VARIABLE: context.variable(HOME_VARIABLE) or "/"})
    if context.store.path != usual.db:
        flags += ["--db", context.store.path]
    return join_command(flags)


def _notes_by_file(
    context: Context, fence: Fence, notes: dict[Transaction, set[int]]
) -> list[tuple[tuple[int, ...], list[str]]]:
    """Group file and folder paths by the set of notes that `recall --path` finds for each."""
    known = {path for tx in notes for path in paths.known(tx, list(notes[tx]))}
    if context.repository and any(paths.applies_to(tx, notes[tx]) for tx in notes):
        with debug.ignoring(NMemoryError):
            tracked = Git(context.repository.root, context.environ).tracked()
            known.update(tracked if len(tracked) <= _MOST_TRACKED else ())
    known |= {path[:end] for path in known for end, char in enumerate(path) if char == "/"}
    by_notes = defaultdict(list)
    for path in sorted(known - {""}):
        with debug.ignoring(NMemoryError):
            found = (notes[tx] & notes_on(tx, fence, context.roots, path) for tx in notes)
            by_notes[tuple(sorted(chain(*found)))].append(path)
    return [pair for pair in by_notes.items() if pair[0]]


def _script_json(value: object) -> str:
    """Return a value as JSON that cannot end the `<script>` element that holds it."""
    return to_text(value).replace("<", "\\u003c")


def _read(*names: str) -> str:
    folder = files("nmemory.export") / "app"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
