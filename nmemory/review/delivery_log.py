"""`nmemory log`: lists the notes that hooks gave each session, with totals for the last week."""

from collections import Counter
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records.ids import parse_id
from nmemory.records.replies import FRAMED, Reply, first_words, optional
from nmemory.records.times import DAY, timestamp
from nmemory.store import capsules, hook_history
from nmemory.store.hook_history import Delivery

_MOST_FREQUENT = 5


class DeliveryLog(NamedTuple):
    """The notes that hooks gave the latest sessions, oldest first, and the week's totals."""

    sessions: list[list[Delivery]]
    week: dict[str, int]
    # The id of each note that came most often this week, its count, and its first words if known.
    frequent: list[tuple[str, int, str]]

    def reply(self) -> Reply:
        sessions = list(map(_session_reply, self.sessions))
        frequent = [
            {"id": name, "times": times, **optional(headline=words)}
            for name, times, words in self.frequent
        ]
        return {**FRAMED, "sessions": sessions, "week": self.week, "most_often": frequent}


def delivery_log(context: Context, limit: int) -> DeliveryLog:
    """Return what hooks gave the latest `limit` sessions, with totals for the last week."""
    fence = context.default_fence
    with context.store.read() as tx:
        log = [row for row in hook_history.deliveries(tx) if fence.admits(row.project)]
        week = [row for row in log if row.at >= context.clock() - 7 * DAY]
        counts = Counter(name for row in week for name in row.notes)
        frequent = []
        for name, times in counts.most_common(_MOST_FREQUENT):
            note = capsules.get(tx, parse_id("cap", name) or 0)
            frequent.append((name, times, first_words(note.content) if note else ""))
    sessions: dict[tuple[str, str], list[Delivery]] = {}
    for row in log:
        # Taken out and put back, so that the session that was last active stands last.
        sessions[row.host, row.session] = [*sessions.pop((row.host, row.session), ()), row]
    totals = {
        "sessions": len({(row.host, row.session) for row in week}),
        "deliveries": len(week),
        "notes": counts.total(),
        "characters": sum(row.characters for row in week),
    }
    return DeliveryLog(list(sessions.values())[-limit:] if limit else [], totals, frequent)


def _session_reply(deliveries: list[Delivery]) -> Reply:
    first, rows = deliveries[0], []
    for row in deliveries:
        notes = [{"id": name, **optional(support=support)} for name, support in row.notes.items()]
        when = {"at": timestamp(row.at), "event": row.event}
        rows.append({**when, "notes": notes, "characters": row.characters})
    whose = {"session": first.session, "host": first.host, "project": first.project}
    return {**whose, "deliveries": rows}
