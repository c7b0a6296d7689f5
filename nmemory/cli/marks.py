"""What `confirm`, `done`, `archive` and `pin` share."""

from collections.abc import Callable, Sequence

from nmemory.cli.options import Parser, filled, open_context
from nmemory.cli.output import emitted
from nmemory.context import Context
from nmemory.review.owner_verbs import Marks


def parser_of(verb: str, about: str, reverse: str, examples: str = "") -> Parser:
    parser = Parser(verb, about, f"nmemory {verb} cap-7\nnmemory {verb} --undo cap-7{examples}")
    parser.add_argument("ids", metavar="ID", nargs="+", type=filled, help="as in cap-7")
    parser.switch("--undo", reverse)
    parser.json()
    return parser


def run_mark(
    parser: Parser, argv: list[str], mark: Callable[[Context, Sequence[str], bool], Marks]
) -> None:
    options = parser.parse_intermixed_args(argv)
    with open_context(options.db, create=False) as context:
        report(mark(context, options.ids, options.undo), options.json)


def report(marks: Marks, as_json: bool) -> None:
    if not emitted(marks, as_json):
        from nmemory.cli.terminal.marks import draw

        draw(marks)
