"""`nmemory recall`."""

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted
from nmemory.recall.recall_request import RetrieveRequest
from nmemory.recall.retrieve import retrieve

_EXAMPLES = """
nmemory recall "which port does staging use"
nmemory recall --terms alembic,migrations --limit 3
nmemory recall --path src/client.py
nmemory recall --since 1d
"""


def run(argv: list[str]) -> None:
    parser = Parser("recall", "Find evidence, or hear that there is none.", _EXAMPLES)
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
    # The words after a flag come back apart. parse_intermixed_args would be slower to start.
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
        found = retrieve(context, request)
    if not emitted(found, options.json):
        from nmemory.cli.terminal.recall import draw

        draw(found)
