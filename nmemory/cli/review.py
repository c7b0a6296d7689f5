"""`nmemory review`."""

import sys

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emit, for_a_person
from nmemory.records.fences import EVERYTHING
from nmemory.review.review_queue import Queue

_ABOUT = """\
Go through what needs a person: proposals, sources that changed or are gone, conflicts,
near-duplicates, guesses, notes that read like orders, and what agents stored this week.
One key confirms, corrects, archives, forgets or skips each. With no terminal, it only lists."""
_EXAMPLES = """
nmemory review
nmemory review --json | jq -r '.items[] | [.id, .reasons[0], .headline] | @tsv'
"""
_LISTED = 200


def run(argv: list[str]) -> None:
    parser = Parser("review", _ABOUT, _EXAMPLES)
    parser.switch("--all", "every project")
    parser.number("--limit", f"when it only lists, the most items (default: {_LISTED})", _LISTED)
    parser.project()
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "shell", create=False) as context:
        queue = Queue(context, EVERYTHING if options.all else context.default_fence)
        if not for_a_person(options.json):
            emit(queue.listed(options.limit))
        elif not sys.stdin.isatty():
            from nmemory.cli.terminal.review import listed

            listed(queue.listed(options.limit))
        else:
            from nmemory.cli.reviewing import go_through

            go_through(queue)
