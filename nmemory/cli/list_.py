"""`nmemory list`."""

from typing import get_args

from nmemory.browse.list_notes import ListRequest, list_capsules
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted
from nmemory.records.definitions import Kind, Tier
from nmemory.records.fences import EVERYTHING

_ABOUT = "List the newest capsules of this repository's project, and the global ones."
_EXAMPLES = """
nmemory list --kind decision
nmemory list --all --tags deploy --limit 20
"""


def run(argv: list[str]) -> None:
    parser = Parser("list", _ABOUT, _EXAMPLES)
    parser.project()
    parser.option("--project-prefix", "P", "instead, project P and those under P/")
    parser.switch("--all", "instead, every project")
    parser.choice("--kind", get_args(Kind))
    parser.choice("--tier", get_args(Tier))
    parser.words("--tags", "only those with all of these")
    parser.switch("--expired", "only those that have expired")
    parser.option("--path", "PATH", "only those on this file, or under this folder")
    parser.period()
    parser.number("--limit", "the newest N (default: a page)")
    parser.option("--cursor", "C", "go on to older ones, from where a page ended")
    parser.json()
    options = parser.parse_args(argv)
    if sum(map(bool, (options.project, options.project_prefix, options.all))) > 1:
        parser.error("give only one of --project, --project-prefix and --all")
    request = ListRequest(
        project_prefix=options.project_prefix,
        limit=options.limit,
        kind=options.kind,
        tier=options.tier,
        expired=options.expired or None,
        tags=options.tags,
        path=options.path,
        since=options.since,
        until=options.until,
        cursor=options.cursor,
    )
    with open_context(options.db, options.project, "shell", create=False) as context:
        if options.all:
            context = context._replace(default_fence=EVERYTHING)
        found = list_capsules(context, request)
    if not emitted(found, options.json):
        from nmemory.cli.terminal.listing import draw

        draw(found, context.fence(None, options.project_prefix))
