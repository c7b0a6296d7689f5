"""`nmemory bootstrap`."""

from nmemory.cli.options import Parser, opened
from nmemory.cli.output import emit
from nmemory.structure.bootstrap import BootstrapRequest, bootstrap

_EXAMPLES = """
nmemory bootstrap --project-prefix acme
nmemory bootstrap --terms deploy,staging --budget 600
"""


def run(argv: list[str]) -> None:
    parser = Parser("bootstrap", "What an agent sees at the start of a session.", _EXAMPLES)
    parser.option("--project-prefix", "P", "only project P and those under P/")
    parser.add_argument(
        "--terms", action="append", default=[], metavar="A,B", help="put what matches these first"
    )
    parser.number("--budget", "tokens to spend (default: 1500)", BootstrapRequest.token_budget)
    options = parser.parse_args(argv)
    request = BootstrapRequest(
        project_prefix=options.project_prefix,
        terms=[term for given in options.terms for term in given.split(",")],
        token_budget=options.budget,
    )
    with opened(options.db) as context:
        emit(bootstrap(context, request))
