"""The subcommands for curating notes: `review`, `log`, `git-scan`, `confirm`, `pin` and others."""

import sys
from collections.abc import Callable, Sequence

from nmemory.cli.options import Command
from nmemory.cli.output import emit, warn
from nmemory.context import Context
from nmemory.review.delivery_log import delivery_log
from nmemory.review.git_scan import git_scan
from nmemory.review.owner_verbs import Marks, archive, confirm, done, guard, mute, pin, unconfirm
from nmemory.review.review_queue import ReviewQueue


def run_review(command: Command) -> None:
    """Go through what needs a person: proposals, sources that changed or are gone, conflicts,
    near-duplicates, guesses, notes that read like orders, and what agents stored this week.
    One key confirms, corrects, archives, forgets or skips each. With no terminal, it only lists.

    $ nmemory review
    $ nmemory review --json | jq -r '.items[] | [.id, .reasons[0], .headline] | @tsv'
    """
    command.number("--limit", "when it only lists, the most items (default: 200)", default=200)
    command.scope()
    options = command.parse(json=True)
    with command.open_store() as context:
        queue = ReviewQueue(context, context.default_fence)
        if command.is_drawn and sys.stdin.isatty():
            command.draw("review_session.go_through", queue)
        else:
            emit(queue.listed(options.limit))


def run_git_scan(command: Command) -> None:
    """Follow cited lines through git's history. Recall then finds those that were renamed or moved
    to another file; for those that changed, this shows the commit and the change.
    No note is rewritten, and no source code is stored.

    $ nmemory git-scan
    $ nmemory git-scan --limit 100
    """
    command.number("--limit", "show the changes of the newest N notes (default: 20)", default=20)
    command.scope()
    options = command.parse(json=True)
    with command.open_store() as context:
        scan = git_scan(context, options.limit)
    command.show("audit_screens.draw_git_scan", scan, options.limit)
    for warning in scan.warnings:
        warn(warning)


def run_confirm(command: Command) -> None:
    """Say that notes hold. A proposal is approved. A note whose lines have changed or moved cites
    them as they are now. Two notes that conflict stop doing so once both are confirmed.

    $ nmemory confirm cap-7
    $ nmemory confirm --undo cap-7
    $ nmemory confirm cap-7 --anchor src/retry.py:12-30
    """

    def mark(context: Context, ids: Sequence[str], undo: bool) -> Marks:
        if undo and command.options.anchor:
            command.error("--undo takes no --anchor")
        return unconfirm(context, ids) if undo else confirm(context, ids, command.options.anchor)

    command.option("--anchor", "WHERE", "where the evidence is now, if git cannot tell")
    _mark(command, mark, "take back the last confirmation")


def run_done(command: Command) -> None:
    """Mark tasks as done, so that what they block is ready."""
    _mark(command, done, "open them again")


def run_archive(command: Command) -> None:
    """Take notes out of recall, and keep their text."""
    _mark(command, archive, "bring them back")


def run_pin(command: Command) -> None:
    """Pin notes: they come first in their section, and never decay."""
    _mark(command, pin, "unpin them")


def run_guard(command: Command) -> None:
    """Have the host show a note and ask you, before each command that its `when` matches.
    Codex and OpenCode cannot ask.
    """
    _mark(command, guard, "stop asking")


def run_mute(command: Command) -> None:
    """Keep notes out of briefings and hooks. A recall still finds them."""
    _mark(command, mute, "let them come again")


def run_log(command: Command) -> None:
    """Show what the hooks gave each session, the week's totals, and the notes that come most often.

    $ nmemory log
    $ nmemory log --all --limit 20
    """
    command.number("--limit", "the latest N sessions (default: 5)", default=5)
    command.scope("shell")
    options = command.parse(json=True)
    with command.open_store() as context:
        command.show("overview_screens.draw_log", delivery_log(context, options.limit))


def _mark(
    command: Command, mark: Callable[[Context, Sequence[str], bool], Marks], undo_help: str
) -> None:
    command.epilog = command.epilog or f"examples:\n  {command.prog} cap-7"
    command.option("ids", "ID", "as in cap-7", nargs="+")
    command.switch("--undo", undo_help)
    command.scope()
    options = command.parse(json=True)
    with command.open_store() as context:
        command.show("change_screens.draw_marks", mark(context, options.ids, options.undo))
