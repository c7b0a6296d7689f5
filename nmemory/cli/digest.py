"""`nmemory digest`."""

import os

from nmemory.browse.digest import DigestRequest, digest
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted, warn
from nmemory.context import THROWAWAY, read_settings


def run(argv: list[str]) -> None:
    parser = Parser("digest", "The store at a glance.", "nmemory digest --project-prefix acme")
    parser.project("all")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.json()
    options = parser.parse_args(argv)
    # Unlike the other verbs that only read, it creates the store, and scripts rely on that.
    path = read_settings(options.db, options.project).db
    is_new = path != THROWAWAY and not os.path.exists(path)
    with open_context(options.db, options.project, "search") as context:
        found = digest(context, DigestRequest(project_prefix=options.project_prefix))
        if is_new:
            warn(f"There was no store at {path}, so an empty one was created.")
    if not emitted(found, options.json):
        from nmemory.cli.terminal.digest import draw

        draw(found)
