"""Builds the HTML pages, each one self-contained file, from the scripts and styles in app/."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from itertools import chain
from string import Template

from nmemory import __version__
from nmemory.context import Context
from nmemory.export.escapes import script_json, visible
from nmemory.export.markdown_export import ExportRequest, Spool
from nmemory.export.page_notes import NoteReader, NotesRequest, notes_for_view
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, headline, optional
from nmemory.records.times import timestamp
from nmemory.store import fence_sql

_SCRIPTS = {
    "document": ("trail.js", "filters.js", "document.js"),
    "visual": ("layout.js", "visual.js"),
}
_DATA = '<script id="data" type="application/jsonl">'
# What a note loses with the rest of its text, in a view that cannot ask for it whole.
_DETAILS = ("earlier", "asked_as", "applies_to", "when", "proof_hint", "stale_if")


def page(view: str) -> str:
    """Return a view's HTML with no data in it. It waits for an MCP host to send a result."""
    return Template(_read("page.html")).substitute(
        view=view,
        version=__version__,
        style=_read("common.css", "note.css", f"{view}.css"),
        script=_read("common.js", "host.js", "search.js", "note.js", *_SCRIPTS[view]),
    )


@contextmanager
def exported_page(
    context: Context, request: ExportRequest, tags: Sequence[str]
) -> Iterator[tuple[Iterator[str], str | None]]:
    """Yield the pieces of an HTML page that embeds the notes, and any warning.

    The embedded data is a line of JSON as a head, then one for each note.
    """
    fence = context.fence(request.project_id, request.project_prefix)
    with closing(Spool()) as data:
        with context.read(fence) as tx:
            warning = fence_sql.unknown_project(tx, fence)
            stamp = request.stamp and timestamp(context.clock())
            head = optional(generated_at=stamp, tags=list(map(visible, tags)), warning=warning)
            found = (note for _, note in NoteReader(context, tx).newest_first(fence, tags))
            withheld = set(map(capsule_id, request.withheld(tx)))
            notes = (note for note in found if note["id"] not in withheld)
            data.add(script_json({**FRAMED, **head}), map(script_json, notes))
        before, _, after = page("document").partition(_DATA)
        yield chain([before, _DATA], data.pieces(), [after]), warning


def first_lines_for_view(context: Context, request: ExportRequest) -> Reply:
    """Return the newest notes cut to their first lines, for a host whose views call no tools."""
    newest = NotesRequest(project_id=request.project_id, project_prefix=request.project_prefix)
    reply = notes_for_view(context, newest)
    return reply | {"notes": list(map(_first_line, reply["notes"]))}


def _first_line(note: Reply) -> Reply:
    links = [[label, other] for label, other, _ in note.get("links", ())]
    kept = {name: value for name, value in note.items() if name not in _DETAILS}
    return kept | optional(text=headline(note.get("text", "")), links=links)


def _read(*names: str) -> str:
    folder = files("nmemory.export") / "app"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
