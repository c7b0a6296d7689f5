"""Assembles a view from the files in app/ into one page that asks for nothing else."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from string import Template

from nmemory import __version__
from nmemory.model.replies import Reply
from nmemory.views.escapes import script_json

_SCRIPTS = {"document": ("document.js",), "visual": ("layout.js", "visual.js")}


def page(view: str, reply: Reply | None = None) -> str:
    """Given a tool's reply, the page shows that. Otherwise it waits for an MCP host to send one."""
    return Template(_read("page.html")).substitute(
        view=view,
        version=__version__,
        style=_read("common.css", f"{view}.css"),
        script=_read("common.js", *_SCRIPTS[view]),
        reply=script_json(reply),
    )


def document_page(reply: Reply, markdown: Iterable[str]) -> Iterator[str]:
    """The page of an export, in pieces. `reply` has an empty `markdown`, which these fill."""
    before, _, after = page("document", reply).partition('"markdown":""')
    yield before + '"markdown":"'
    yield from (script_json(piece)[1:-1] for piece in markdown)
    yield '"' + after


def _read(*names: str) -> str:
    folder = files("nmemory.views") / "app"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
