"""`nmemory recall`."""

from nmemory.cli.options import Parser, inside
from nmemory.cli.output import show
from nmemory.recall.retrieve import RetrieveRequest, retrieve

_EXAMPLES = """
nmemory recall "which port does staging use"
nmemory recall --terms alembic,migrations --limit 3
"""


def run(argv: list[str]) -> None:
    parser = Parser("recall", "Find evidence, or hear that there is none.", _EXAMPLES)
    parser.add_argument("question", metavar="QUESTION", nargs="*", help="in plain language")
    parser.words("--terms", "exact words or phrases, any of which may match")
    parser.number("--limit", "at most this many results")
    parser.number("--budget", "tokens to spend (default: 1500)", RetrieveRequest.token_budget)
    parser.project("all")
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.also()
    parser.json()
    options = parser.parse_args(parser.with_dashed_values(argv, "--terms"))
    if not options.question and not options.terms:
        parser.error("give a question, or --terms")
    request = RetrieveRequest(
        question=" ".join(options.question) or None,
        terms=options.terms,
        limit=options.limit,
        token_budget=options.budget,
        project_prefix=options.project_prefix,
    )
    with inside(
        options.db, options.project, default=False, create=False, also=options.also
    ) as context:
        show(retrieve(context, request), "evidence", options.json)
