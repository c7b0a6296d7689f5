"""Draws the overviews of many notes: `bootstrap`, `digest` and `list`."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import display, joined, literal, note_rows, section, spaced
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import counted, proposals_notice

# For annotations only, so that none of the three verbs loads another's handler.
if TYPE_CHECKING:
    from nmemory.browse.bootstrap import Bootstrap
    from nmemory.browse.digest import Digest
    from nmemory.browse.list_notes import NotePage

_MOST_PROJECTS = 20
_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_ROLE_TITLES = {
    "constraint": "Constraints",
    "ready": "Ready work, next first",
    "decision": "Decisions",
    "trap": "Traps",
}


def draw_bootstrap(start: "Bootstrap") -> None:
    """Draw what an agent gets at a session's start, with a section for each role."""
    pack = start.pack
    spent = f"{start.used:,} of {start.budget:,} tokens"
    cut = f"{start.trimmed:,} left out; raise --budget for more" if start.trimmed else None
    display(spaced(literal("Session start", "bold"), joined([spent, cut])))
    shown = {role: pack.shown[role][: len(admitted)] for role, admitted in start.rows.items()}
    listed = partial(
        note_rows,
        now=pack.now,
        in_full=start.in_full,
        warnings=start.warnings,
        applies_to=pack.applies_to,
    )
    if shown["handoff"]:
        branch = f", on branch {pack.handoff_branch}" if pack.handoff_branch else ""
        section("Last handoff", listed(shown["handoff"]), _ago(pack.handoff_age_seconds) + branch)
    for file in start.rules_files:
        text = file.text or "; ".join(file.headings or file.applies_to)
        section(file.path, screen.multiline(text), "rules file")
    for role, title in _ROLE_TITLES.items():
        entries = (shown["next action"] if role == "ready" else []) + shown[role]
        total = pack.totals[role]
        if entries:
            note = f"{len(entries):,} of {total:,}" if len(entries) < total else ""
            section(title, listed(entries, kinds=False), note)
        elif total:
            display("", literal(f"{title}: {total:,}, and no room for any", "dim"))
    if pack.cycle:
        display("", literal(f"These block each other in a loop: {' '.join(pack.cycle)}", "bad"))
    if not any(pack.totals.values()):
        display("", literal("There are no constraints, tasks, decisions or traps yet. To add one:"))
        screen.say('  nmemory remember --kind constraint "…"', "dim")
    screen.warning(proposals_notice(pack.proposals))
    screen.warning(pack.warning)


def _ago(seconds: int) -> str:
    """Format an age in its largest unit, as in "3 hours ago"."""
    ages = (f"{counted(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "just now")


def draw_digest(digest: "Digest") -> None:
    """Draw the store's projects, its handoffs, its newest and most recalled notes, and totals."""
    projects = sorted(digest.projects.items(), key=lambda project: -project[1])
    total = counted(sum(digest.projects.values()), "note")
    largest = f"the largest {_MOST_PROJECTS}" if len(projects) > _MOST_PROJECTS else None
    display(spaced(literal(f"{total} in {counted(len(projects), 'project')}", "bold"), largest))
    if projects:
        width = len(f"{projects[0][1]:,}")
        rows = [(literal(f"{count:{width},}"), literal(name)) for name, count in projects]
        display(screen.Grid(*rows[:_MOST_PROJECTS]))
    for heading, capsules in (("Handoffs", digest.handoffs), ("Newest", digest.newest)):
        if capsules:
            section(heading, note_rows(capsules, digest.now))
    if recalls := {number: count for number, (count, _) in digest.usage.items()}:
        section("Most recalled", note_rows(digest.most_recalled, digest.now, recalls=recalls))
    totals = screen.labelled(
        tiers=_tally(digest.tiers.items()),
        work=_tally((status, count) for status, (_, count) in digest.work.items()),
        loop=literal(" ".join(map(capsule_id, digest.loop.nodes)), "bad") if digest.loop else None,
        edges=f"{digest.edges:,}" if digest.edges else None,
        open_sessions=" ".join(digest.open_session_ids),
        missed_words=f"{digest.misses:,}" if digest.misses else None,
        to_archive=f"{digest.archivable:,}" if digest.archivable else None,
        journal=_journal_health(digest),
    )
    section("Whole store", totals)
    screen.warning(proposals_notice(digest.proposals))
    screen.warning(digest.warning)


def _tally(counts: Iterable[tuple[str, int]]) -> str:
    """Format the counts that are not zero, as in "3 ready, 1 blocked"."""
    return ", ".join(f"{number:,} {name}" for name, number in counts if number)


def _journal_health(digest: "Digest") -> Text:
    if digest.broken is not None:
        return literal(f"broken at row {digest.broken:,}; run `nmemory check`", "bad")
    if digest.unrecorded:
        changes = counted(digest.unrecorded, "change")
        return literal(f"{changes} not recorded; run `nmemory check`", "bad")
    return joined([literal("ok", "good"), f"the newest {counted(digest.verified, 'row')} verified"])


def draw_list(page: "NotePage", fence: Fence) -> None:
    """Draw a page of notes, oldest first, and a line that says which projects it covers."""
    if page.capsules:
        display(note_rows(page.capsules[::-1], page.now, home=fence.project), "")
    where = fence.project or (f"{fence.prefix} and below" if fence.prefix else "all projects")
    footer = [
        f"{counted(len(page.capsules), 'note')} in {where}",
        page.next_cursor and f"older: --cursor {page.next_cursor}",
        "every project: --all" if fence.with_global else None,
    ]
    display(joined(footer))
    screen.warning(page.warning)
