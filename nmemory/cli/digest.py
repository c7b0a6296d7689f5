"""`nmemory digest`."""

from nmemory.browse.digest import DigestRequest, digest
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted


def run(argv: list[str]) -> None:
    parser = Parser("digest", "The store at a glance.", "nmemory digest --project-prefix acme")
    parser.project("all")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "search") as context:
        found = digest(context, DigestRequest(project_prefix=options.project_prefix))
    if not emitted(found, options.json):
        from nmemory.cli.terminal.digest import draw

        draw(found)
