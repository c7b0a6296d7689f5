"""`nmemory relate`."""

from typing import get_args

from nmemory.capture.relate import RelateRequest, relate
from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted
from nmemory.records.definitions import EdgeKind

_ABOUT = """\
Declare an edge, which reads as a sentence: FROM KIND TO.

kinds:
  supersedes    TO is replaced, and leaves recall
  falsifies     TO is wrong, and leaves recall
  corrects      TO stays in recall, with a pointer to FROM
  blocks        TO waits for FROM
  witnesses     TO is done, and FROM shows it
  derived_from  FROM was concluded from TO
  related       they belong together"""
_EXAMPLES = """
nmemory relate cap-9 supersedes cap-7
nmemory relate cap-9 supersedes cap-7 --retract
"""


def run(argv: list[str]) -> None:
    parser = Parser("relate", _ABOUT, _EXAMPLES)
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
        if not emitted(result, options.json):
            from nmemory.cli.terminal.changes import related

            related(context, result)
