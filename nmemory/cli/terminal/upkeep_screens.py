"""Draws the findings of `check`, and what `forget` would erase or has erased."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import (
    Grid,
    and_more,
    facts,
    joined,
    plain,
    put,
    rows,
    section,
    warning,
)
from nmemory.records.findings import Finding
from nmemory.records.replies import counted
from nmemory.upkeep.check import Audit
from nmemory.upkeep.forget import ForgetPlan, Forgotten, left_in_files_warning


def draw_check(audit: Audit) -> None:
    verdict = plain("damaged", "bad") if audit.damage else plain("no damage", "good")
    put(joined([verdict, None if audit.capsules is None else counted(audit.capsules, "capsule")]))
    if audit.journal_head or audit.repaired:
        put(facts(repaired=", ".join(audit.repaired or ()), head=audit.journal_head))
    if audit.damage:
        section(
            "Damage", Grid(*((plain(it.code, "bad"), _described(it, {})) for it in audit.damage))
        )
    if gaps := audit.gaps:
        rows = ((plain(it.code, "warn"), _described(it, audit.headlines_of(it))) for it in gaps)
        section("Gaps", Grid(*rows))
        if any(it.code.endswith(("_source", "conflict")) for it in gaps):
            put(
                "", plain("`nmemory review` shows each change and conflict, and settles it.", "dim")
            )
    warning(audit.warning)


def _described(finding: Finding, headlines: dict[str, str]) -> Text:
    texts = (joined([plain(name, "id"), plain(it)], "  ") for name, it in headlines.items())
    bare = plain(" ".join(name for name in finding.ids if name not in headlines), "id")
    rest = joined([bare, and_more(finding.total - len(finding.ids))], " ")
    return joined([plain(finding.summary), *texts, rest, f"→ {in_verbs(finding.remedy)}"], "\n")


_PREVIEWED = 20


def draw_forget_preview(plan: ForgetPlan, now: int) -> None:
    held, turns, summaries, caution = plan
    if not (held or turns or summaries):
        put(plain("No capsule matches, so there is nothing to forget."))
    if held:
        projects = ", ".join(dict.fromkeys(capsule.project for capsule in held))
        title = plain(f"To forget: {counted(len(held), 'capsule')}", "bold")
        put(joined([title, f"in {projects}"], " "), rows(held[:_PREVIEWED], now))
    if rest := and_more(len(held) - _PREVIEWED):
        put(plain(f"{rest}; --dry-run --json lists all", "dim"))
    if turns:
        put(plain(f"To forget: the turns of {', '.join(turns)}", "bold"))
    summaries = [*summaries, *(name for name in turns if ":" not in name)]
    if summaries:
        put(plain(f"To forget: the summary of {', '.join(summaries)}", "bold"))
    warning(caution)


def draw_forget(results: list[Forgotten]) -> None:
    ids = [result.id for result in results]
    shown, rest = plain(" ".join(ids[:_PREVIEWED]), "id"), and_more(len(ids) - _PREVIEWED)
    put(joined([plain("Forgot", "good"), shown, rest], " "))
    for meaning, lists in (
        ("The same text remains in other projects", [it.copies for it in results]),
        ("These capsules cite the turns, and remain", [it.cited_by for it in results]),
    ):
        if others := {other: None for each in lists for other in each if other not in ids}:
            put(plain(f"{meaning}: {' '.join(others)}", "warn"))
    warning(left_in_files_warning(results))
    if results[0].erasure_pending:
        put(plain("A reader holds the file, so the next write finishes erasing its bytes.", "warn"))
