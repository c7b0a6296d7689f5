"""The bootstrap pack: what an agent sees at the start of a session."""

from functools import partial

from nmemory.browse.bootstrap import Bootstrap
from nmemory.cli.terminal.screen import joined, plain, put, rows, section, warning
from nmemory.records.replies import awaiting, counted

_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))
_TITLES = {
    "constraint": "Constraints",
    "ready": "Ready work, next first",
    "decision": "Decisions",
    "trap": "Traps",
}


def draw(start: Bootstrap) -> None:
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
