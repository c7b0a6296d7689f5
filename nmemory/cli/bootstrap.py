"""`nmemory bootstrap`."""

from nmemory.browse.bootstrap import BootstrapRequest, bootstrap
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted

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
    with open_context(options.db, options.project, "bootstrap", create=False) as context:
        pack = bootstrap(context, request)
    if not emitted(pack, options.json):
        from nmemory.cli.terminal.bootstrap import draw

        draw(pack)
