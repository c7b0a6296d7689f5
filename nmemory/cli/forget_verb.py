"""`nmemory forget`, which erases notes by id, project or date, and asks before erasing several."""

import sys
from argparse import Namespace
from typing import get_args

from nmemory.cli.options import Command
from nmemory.cli.output import emit, warn
from nmemory.cli.terminal import draw
from nmemory.context import Context
from nmemory.records.definitions import Capsule, ForgetMode
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, session_id
from nmemory.records.replies import FRAMED, counted, listing_row, optional
from nmemory.records.times import instant, parse_bound
from nmemory.store import fence_sql, listing, sessions
from nmemory.store.transaction import Transaction
from nmemory.upkeep.forget import ForgetPlan, forget_all, plan_forget

_MOST_NAMED = 20


def run_forget(command: Command) -> int:
    """Erase notes for good, here and in every store that syncs with this one.
    For a fact that is only outdated, use `nmemory remember --supersedes` instead.

    --since and --until go by when a note was stored, and keep to one project: this
    repository's, unless --project names another. --project alone also erases the summaries of the
    sessions that belong to that project and no other.

    $ nmemory forget cap-7 --reason "held a customer's address"
    $ nmemory forget --since 2h
    $ nmemory forget --project old-client --dry-run
    """
    command.option("ids", "ID", "cap-7, turns such as sess-3:4-6, or sess-3", nargs="*")
    command.caller = "shell"
    command.option("--project", "ID", "all of this project, or of auto: this repository's")
    command.switch("--all", "take the ids of any project")
    command.option("--since", "WHEN", "stored then or later: 2026-03-01, 2026-03, 12h, 7d")
    command.option("--until", "WHEN", "stored then or earlier")
    command.option("--reason", "TEXT", "kept in the marker, so do not quote the text")
    command.choice(
        "--mode", get_args(ForgetMode), "redacted keeps source and anchor", default="purged"
    )
    command.switch("--dry-run", "show what would be forgotten")
    command.switch("--yes", "do not ask")
    options = command.parse(json=True)
    if bool(options.ids) == bool(options.project or options.since or options.until):
        command.error("give either ids, or any of --project, --since and --until")
    with command.open_store() as context:
        if options.ids:
            plan = plan_forget(context, options.ids)
        else:
            with context.store.read() as tx:
                plan = _plan_by_filters(context, tx, options)
        ids = [capsule_id(capsule.id) for capsule in plan.capsules] + plan.turns
        is_empty = not (ids or plan.summaries)
        is_one_named_note = len(ids) == len(plan.capsules) == 1 and options.ids
        must_ask = not (is_empty or is_one_named_note or options.yes or options.dry_run)
        if options.dry_run or must_ask or is_empty:
            _preview(command, plan, context.clock())
        elif plan.warning:
            warn(plan.warning)
        if options.dry_run or is_empty:
            return 0
        if must_ask and not _ask_to_confirm(plan):
            warn("Nothing was forgotten.")
            return 1
        reason = options.reason or "asked in the shell"
        results = forget_all(context, ids, options.mode, reason, plan.summaries)
    if command.is_drawn:
        draw("forget", results)
    else:
        for result in results:
            emit(result)
    return 0


def _plan_by_filters(context: Context, tx: Transaction, options: Namespace) -> ForgetPlan:
    """Return what --project, --since and --until select, and warn of the sessions that stay."""
    capsules = _stored_between(context, tx, options)
    own_summaries, remaining = [], []
    if not (options.since or options.until):
        own_summaries = [
            number
            for number, session in sessions.of_project(tx, context.project)
            if session.summary is not None
        ]
        remaining = list(map(session_id, sessions.with_text_of(tx, context.project)))
    warning = None if own_summaries else fence_sql.unknown_project(tx, Fence(context.project))
    if remaining:
        names = " ".join(remaining[:_MOST_NAMED]) + " and more" * (len(remaining) > _MOST_NAMED)
        kept = f"Turns, or a summary that may be of another project, stay in {names}."
        warning = " ".join(filter(None, (warning, kept, "Forget a session by its id.")))
    return ForgetPlan(capsules, [], list(map(session_id, own_summaries)), warning)


def _stored_between(context: Context, tx: Transaction, options: Namespace) -> list[Capsule]:
    """Return the project's notes that were stored from --since to --until, oldest first."""
    # Global capsules of other projects are visible from here, but not this project's to erase.
    fence, now = Fence(context.project), context.clock()
    first = parse_bound("--since", options.since, now).first if options.since else -(1 << 62)
    last = parse_bound("--until", options.until, now).last if options.until else 1 << 62
    if first > last:
        raise invalid("--since is later than --until.", "Swap them, or leave one out.")
    stored = listing.loaded(tx, listing.newest_first(tx, fence, now=now))
    return [capsule for capsule in stored if first <= instant(capsule.created_at) <= last][::-1]


def _preview(command: Command, plan: ForgetPlan, now: int) -> None:
    if command.is_drawn:
        draw("forget preview", plan, now=now)
    else:
        entries = [listing_row(capsule, now) for capsule in plan.capsules]
        more = optional(turns=plan.turns, summaries=plan.summaries, warning=plan.warning)
        emit(FRAMED | {"would_forget": len(entries), "entries": entries} | more)


def _ask_to_confirm(plan: ForgetPlan) -> bool:
    """Ask whether to carry out a plan, and return the answer. Raise if there is no terminal."""
    parts = {
        counted(len(plan.capsules), "note"): plan.capsules,
        "these turns": plan.turns,
        f"the summary of {counted(len(plan.summaries), 'session')}": plan.summaries,
    }
    what = " and ".join(part for part, chosen in parts.items() if chosen)
    if not sys.stdin.isatty():
        raise NMemoryError(
            "unconfirmed",
            f"Forgetting {what} needs confirming, and stdin is no terminal.",
            "Nothing was forgotten. Check the preview, then run it again with --yes.",
        )
    print(f"Forget {what} for good? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.buffer.readline().strip().lower() in (b"y", b"yes")
