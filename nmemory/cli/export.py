"""`nmemory export`."""

from nmemory.cli.options import Parser, inside
from nmemory.cli.output import warn, write
from nmemory.views.export import ExportRequest, export
from nmemory.views.page import page

_EXAMPLES = """
nmemory export --no-stamp > memory.md
nmemory export --format html --project-prefix acme > memory.html
"""


def run(argv: list[str]) -> None:
    parser = Parser("export", "Write the store to stdout.", _EXAMPLES)
    parser.add_argument(
        "--format", choices=("markdown", "html"), default="markdown", help="default: markdown"
    )
    parser.project("every project")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.switch("--no-stamp", "leave out the time, so that the same store gives the same bytes")
    options = parser.parse_args(argv)
    request = ExportRequest(stamp=not options.no_stamp, project_prefix=options.project_prefix)
    with inside(options.db, options.project, default=False) as context:
        reply = export(context, request)
    if "warning" in reply:
        warn(reply["warning"])
    write(page("document", reply) if options.format == "html" else reply["markdown"])
