"""`nmemory forget`, which erases by id, text, project or date, and asks before erasing much."""

import sys
from argparse import Namespace
from typing import get_args

from nmemory.cli.options import Command
from nmemory.cli.output import ask, emit, warn
from nmemory.context import Context
from nmemory.records.definitions import ForgetMode
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, counted, headline, listing_row, one_warning, optional
from nmemory.records.times import instant, parse_bound
from nmemory.store import capsules, fence_sql, listing, references, stored_texts
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold
from nmemory.upkeep.forget import ForgetPlan, forget_all, plan_forget, unplanned_quotes

_MOST_NAMED = 20


def run_forget(command: Command) -> int:
    """Erase notes for good, here and in every store that syncs with this one.
    For a fact that is only outdated, use `nmemory remember --supersedes` instead.

    The turns, summaries, outcomes and preferences that quote a note go with it. --project alone
    takes all of those. --since and --until go by when a note was stored, and keep to one project:
    this repository's, unless --project names another. These three spare global notes.

    $ nmemory forget cap-7 --reason "held a customer's address"
    $ nmemory forget --matching "Elm Street"
    $ nmemory forget --since 2h
    $ nmemory forget --project old-client --dry-run
    """
    command.option("ids", "ID", "cap-7, turns such as sess-3:4-6, sess-3 or out-2", nargs="*")
    command.caller = "shell"
    command.option("--project", "ID", "all of this project, or of auto: this repository's")
    command.option("--matching", "TEXT", "every record that holds this text, in any letter case")
    command.switch("--all", "take ids and matches of any project")
    command.option("--since", "WHEN", "stored then or later: 2026-03-01, 2026-03, 12h, 7d")
    command.option("--until", "WHEN", "stored then or earlier")
    command.option("--reason", "TEXT", "kept in the marker, so do not quote the text")
    modes = get_args(ForgetMode)
    command.choice("--mode", modes, "redacted keeps source and anchor", default="purged")
    command.switch("--dry-run", "show what would be forgotten")
    command.switch("--yes", "do not ask")
    options = command.parse(json=True)
    has_dates = options.since or options.until
    if bool(options.ids) == bool(options.matching or options.project or has_dates):
        command.error("give either ids, or --matching, or any of --project, --since and --until")
    if options.matching and has_dates:
        command.error("--matching cannot go with --since or --until")
    with command.open_store() as context:
        plan = plan_forget(context, options.ids)
        with context.read() as tx:
            if options.matching:
                plan = _plan_by_text(tx, options.matching)
            elif not options.ids:
                plan = _plan_by_filters(context, tx, options)
            is_one_named_note = len(options.ids) == len(plan.capsules) == 1
            if options.dry_run or not (options.yes or is_one_named_note):
                plan = plan._replace(records=[*plan.records, *unplanned_quotes(tx, plan)])
        is_empty = not (plan.capsules or plan.turns or plan.records)
        must_ask = not (is_empty or is_one_named_note or options.yes or options.dry_run)
        if options.dry_run or must_ask or is_empty:
            _preview(command, plan, context.clock())
        elif plan.warning:
            warn(plan.warning)
        if options.dry_run or is_empty:
            return 0
        if must_ask and not _ask_to_confirm():
            warn("Nothing was forgotten.")
            return 1
        reason = options.reason or "asked in the shell"
        results = forget_all(context, plan, options.mode, reason)
    if command.is_drawn:
        command.draw("change_screens.draw_forget", results)
    else:
        for result in results:
            emit(result)
    return 0


def _plan_by_text(tx: Transaction, text: str) -> ForgetPlan:
    """Return the records in the chosen projects that contain a text, as a plan for erasing them."""
    if not fold(text):
        raise invalid("--matching has nothing to look for.", "Give a word of the text.")
    notes, records, kept = stored_texts.holding(tx, text)
    own_notes = [number for number in notes if references.in_reach(tx, number)]
    own_records = [record for record in records if record.may_be_in(tx.reach)]
    elsewhere = len(notes) + len(records) - len(own_notes) - len(own_records)
    warning = one_warning(
        f"Other projects have it in {counted(elsewhere, 'record')}: add --all." * bool(elsewhere),
        _naming("No forget reaches it in", kept),
    )
    return ForgetPlan(capsules.load(tx, own_notes), records=own_records, warning=warning)


def _plan_by_filters(context: Context, tx: Transaction, options: Namespace) -> ForgetPlan:
    """Return a plan to erase notes by project and date, except notes common to all projects."""
    # Global capsules of other projects are visible from here, but not this project's to erase.
    fence, now = Fence(context.project), context.clock()
    first = parse_bound("--since", options.since, now).first if options.since else -(1 << 62)
    last = parse_bound("--until", options.until, now).last if options.until else 1 << 62
    if first > last:
        raise invalid("--since is later than --until.", "Swap them, or leave one out.")
    notes = listing.loaded(tx, listing.newest_first(tx, fence, now=now))
    stored = [note for note in notes if first <= instant(note.created_at) <= last][::-1]
    records = [] if options.since or options.until else list(stored_texts.read(tx))
    own = [record for record in records if record.projects == {context.project}]
    unsure = (r.id for r in records if len(r.projects) != 1 and r.may_be_in(fence))
    spared = (capsule_id(note.id) for note in stored if note.scope == "global")
    warning = one_warning(
        None if own else fence_sql.unknown_project(tx, fence),
        _naming("These are global, and stay unless you forget them by id:", list(spared)),
        _naming("These may be of another project, and stay:", list(unsure)),
    )
    return ForgetPlan([note for note in stored if note.scope != "global"], (), own, warning)


def _naming(sentence: str, names: list[str]) -> str | None:
    more = " and more" if len(names) > _MOST_NAMED else ""
    return f"{sentence} {', '.join(names[:_MOST_NAMED])}{more}." if names else None


def _preview(command: Command, plan: ForgetPlan, now: int) -> None:
    if command.is_drawn:
        command.draw("change_screens.draw_forget_preview", plan, now)
        return
    entries = [listing_row(capsule, now) for capsule in plan.capsules]
    records = [
        {"id": record.id, "type": record.type, "headline": headline(record.text)}
        for record in plan.records
    ]
    summaries = [record.id for record in plan.records if record.type == "summary"]
    more = optional(turns=plan.turns, summaries=summaries, records=records, warning=plan.warning)
    emit(FRAMED | {"would_forget": len(entries), "entries": entries} | more)


def _ask_to_confirm() -> bool:
    if not sys.stdin.isatty():
        hint = "Check the preview, then run it again with --yes."
        raise NMemoryError("unconfirmed", "Nothing was forgotten: stdin is no terminal.", hint)
    return ask("Forget all of this for good? [y/N] ") in ("y", "yes")
