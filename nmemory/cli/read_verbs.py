"""The verbs that look notes up: `recall`, `get`, `list`, `bootstrap` and `digest`.

Scripts run these in loops, so each verb imports its own handler, and loads no neighbour's.
"""

import re
from typing import get_args

from nmemory.cli.options import Parser, not_blank, open_context
from nmemory.cli.terminal import show
from nmemory.records.definitions import Kind, Tier
from nmemory.records.fences import EVERYTHING

_RECALL_EXAMPLES = """
nmemory recall "which port does staging use"
nmemory recall --terms alembic,migrations --limit 3
nmemory recall --path src/client.py
nmemory recall --since 1d
"""


def run_recall(argv: list[str]) -> None:
    from nmemory.recall.recall_request import RetrieveRequest
    from nmemory.recall.retrieve import retrieve

    parser = Parser("recall", "Find evidence, or hear that there is none.", _RECALL_EXAMPLES)
    parser.add_argument("question", metavar="QUESTION", nargs="*", help="in plain language")
    parser.words("--terms", "exact words or phrases, any of which may match")
    parser.option("--path", "PATH", "the notes on this file, or under this folder")
    parser.number("--limit", "at most this many results")
    parser.number("--budget", "tokens to spend (default: 1500)", RetrieveRequest.token_budget)
    parser.period()
    parser.switch("--transcripts", "also search the turns of sessions")
    parser.project("all")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.also()
    parser.json()
    # A question's words after a flag end up in `later`. parse_intermixed_args starts slower.
    options, later = parser.parse_known_args(parser.with_dashed_values(argv, "--terms"))
    if unknown := [word for word in later if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.question += later
    if not (options.question or options.terms or options.path or options.since or options.until):
        parser.error("give a question, --terms, --path, --since or --until")
    request = RetrieveRequest(
        question=" ".join(options.question) or None,
        terms=options.terms,
        path=options.path,
        since=options.since,
        until=options.until,
        include_transcripts=options.transcripts,
        limit=options.limit,
        token_budget=options.budget,
        project_prefix=options.project_prefix,
    )
    with open_context(
        options.db, options.project, "search", create=False, also=options.also
    ) as context:
        result = retrieve(context, request)
    show("recall", result, options.json)


_GET_ABOUT = (
    "Show one capsule in full, whatever its project or state, or a topic's current version."
)
_GET_EXAMPLES = """
nmemory get cap-7
nmemory get cap-7 | jq -r .capsule.content
nmemory get release-steps
"""
# Anything else is taken for a topic.
_LIKE_AN_ID = r"@.*|(?i:cap-|sess-|out-|pref-)?[0-9][-:0-9]*"


def run_get(argv: list[str]) -> None:
    from nmemory.browse.get import GetRequest, get

    parser = Parser("get", _GET_ABOUT, _GET_EXAMPLES)
    parser.add_argument(
        "id", metavar="ID", nargs="?", type=not_blank, help="as in cap-7, or a topic"
    )
    parser.option("--topic", "NAME", "a topic, even if its name looks like an id")
    parser.project()
    parser.option("--cursor", "CURSOR", "show the earlier part of a long history")
    parser.also()
    parser.json()
    options = parser.parse_args(argv)
    if bool(options.id) == bool(options.topic):
        parser.error("give either an ID or --topic")
    if options.id and re.fullmatch(_LIKE_AN_ID, options.id):
        request = GetRequest(id=options.id, cursor=options.cursor)
    else:
        request = GetRequest(topic=options.topic or options.id, cursor=options.cursor)
    # A topic is looked for where `remember` would have stored it.
    with open_context(
        options.db,
        options.project,
        "shell" if request.topic else "server",
        create=False,
        also=options.also,
    ) as context:
        result = get(context, request)
    show("get", result, options.json)


_LIST_ABOUT = "List the newest capsules of this repository's project, and the global ones."
_LIST_EXAMPLES = """
nmemory list --kind decision
nmemory list --all --tags deploy --limit 20
"""


def run_list(argv: list[str]) -> None:
    from nmemory.browse.list_notes import ListRequest, list_capsules

    parser = Parser("list", _LIST_ABOUT, _LIST_EXAMPLES)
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
        result = list_capsules(context, request)
    show("list", result, options.json, fence=context.fence(None, options.project_prefix))


_BOOTSTRAP_EXAMPLES = """
nmemory bootstrap
nmemory bootstrap --terms deploy,staging --budget 600
"""


def run_bootstrap(argv: list[str]) -> None:
    from nmemory.browse.bootstrap import BootstrapRequest, bootstrap

    parser = Parser(
        "bootstrap", "What an agent sees at the start of a session.", _BOOTSTRAP_EXAMPLES
    )
    parser.project()
    parser.option("--project-prefix", "P", "instead, project P and those under P/")
    parser.words("--terms", "put what matches these first")
    parser.number("--budget", "tokens to spend (default: 1500)", BootstrapRequest.token_budget)
    parser.json()
    options = parser.parse_args(parser.with_dashed_values(argv, "--terms"))
    request = BootstrapRequest(
        project_prefix=options.project_prefix,
        terms=options.terms,
        token_budget=options.budget,
    )
    with open_context(options.db, options.project, "bootstrap", create=False) as context:
        pack = bootstrap(context, request)
    show("bootstrap", pack, options.json)


def run_digest(argv: list[str]) -> None:
    from nmemory.browse.digest import DigestRequest, digest

    parser = Parser("digest", "The store at a glance.", "nmemory digest --project-prefix acme")
    parser.project("all")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "search", create=False) as context:
        result = digest(context, DigestRequest(project_prefix=options.project_prefix))
    show("digest", result, options.json)
