"""`nmemory review` and `nmemory git-scan`, which show the notes that need a person's attention."""

import sys

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import for_a_person, warn
from nmemory.cli.terminal import draw, show
from nmemory.records.fences import EVERYTHING
from nmemory.review.git_scan import git_scan
from nmemory.review.review_queue import ReviewQueue

_REVIEW_ABOUT = """\
Go through what needs a person: proposals, sources that changed or are gone, conflicts,
near-duplicates, guesses, notes that read like orders, and what agents stored this week.
One key confirms, corrects, archives, forgets or skips each. With no terminal, it only lists."""
_REVIEW_EXAMPLES = """
nmemory review
nmemory review --json | jq -r '.items[] | [.id, .reasons[0], .headline] | @tsv'
"""
_LISTED = 200


def run_review(argv: list[str]) -> None:
    parser = Parser("review", _REVIEW_ABOUT, _REVIEW_EXAMPLES)
    parser.switch("--all", "every project")
    parser.number("--limit", f"when it only lists, the most items (default: {_LISTED})", _LISTED)
    parser.project()
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "shell", create=False) as context:
        queue = ReviewQueue(context, EVERYTHING if options.all else context.default_fence)
        if for_a_person(options.json) and sys.stdin.isatty():
            draw("review session", queue)
        else:
            show("review", queue.listed(options.limit), options.json)


_GIT_SCAN_ABOUT = """\
Follow cited lines through git's history. Recall then finds those that were renamed or moved
to another file; for those that changed, this shows the commit and the change.
No note is rewritten, and no source code is stored."""
_GIT_SCAN_EXAMPLES = """
nmemory git-scan
nmemory git-scan --limit 100
"""


def run_git_scan(argv: list[str]) -> None:
    parser = Parser("git-scan", _GIT_SCAN_ABOUT, _GIT_SCAN_EXAMPLES)
    parser.number("--limit", "show the change for this many notes, newest first (default: 20)", 20)
    parser.project()
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "shell", create=False) as context:
        scan = git_scan(context, options.limit)
    show("git-scan", scan, options.json, limit=options.limit)
    for warning in scan.warnings:
        warn(warning)
