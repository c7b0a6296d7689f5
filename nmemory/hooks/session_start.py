"""Builds the briefing of notes that a session or a subagent is given as it starts."""

import os

from nmemory.browse.bootstrap import BootstrapRequest, Pack, open_pack
from nmemory.context import Context
from nmemory.hooks import delivery
from nmemory.hooks.protocol import BUDGET, Adapter, HookOutput
from nmemory.hooks.session_history import drift_mark
from nmemory.records.anchors import cited_path
from nmemory.records.definitions import Capsule
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import counted
from nmemory.render import frame
from nmemory.render.briefing import lines_of
from nmemory.store import capsules, fence_sql, hook_history, imported_files, listing, paths
from nmemory.store.transaction import Transaction
from nmemory.system.os_calls import join_command

# Some hosts show their model none of the server's instructions.
_ADVICE = "No need to call memory_bootstrap. Store what you learn with memory_ingest."
_FIRST_DAY = (
    "This project has no notes yet. The user can run the MCP prompt get_started to add some."
)
# The most characters of one note, by its role in the briefing.
_LONGEST = {"handoff": 2_000, "next action": 300, "constraint": 800, "trap": 300, "decision": 300}
_LONGEST_NOTICE = 600
# In characters. It bounds how many traps and decisions are worth loading.
_SHORT_LINE = 150
_LONGEST_NEWS = 200
_ROOM_FOR_NEWS = 800
_MOST_NEWS_COUNTED = 100
_MOST_TO_SETTLE = 3
_LONGEST_TO_SETTLE = 300
# Besides those of the briefing, this many of the newest notes that cite a file are checked.
_MOST_CHECKED = 100
_SETTLE_REQUEST = (
    "Some notes cite lines that have changed. When your task allows, check each, and settle it "
    "with memory_mark (still_true, done or obsolete) or supersede it:"
)


def at_start(
    context: Context, shown: set[int], host: Adapter, last_words: str = "", budget: int = BUDGET
) -> HookOutput:
    """Return a new session's briefing: its main notes, then those that others added lately.

    Only constraints and the notes whose cited lines have changed take it past `budget` characters.
    `last_words`, which quotes a session that left no handoff, is appended within the budget.
    """
    budget = min(budget, host.limit)
    with open_pack(context, BootstrapRequest(), budget // _SHORT_LINE) as pack:
        tx, project = pack.tx, context.project
        pack.shown["ready"], pack.totals["ready"] = [], len(pack.shown["next action"])
        notice, news = _notice(context, pack, host), _find_news(context, tx, host)
        advice = [_ADVICE, _news_summary(news)]
        room = delivery.room_for_lines(context, budget, notice, last_words, *advice)
        for_news = _ROOM_FOR_NEWS if news and room > 2 * _ROOM_FOR_NEWS else 0
        drifted, request = _to_settle(context, pack, shown)
        drifted_lines = {
            note.id: frame.line(pack.evidence(note), None, project, _LONGEST_TO_SETTLE)
            for note in drifted
        }
        spare = host.limit - budget - frame.length("\n".join([*drifted_lines.values(), request]))
        room += min(0, spare) - for_news
        lines, left_out = lines_of(
            pack, project, room, _LONGEST, seen=shown, overflow=max(0, spare)
        )
        # A change that is told here is not told again after an edit.
        briefed = [note for notes in pack.shown.values() for note in notes if note.id in lines]
        checks = ((note, pack.check(note)) for note in briefed + drifted)
        marks = tuple(drift_mark(note, check) for note, check in checks if check.warning)
        lines |= {number: line for number, line in drifted_lines.items() if number not in lines}
        if for_news:
            lines |= _news_lines(context, tx, news, {*shown, *lines})
    notice = "\n".join(filter(None, (request, notice)))
    output = delivery.framed_output(context, "session start", lines, left_out, advice, notice)
    return output._replace(text=output.text + last_words, marks=marks)


def at_subagent(context: Context, limit: int) -> HookOutput:
    """Return a new subagent's briefing, which holds only the project's constraint notes."""
    with open_pack(context, BootstrapRequest()) as pack:
        pack.shown = {role: [] for role in pack.shown} | {"constraint": pack.shown["constraint"]}
        pack.totals = {"constraint": pack.totals["constraint"]}
        room = delivery.room_for_lines(context, limit)
        lines, left_out = lines_of(pack, context.project, room, _LONGEST)
    return delivery.framed_output(context, "constraints", lines, left_out, tool="memory_bootstrap")


def _notice(context: Context, pack: Pack, host: Adapter) -> str:
    """Return the warnings for a session's start, or a first-use hint if there are no notes."""
    warnings = pack.project_warning and context.related_notice(pack.tx, sure=True), pack.team_notice
    if lines := [f"Warning: {frame.quoted(text, _LONGEST_NOTICE)}" for text in warnings if text]:
        return "\n".join(lines)
    is_first_day = (
        context.repository
        and not (pack.rules.has_any or any(pack.totals.values()))
        and not fence_sql.total(pack.tx, Fence(context.project))
        and hook_history.newest_seen(pack.tx, host.name, context.project) is None
        # Without a store's file the start could not be recorded, and each would seem the first.
        and os.path.exists(context.store.path)
    )
    return _FIRST_DAY if is_first_day else ""


def _to_settle(context: Context, pack: Pack, shown: set[int]) -> tuple[list[Capsule], str]:
    """Return a few notes whose cited lines have changed, and a request to check them."""
    places = listing.cited_files(pack.tx, context.project, pack.now, _MOST_CHECKED + 1)
    cited = sorted({row[0] for row in places})
    newest = capsules.load(pack.tx, reversed(cited[-_MOST_CHECKED:]))
    briefed = [note for _, note in pack.entries("constraint", "next action", "trap", "decision")]
    tied = {row[0] for row in paths.tied(pack.tx, (note.id for note in briefed))}
    briefed = [note for note in briefed if note.attestation.fingerprint or note.id in tied]
    drifted = []
    for note in dict.fromkeys(briefed + newest):
        is_own = note.attestation.origin != "import" and not is_shared(note.id)
        if is_own and not (note.corrupt or note.is_done(pack.now) or note.id in context.withheld):
            check = pack.check(note)
            if check.warning and (note.attestation.fingerprint or check.changed_ties):
                drifted.append(note)
    offered = [note for note in drifted if note.id not in shown][:_MOST_TO_SETTLE]
    request = f"{_SETTLE_REQUEST} {', '.join(_what_changed(note, pack) for note in offered)}."
    if others := len(drifted) - len(offered):
        count = "At least " * (len(cited) > _MOST_CHECKED) + counted(others, "more note")
        request += f"\n{count} with changed lines: the user can run `nmemory review`."
    return offered, request if offered else ""


def _what_changed(note: Capsule, pack: Pack) -> str:
    """Return a note's id with a `git diff` command that shows how its cited files changed."""
    attestation, parts = note.attestation, []
    places = (attestation, *pack.check(note).changed_ties)
    files = dict.fromkeys(cited_path(place.anchor, place.fingerprint) for place in places)
    if attestation.commit and any(files):
        command = join_command(["git", "diff", attestation.commit[:10], "--", *filter(None, files)])
        parts.append(f"see {frame.quoted(command, _LONGEST_TO_SETTLE)}")
    if attestation.branch and attestation.branch != pack.checkout.branch:
        parts.append(f"noted on the branch {frame.named(attestation.branch)}")
    return capsule_id(note.id) + (f" ({'; '.join(parts)})" if parts else "")


def _find_news(context: Context, tx: Transaction, host: Adapter) -> dict[int, str]:
    """Map notes that other hosts or machines added since this host last started to their author."""
    after = hook_history.newest_seen(tx, host.name, context.project)
    if after is None:
        return {}
    fence, now = context.default_fence, context.clock()
    news = hook_history.added_by_others(tx, fence, now, after, host.client, _MOST_NEWS_COUNTED)
    # What a file says is no news, whichever machine imported it.
    quiet = (imported_files.notes_of(tx) if news else set()) | context.withheld
    return {
        number: "another machine or store" if client is None else frame.quoted(client, 40)
        for number, client in news.items()
        if number not in quiet
    }


def _news_summary(news: dict[int, str]) -> str:
    count = ("at least " if len(news) == _MOST_NEWS_COUNTED else "") + counted(len(news), "note")
    authors = ", ".join(list(dict.fromkeys(news.values()))[:3])
    return f"Since this agent was last here, others added {count} (by {authors})." if news else ""


def _news_lines(
    context: Context, tx: Transaction, news: dict[int, str], shown: set[int]
) -> dict[int, str]:
    numbers = [number for number in news if number not in shown][: delivery.MOST_NOTES]
    lines = {
        n: frame.line(note, "new", context.project, _LONGEST_NEWS, None, [f"by {news[n]}"])
        for n, note in delivery.load_notes(context, tx, numbers).items()
    }
    return delivery.fitting(lines, _ROOM_FOR_NEWS)
