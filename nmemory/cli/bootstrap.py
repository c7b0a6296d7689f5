"""`nmemory bootstrap`."""

from nmemory.cli.options import Parser, inside
from nmemory.cli.output import show
from nmemory.structure.bootstrap import BootstrapRequest, bootstrap

_EXAMPLES = """
nmemory bootstrap
nmemory bootstrap --terms deploy,staging --budget 600
"""


def run(argv: list[str]) -> None:
    parser = Parser("bootstrap", "What an agent sees at the start of a session.", _EXAMPLES)
    parser.project()
    parser.option("--project-prefix", "P", "instead, project P and those under P/")
    parser.words("--terms", "put what matches these first")
    parser.number("--budget", "tokens to spend (default: 1500)", BootstrapRequest.token_budget)
    parser.json()
    options = parser.parse_args(argv)
    request = BootstrapRequest(
        project_prefix=options.project_prefix,
        terms=options.terms,
        token_budget=options.budget,
    )
    with inside(options.db, options.project, create=False) as context:
        show(bootstrap(context, request), "briefing", options.json)
