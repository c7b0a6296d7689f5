"""The verbs that mark stored notes: `confirm`, `done`, `archive`, `pin` and `relate`."""

from collections.abc import Callable, Sequence
from typing import get_args

from nmemory.capture.relate import RelateRequest, relate
from nmemory.cli.options import Parser, not_blank, open_context
from nmemory.cli.terminal import show
from nmemory.context import Context
from nmemory.records.definitions import EdgeKind
from nmemory.review.owner_verbs import Marks, archive, confirm, done, pin, unconfirm

_CONFIRM_ABOUT = """\
Say that capsules hold. A proposal is approved. A note whose lines have changed or moved cites
them as they are now. Two notes that conflict stop doing so once both are confirmed."""
_CONFIRM_EXAMPLES = "\nnmemory confirm cap-7 --anchor src/retry.py:12-30"


def run_confirm(argv: list[str]) -> None:
    parser = _mark_parser(
        "confirm", _CONFIRM_ABOUT, "take back the last confirmation", _CONFIRM_EXAMPLES
    )
    parser.option("--anchor", "WHERE", "where the evidence is now, if git cannot tell")
    parser.project()
    options = parser.parse_intermixed_args(argv)
    if options.undo and options.anchor:
        parser.error("--undo takes no --anchor")
    with open_context(options.db, options.project, "shell", create=False) as context:
        if options.undo:
            marks = unconfirm(context, options.ids)
        else:
            marks = confirm(context, options.ids, options.anchor)
        show("marks", marks, options.json)


def run_done(argv: list[str]) -> None:
    about = "Mark tasks as done, so that what they block is ready."
    _run_mark(_mark_parser("done", about, "open them again"), argv, done)


def run_archive(argv: list[str]) -> None:
    about = "Take capsules out of recall, and keep their text."
    _run_mark(_mark_parser("archive", about, "bring them back"), argv, archive)


def run_pin(argv: list[str]) -> None:
    about = "Pin capsules: they come first in their section, and never decay."
    _run_mark(_mark_parser("pin", about, "unpin them"), argv, pin)


def _mark_parser(verb: str, about: str, undo_help: str, examples: str = "") -> Parser:
    """Return the parser of a verb that takes ids and --undo."""
    parser = Parser(verb, about, f"nmemory {verb} cap-7\nnmemory {verb} --undo cap-7{examples}")
    parser.add_argument("ids", metavar="ID", nargs="+", type=not_blank, help="as in cap-7")
    parser.switch("--undo", undo_help)
    parser.json()
    return parser


def _run_mark(
    parser: Parser, argv: list[str], mark: Callable[[Context, Sequence[str], bool], Marks]
) -> None:
    """Parse a verb's arguments, set or undo its mark on those notes, and show the result."""
    options = parser.parse_intermixed_args(argv)
    with open_context(options.db, create=False) as context:
        show("marks", mark(context, options.ids, options.undo), options.json)


_RELATE_ABOUT = """\
Declare an edge, which reads as a sentence: FROM KIND TO.

kinds:
  supersedes    TO is replaced, and leaves recall
  falsifies     TO is wrong, and leaves recall
  corrects      TO stays in recall, with a pointer to FROM
  blocks        TO waits for FROM
  witnesses     TO is done, and FROM shows it
  derived_from  FROM was concluded from TO
  related       they belong together"""
_RELATE_EXAMPLES = """
nmemory relate cap-9 supersedes cap-7
nmemory relate cap-9 supersedes cap-7 --retract
"""


def run_relate(argv: list[str]) -> None:
    parser = Parser("relate", _RELATE_ABOUT, _RELATE_EXAMPLES)
    parser.add_argument("start", metavar="FROM", help="as in cap-9")
    parser.choice("kind", get_args(EdgeKind))
    parser.add_argument("end", metavar="TO", help="as in cap-7")
    parser.switch("--retract", "take the edge back")
    parser.json()
    options = parser.parse_args(argv)
    request = RelateRequest(
        from_=options.start, kind=options.kind, to=options.end, retract=options.retract
    )
    with open_context(options.db, create=False) as context:
        result = relate(context, request)
        show("relate", result, options.json, context=context)
