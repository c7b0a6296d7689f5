"""`nmemory git-scan`."""

from nmemory.cli.options import Parser, open_context
from nmemory.cli.output import emitted, warn
from nmemory.review.git_scan import git_scan

_ABOUT = """\
Follow cited lines through git's history. Recall then finds those that were renamed or moved
to another file; for those that changed, this shows the commit and the change.
No note is rewritten, and no source code is stored."""
_EXAMPLES = """
nmemory git-scan
nmemory git-scan --limit 100
"""


def run(argv: list[str]) -> None:
    parser = Parser("git-scan", _ABOUT, _EXAMPLES)
    parser.number("--limit", "show the change for this many notes, newest first (default: 20)", 20)
    parser.project()
    parser.json()
    options = parser.parse_args(argv)
    with open_context(options.db, options.project, "shell", create=False) as context:
        scan = git_scan(context, options.limit)
    if not emitted(scan, options.json):
        from nmemory.cli.terminal.git_scan import draw

        draw(scan, options.limit)
    for warning in scan.warnings:
        warn(warning)
