"""Draws the overviews of many notes: `bootstrap`, `digest` and `list`."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from nmemory.cli.terminal.screen import Grid, facts, joined, plain, put, rows, section, warning
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import awaiting, counted

# For annotations only, so that none of the three verbs loads another's handler.
if TYPE_CHECKING:
    from nmemory.browse.bootstrap import Bootstrap
    from nmemory.browse.digest import Digest
    from nmemory.browse.list_notes import NotePage

_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_TITLES = {
    "constraint": "Constraints",
    "ready": "Ready work, next first",
    "decision": "Decisions",
    "trap": "Traps",
}


def draw_bootstrap(start: "Bootstrap") -> None:
    pack = start.pack
    spent = f"{start.used:,} of {start.budget:,} tokens"
    cut = f"{start.trimmed:,} left out; raise --budget for more" if start.trimmed else None
    put(joined([plain("Session start", "bold"), joined([spent, cut])], "  "))
    shown = {role: pack.shown[role][: len(admitted)] for role, admitted in start.rows.items()}
    listed = partial(
        rows,
        now=pack.now,
        in_full=start.in_full,
        warnings=start.warnings,
        applies_to=pack.applies_to,
    )
    if shown["handoff"]:
        branch = f", on branch {pack.handoff_branch}" if pack.handoff_branch else ""
        section("Last handoff", listed(shown["handoff"]), _ago(pack.handoff_age_seconds) + branch)
    for role, title in _TITLES.items():
        entries = (shown["next action"] if role == "ready" else []) + shown[role]
        total = pack.totals[role]
        if entries:
            note = f"{len(entries):,} of {total:,}" if len(entries) < total else ""
            section(title, listed(entries, kinds=False), note)
        elif total:
            put("", plain(f"{title}: {total:,}, and no room for any", "dim"))
    if pack.cycle:
        put("", plain(f"These block each other in a loop: {' '.join(pack.cycle)}", "bad"))
    if not any(pack.totals.values()):
        put("", plain("There are no constraints, tasks, decisions or traps yet. To add one:"))
        put(plain('  nmemory remember --kind constraint "…"', "dim"))
    warning(awaiting(pack.proposals))
    warning(pack.warning)


def _ago(seconds: int) -> str:
    ages = (f"{counted(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "just now")


_PROJECTS = 20


def draw_digest(it: "Digest") -> None:
    projects = sorted(it.projects.items(), key=lambda project: -project[1])
    total = counted(sum(it.projects.values()), "capsule")
    largest = f"the largest {_PROJECTS}" if len(projects) > _PROJECTS else None
    put(joined([plain(f"{total} in {counted(len(projects), 'project')}", "bold"), largest], "  "))
    if projects:
        width = len(f"{projects[0][1]:,}")
        put(Grid(*((plain(f"{n:{width},}"), plain(name)) for name, n in projects[:_PROJECTS])))
    for heading, capsules in (("Handoffs", it.handoffs), ("Newest", it.newest)):
        if capsules:
            section(heading, rows(capsules, it.now))
    if recalls := {number: count for number, (count, _) in it.usage.items()}:
        section("Most recalled", rows(it.most_recalled, it.now, recalls=recalls))
    totals = facts(
        tiers=_tally(it.tiers.items()),
        work=_tally((status, count) for status, (_, count) in it.work.items()),
        loop=plain(" ".join(map(capsule_id, it.loop.nodes)), "bad") if it.loop else None,
        edges=f"{it.edges:,}" if it.edges else None,
        open_sessions=" ".join(it.open_session_ids),
        missed_words=f"{it.misses:,}" if it.misses else None,
        to_archive=f"{it.archivable:,}" if it.archivable else None,
        journal=_journal(it),
    )
    section("Whole store", totals)
    warning(awaiting(it.proposals))
    warning(it.warning)


def _tally(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts if number)


def _journal(it: "Digest") -> Text:
    if it.broken is not None:
        return plain(f"broken at row {it.broken:,}; run `nmemory check`", "bad")
    if it.unrecorded:
        return plain(f"{counted(it.unrecorded, 'change')} not recorded; run `nmemory check`", "bad")
    return joined([plain("ok", "good"), f"the newest {counted(it.verified, 'row')} verified"])


def draw_list(found: "NotePage", fence: Fence) -> None:
    if found.capsules:
        put(rows(found.capsules[::-1], found.now, home=fence.project), "")
    where = fence.project or (f"{fence.prefix} and below" if fence.prefix else "all projects")
    footer = [
        f"{counted(len(found.capsules), 'capsule')} in {where}",
        found.next_cursor and f"older: --cursor {found.next_cursor}",
        "every project: --all" if fence.with_global else None,
    ]
    put(joined(footer))
    warning(found.warning)
