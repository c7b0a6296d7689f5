"""The bootstrap pack: what an agent sees at the start of a session."""

from nmemory.cli.output import counted
from nmemory.cli.terminal.screen import joined, plain, put, rows, section, warning
from nmemory.model.replies import Reply

_UNITS = (("day", 86_400), ("hour", 3_600), ("minute", 60))


def draw(reply: Reply) -> None:
    work, budget = reply["ready"], reply["budget"]
    first = [work["next_action"]] if "next_action" in work else []
    sections = {
        "Constraints": (reply.get("constraints", []), reply["constraints_total"]),
        "Ready work, next first": (first + work["ready"], work["ready_total"]),
        "Decisions": (reply.get("decisions", []), reply["decisions_total"]),
        "Traps": (reply.get("traps", []), reply["traps_total"]),
    }
    spent = f"{budget['used_tokens']:,} of {budget['token_budget']:,} tokens"
    trimmed = budget["trimmed_by_budget"]
    cut = f"{trimmed:,} left out; raise --budget for more" if trimmed else None
    put(joined([plain("Session start", "bold"), joined([spent, cut])], "  "))
    if handoff := reply.get("handoff"):
        section("Last handoff", rows([handoff]), _ago(handoff["age_seconds"]))
    for title, (entries, total) in sections.items():
        if total:
            note = f"{len(entries):,} of {total:,}" if len(entries) < total else ""
            section(title, rows(entries, kinds=False), note)
    if "cycle" in work:
        put("", plain(f"These block each other in a loop: {' '.join(work['cycle'])}", "bad"))
    if not (handoff or any(total for _, total in sections.values())):
        put("", plain("There are no constraints, tasks, decisions or traps yet. To add one:"))
        put(plain('  nmemory remember --kind constraint "…"', "dim"))
    warning(reply.get("warning"))


def _ago(seconds: int) -> str:
    ages = (f"{counted(seconds // size, unit)} ago" for unit, size in _UNITS if seconds >= size)
    return next(ages, "just now")
