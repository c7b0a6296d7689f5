"""Briefs a session or a subagent as it starts."""

import os

from nmemory.browse.bootstrap import BootstrapRequest, Pack, open_pack
from nmemory.context import Context
from nmemory.hooks import delivery
from nmemory.hooks.adapters.base import BUDGET, Adapter, HookOutput
from nmemory.hooks.session_history import drift_mark
from nmemory.hooks.to_settle import unsettled
from nmemory.records.fences import Fence
from nmemory.records.replies import counted
from nmemory.render import frame
from nmemory.render.briefing import lines_of
from nmemory.store import fence_sql, hook_history, imported_files
from nmemory.store.transaction import Transaction

# Some hosts show their model none of the server's instructions.
_ADVICE = "No need to call memory_bootstrap. Store what you learn with memory_ingest."
_FIRST_DAY = (
    "This project has no notes yet. The user can run the MCP prompt get_started to add some."
)
# The most characters of one note, by its role in the briefing.
_LONGEST = {"handoff": 2_000, "next action": 300, "constraint": 800}
_LONGEST |= dict.fromkeys(("trap", "decision"), 300)
# In characters. It bounds how many traps and decisions are worth loading.
_SHORT_LINE = 150
# News are the notes that others have added since the host's last start in this project.
_LONGEST_NEWS = 200
_ROOM_FOR_NEWS = 800
_MOST_NEWS_COUNTED = 100

# By note, newest first: the client that added it, or None if a merge brought it.
_News = dict[int, str | None]


def at_start(
    context: Context, shown: set[int], host: Adapter, last_words: str = "", budget: int = BUDGET
) -> HookOutput:
    """Return the briefing, then what others have added since this host last started here.

    Only constraints and the notes to settle take it past `budget` characters. It makes room for
    `last_words`, which quotes a session that left no handoff.
    """
    budget = min(budget, host.limit)
    with open_pack(context, BootstrapRequest(), budget // _SHORT_LINE) as pack:
        tx = pack.tx
        pack.shown["ready"], pack.totals["ready"] = [], len(pack.shown["next action"])
        warnings = pack.project_warning and context.related_notice(tx, sure=True), pack.team_notice
        notice = "\n".join(
            f"Warning: {frame.quoted(text, delivery.LONGEST_NOTE)}" for text in warnings if text
        )
        if not (notice or pack.rules.has_any) and _is_first_day(context, pack, host):
            notice = _FIRST_DAY
        news = _find_news(context, tx, host)
        advice = [_ADVICE, _news_summary(news)]
        room = delivery.room_for_lines(context, budget, notice, last_words, *advice)
        for_news = _ROOM_FOR_NEWS if news and room > 2 * _ROOM_FOR_NEWS else 0
        drifted = unsettled(context, pack, shown)
        to_settle = frame.length("\n".join([*drifted.lines.values(), drifted.request]))
        lines, left_out = lines_of(
            pack,
            context.project,
            room - for_news - max(0, budget + to_settle - host.limit),
            _LONGEST,
            seen=shown,
            overflow=max(0, host.limit - budget - to_settle),
        )
        # A change that is told here is not told again after an edit.
        briefed = [note for notes in pack.shown.values() for note in notes if note.id in lines]
        checks = ((note, pack.check(note)) for note in briefed + drifted.notes)
        marks = tuple(drift_mark(note, check) for note, check in checks if check.warning)
        lines |= {number: line for number, line in drifted.lines.items() if number not in lines}
        notice = "\n".join(filter(None, (drifted.request, notice)))
        unbriefed = {number: client for number, client in news.items() if number not in lines}
        lines |= _news_lines(context, tx, unbriefed, shown) if for_news else {}
        newest = hook_history.newest(tx)
    output = delivery.framed_output(
        context, "session start", lines, left_out, "memory_retrieve", advice, notice
    )
    return output._replace(text=output.text + last_words, marks=marks, newest=newest)


def at_subagent(context: Context, limit: int) -> HookOutput:
    """Return only the constraints, since a subagent gets its task from the agent that starts it."""
    with open_pack(context, BootstrapRequest()) as pack:
        pack.shown = {role: [] for role in pack.shown} | {"constraint": pack.shown["constraint"]}
        pack.totals = {"constraint": pack.totals["constraint"]}
        room = delivery.room_for_lines(context, limit)
        lines, left_out = lines_of(pack, context.project, room, _LONGEST)
    return delivery.framed_output(context, "constraints", lines, left_out, "memory_bootstrap")


def _is_first_day(context: Context, pack: Pack, host: Adapter) -> bool:
    """Return whether this is a host's first start in a repository whose project has no notes."""
    # Without a store's file the start could not be recorded, and each would seem the first.
    return (
        bool(context.repository)
        and not (any(pack.totals.values()) or fence_sql.total(pack.tx, Fence(context.project)))
        and hook_history.newest_seen(pack.tx, host.name, context.project) is None
        and os.path.exists(context.store.path)
    )


def _find_news(context: Context, tx: Transaction, host: Adapter) -> _News:
    after = hook_history.newest_seen(tx, host.name, context.project)
    if after is None:
        return {}
    fence, now = context.default_fence, context.clock()
    news = hook_history.added_by_others(tx, fence, now, after, host.client, _MOST_NEWS_COUNTED)
    # What a file says is no news, whichever machine imported it.
    from_files = imported_files.notes_of(tx) if news else set()
    quiet = from_files | context.withheld
    return {number: client for number, client in news.items() if number not in quiet}


def _news_summary(news: _News) -> str:
    if not news:
        return ""
    count = ("at least " if len(news) == _MOST_NEWS_COUNTED else "") + counted(len(news), "note")
    authors = ", ".join(list(dict.fromkeys(map(_author, news.values())))[:3])
    return f"Since this agent was last here, others added {count} (by {authors})."


def _news_lines(context: Context, tx: Transaction, news: _News, shown: set[int]) -> dict[int, str]:
    if not news:
        return {}
    numbers = [number for number in news if number not in shown][: delivery.MOST_NOTES]
    lines = {
        n: frame.line(note, "new", context.project, _LONGEST_NEWS, None, [f"by {_author(news[n])}"])
        for n, note in delivery.load_notes(context, tx, numbers).items()
    }
    return delivery.fitting(lines, _ROOM_FOR_NEWS)


def _author(client: str | None) -> str:
    return "another machine or store" if client is None else frame.quoted(client, 40)
