"""Assembles a view from the files in app/ into one page that asks for nothing else."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.resources import files
from itertools import chain
from string import Template

from nmemory import __version__
from nmemory.context import Context
from nmemory.export.markdown_export import ExportRequest
from nmemory.export.spool import Spool
from nmemory.records.replies import FRAMED, optional
from nmemory.records.times import timestamp
from nmemory.render.escapes import script_json, visible
from nmemory.render.note_view import NoteReader
from nmemory.store import fence_sql

_SCRIPTS = {
    "document": ("headlines.js", "trail.js", "filters.js", "document.js"),
    "visual": ("layout.js", "visual.js"),
}
_DATA = '<script id="data" type="application/jsonl">'


def page(view: str) -> str:
    """A page with no data, which waits for an MCP host to send a tool's result."""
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
    """The document view in pieces, and a warning. Its data is a head, then a line for each note."""
    fence = context.fence(request.project_id, request.project_prefix)
    with closing(Spool()) as data:
        with context.store.read() as tx:
            warning = fence_sql.unknown_project(tx, fence)
            stamp = request.stamp and timestamp(context.clock())
            head = optional(generated_at=stamp, tags=list(map(visible, tags)), warning=warning)
            notes = (note for _, note in NoteReader(context, tx).newest_first(fence, tags))
            data.add(map(script_json, chain([{**FRAMED, **head}], notes)))
        before, _, after = page("document").partition(_DATA)
        yield chain([before, _DATA], data.pieces(), [after]), warning


def _read(*names: str) -> str:
    folder = files("nmemory.export") / "app"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
