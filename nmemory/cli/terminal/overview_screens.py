"""Draws the overviews of many notes: `list`, `bootstrap`, `digest` and `log`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import display, grid, joined, literal, note_rows, say, section
from nmemory.records.fences import Fence
from nmemory.records.ids import capsule_id
from nmemory.records.replies import counted, proposals_notice
from nmemory.records.times import local_time

# For annotations only, so that none of the verbs loads another's handler.
if TYPE_CHECKING:
    from nmemory.browse.bootstrap import Bootstrap
    from nmemory.browse.digest import Digest
    from nmemory.browse.list_notes import NotePage
    from nmemory.review.delivery_log import DeliveryLog

_ROLE_TITLES = {
    "handoff": "Last handoff",
    "constraint": "Constraints",
    "ready": "Ready work, next first",
    "decision": "Decisions",
    "trap": "Traps",
}


def draw_list(page: "NotePage", fence: Fence) -> None:
    """Draw a page of notes, oldest first, and a line that says which projects it covers."""
    shared = {
        capsule.id: screen.shared(row.get("shared_by"), row.get("shared_in"))
        for capsule, row in zip(page.capsules, page.rows, strict=True)
    }
    display(note_rows(page.capsules[::-1], page.now, shared, home=fence.project))
    where = fence.project or (f"{fence.prefix} and below" if fence.prefix else "all projects")
    older = f" · older: --cursor {page.next_cursor}" if page.next_cursor else ""
    say(f"{counted(len(page.capsules), 'note')} in {where}{older}", "dim")
    say(page.warning, "warn")


def draw_bootstrap(start: "Bootstrap") -> None:
    """Print the notes and the instruction files that an agent is given when its session starts."""
    spent = f"{start.used:,} of {start.budget:,} tokens"
    cut = f"{start.trimmed:,} left out; raise --budget for more" if start.trimmed else None
    display(joined([literal("Session start", "bold"), spent, cut]))
    draw_briefing(start)
    for file in start.rules_files:
        text = file.text or "; ".join(file.headings or file.applies_to)
        section(file.path, screen.multiline(text), "rules file")
    if start.pack.cycle:
        say(f"These block each other in a loop: {' '.join(start.pack.cycle)}", "bad")
    if not any(start.pack.totals.values()):
        say("No constraint, task, decision or trap is stored yet: see `nmemory remember --help`.")
    say(proposals_notice(start.pack.proposals), "warn")
    say(start.pack.warning, "warn")


def draw_briefing(start: "Bootstrap") -> None:
    """Print a session's opening notes by section: handoff, constraints, work, decisions, traps."""
    pack = start.pack
    shown = {role: pack.shown[role][: len(admitted)] for role, admitted in start.rows.items()}
    shown["ready"] = shown["next action"] + shown["ready"]
    remarks = {}
    for number, warning in start.warnings.items():
        globs = ", ".join(pack.applies_to.get(number, ()))
        remarks[number] = joined([literal(warning or "", "warn"), globs and f"applies to {globs}"])
    for role, title in _ROLE_TITLES.items():
        if notes := shown[role]:
            total = pack.totals[role]
            rows = note_rows(notes, pack.now, remarks, in_full=start.in_full, kinds=False)
            section(title, rows, f"{len(notes):,} of {total:,}" if len(notes) < total else None)


def draw_digest(digest: "Digest") -> None:
    """Print the store's totals, notes left for the next session, and the newest and most used."""
    projects = digest.listed_projects
    where = next(iter(projects)) if len(projects) == 1 else counted(len(digest.projects), "project")
    say(f"{counted(sum(digest.projects.values()), 'note')} in {where}", "bold")
    is_broken = digest.broken is not None or digest.unrecorded
    totals = screen.labelled(
        projects=_tally(projects) if len(projects) > 1 else None,
        out_of_recall=_tally(digest.tiers | {"active": 0}),
        work=_tally({status: count for status, (_, count) in digest.work.items()}),
        loop=literal(" ".join(map(capsule_id, digest.loop.nodes)), "bad") if digest.loop else None,
        open_sessions=" ".join(digest.open_session_ids),
        journal=literal("does not match; run `nmemory check`", "bad") if is_broken else None,
    )
    display(totals)
    recalls = {number: f"recalled {count:,}×" for number, (count, _) in digest.usage.items()}
    lists = {
        "Handoffs": digest.handoffs,
        "Newest": digest.newest,
        "Most recalled": digest.most_recalled,
    }
    seen: set[int] = set()
    for title, capsules in lists.items():
        if unseen := [capsule for capsule in capsules if capsule.id not in seen]:
            section(title, note_rows(unseen, digest.now, recalls))
            seen.update(capsule.id for capsule in unseen)
    say(proposals_notice(digest.proposals), "warn")
    say(digest.warning, "warn")


def draw_log(log: "DeliveryLog") -> None:
    """Print the notes that hooks gave each session, the week's totals, and the most given notes."""
    say(f"Last 7 days: {_tally(log.week) or 'nothing'}", "bold")
    for session in log.sessions:
        rows = []
        for delivery in session:
            notes = [
                literal(f"{name} ({support:.2f})" if support else name, "id")
                for name, support in delivery.notes.items()
            ]
            given = screen.spaced(*notes, counted(delivery.characters, "character"))
            rows.append((literal(local_time(delivery.at), "dim"), literal(delivery.event), given))
        section(f"{session[0].host} {session[0].session[:8]}", grid(rows), session[0].project)
    if often := [(literal(f"{n:,}×"), screen.titled(name, text)) for name, n, text in log.frequent]:
        section("Most often", grid(often), "`nmemory mute ID` quiets one")


def _tally(counts: Mapping[Any, int]) -> str:
    """Format the counts that are not zero, as in "ready 3, blocked 1"."""
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)
