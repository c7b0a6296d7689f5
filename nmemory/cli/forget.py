"""`nmemory forget`: by ids, project or date. Anything but one named capsule is confirmed first."""

import sys
from argparse import Namespace
from typing import get_args

from nmemory.cli.options import Parser, filled, open_context
from nmemory.cli.output import emit, for_a_person, warn
from nmemory.context import Context
from nmemory.lifecycle.forget import forget_all, named
from nmemory.model.errors import NMemoryError, invalid
from nmemory.model.fences import Fence
from nmemory.model.ids import capsule_id
from nmemory.model.periods import bound
from nmemory.model.records import Capsule, ForgetMode
from nmemory.model.replies import FRAMED, counted, optional, row
from nmemory.model.times import instant
from nmemory.store import fences, listing
from nmemory.store.transaction import Transaction

_ABOUT = """\
Erase capsules for good, here and in every store that syncs with this one.
For a fact that is only outdated, use `nmemory remember --supersedes` instead.

--since and --until go by when a capsule was stored, in UTC, and keep to one project: this
repository's, unless --project names another."""
_EXAMPLES = """
nmemory forget cap-7 --reason "held a customer's address"
nmemory forget --since 2h
nmemory forget --project old-client --dry-run
"""


def run(argv: list[str]) -> int:
    options = _options(argv)
    with open_context(options.db, options.project, "shell", create=False) as context:
        with context.store.read() as tx:
            held, turns = named(tx, options.ids)
            unknown = None
            if not options.ids:
                held = _stored_between(context, tx, options)
                unknown = fences.unknown_project(tx, Fence(context.project))
        ids = [capsule_id(capsule.id) for capsule in held] + turns
        is_plain = len(ids) == len(held) == 1 and options.ids
        must_ask = ids and not (is_plain or options.yes or options.dry_run)
        if options.dry_run or must_ask or not ids:
            _preview(held, turns, unknown, context.clock(), options.json)
        if options.dry_run or not ids:
            return 0
        if must_ask and not _confirmed(held, turns):
            warn("Nothing was forgotten.")
            return 1
        results = forget_all(context, ids, options.mode, options.reason or "asked in the shell")
    if for_a_person(options.json):
        from nmemory.cli.terminal.changes import forgotten

        forgotten(results)
    else:
        for result in results:
            emit(result)
    return 0


def _options(argv: list[str]) -> Namespace:
    parser = Parser("forget", _ABOUT, _EXAMPLES)
    parser.add_argument(
        "ids", metavar="ID", nargs="*", type=filled, help="cap-7, or turns such as sess-3:4-6"
    )
    parser.option("--project", "ID", "all of this project, or of auto: this repository's")
    parser.option("--since", "WHEN", "stored then or later: 2026-03-01, 2026-03, 12h, 7d")
    parser.option("--until", "WHEN", "stored then or earlier")
    parser.option("--reason", "TEXT", "kept in the marker, so do not quote the text")
    parser.choice("--mode", get_args(ForgetMode), "purged", "redacted keeps source and anchor")
    parser.switch("--dry-run", "show what would be forgotten")
    parser.switch("--yes", "do not ask")
    parser.json()
    options = parser.parse_intermixed_args(argv)
    if bool(options.ids) == bool(options.project or options.since or options.until):
        parser.error("give either ids, or any of --project, --since and --until")
    return options


def _stored_between(context: Context, tx: Transaction, options: Namespace) -> list[Capsule]:
    # Global capsules of other projects are visible from here, but not this project's to erase.
    fence, now = Fence(context.project), context.clock()
    first = bound("--since", options.since, now).first if options.since else -(1 << 62)
    last = bound("--until", options.until, now).last if options.until else 1 << 62
    if first > last:
        raise invalid("--since is later than --until.", "Swap them, or leave one out.")
    stored = listing.loaded(tx, listing.newest_first(tx, fence, now=now))
    return [it for it in stored if first <= instant(it.created_at) <= last][::-1]


def _preview(
    held: list[Capsule], turns: list[str], warning: str | None, now: int, as_json: bool
) -> None:
    if for_a_person(as_json):
        from nmemory.cli.terminal.changes import to_forget

        to_forget(held, turns, warning, now)
    else:
        plan = {"would_forget": len(held), "entries": [row(capsule, now) for capsule in held]}
        emit(FRAMED | plan | optional(turns=turns, warning=warning))


def _confirmed(held: list[Capsule], turns: list[str]) -> bool:
    capsules = [counted(len(held), "capsule")] if held else []
    what = " and ".join(capsules + (["these turns"] if turns else []))
    if not sys.stdin.isatty():
        raise NMemoryError(
            "unconfirmed",
            f"Forgetting {what} needs confirming, and stdin is no terminal.",
            "Nothing was forgotten. Check the preview, then run it again with --yes.",
        )
    print(f"Forget {what} for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
