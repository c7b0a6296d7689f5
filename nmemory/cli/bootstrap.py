"""`nmemory bootstrap`."""

from nmemory.browse.bootstrap import BootstrapRequest, bootstrap
from nmemory.cli.options import Parser, inside
from nmemory.cli.output import show
from nmemory.model.fences import EVERYTHING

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
    options = parser.parse_args(parser.with_dashed_values(argv, "--terms"))
    request = BootstrapRequest(
        project_prefix=options.project_prefix,
        terms=options.terms,
        token_budget=options.budget,
    )
    with inside(options.db, options.project, create=False) as context:
        if context.is_auto and not (options.project or context.repository):
            # There is no project to infer, so it reads as a server that was given none.
            context.default_fence = EVERYTHING
        show(bootstrap(context, request), "bootstrap", options.json)
