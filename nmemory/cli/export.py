"""`nmemory export`."""

import sys

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import in_verbs, warn, write
from nmemory.views.export import ExportRequest, export
from nmemory.views.page import page

_EXAMPLES = """
nmemory export --no-stamp > memory.md
nmemory export --format html --project-prefix acme > memory.html
nmemory export --format dump > memory.jsonl
"""


def run(argv: list[str]) -> None:
    parser = Parser("export", "Write the store to stdout.", _EXAMPLES)
    parser.choice("--format", ("markdown", "html", "dump"), "markdown")
    parser.project("every project")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.switch("--no-stamp", "leave out the time, so that the same store gives the same bytes")
    options = parser.parse_args(argv)
    if options.format == "dump":
        if options.project or options.project_prefix:
            parser.error("a dump is of the whole store; choose a project with `merge --project`")
        _dump(options.db)
        return
    request = ExportRequest(stamp=not options.no_stamp, project_prefix=options.project_prefix)
    with open_context(options.db, options.project, "search") as context:
        document = export(context, request)
    if document.warning:
        warn(in_verbs(document.warning))
    write(page("document", document.reply()) if options.format == "html" else document.markdown)


def _dump(db: str | None) -> None:
    from nmemory.exchange.dump import write_dump

    with open_context(db, create=False) as context:
        write_dump(context, sys.stdout.buffer)
