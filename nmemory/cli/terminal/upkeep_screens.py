"""Draws the findings of `check`, and what `forget` would erase or has erased."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import (
    Grid,
    and_more,
    display,
    joined,
    labelled,
    literal,
    note_rows,
    section,
    warning,
)
from nmemory.records.findings import Finding
from nmemory.records.replies import counted
from nmemory.upkeep.check import Audit
from nmemory.upkeep.forget import ForgetPlan, Forgotten, left_in_files_warning


def draw_check(audit: Audit) -> None:
    """Draw an audit's verdict, then each damage and gap with its ids and its remedy."""
    verdict = literal("damaged", "bad") if audit.damage else literal("no damage", "good")
    display(
        joined([verdict, None if audit.capsules is None else counted(audit.capsules, "capsule")])
    )
    if audit.journal_head or audit.repaired:
        display(labelled(repaired=", ".join(audit.repaired or ()), head=audit.journal_head))
    if audit.damage:
        section(
            "Damage",
            Grid(
                *(
                    (literal(finding.code, "bad"), _finding_text(finding, {}))
                    for finding in audit.damage
                )
            ),
        )
    if gaps := audit.gaps:
        rows = (
            (literal(finding.code, "warn"), _finding_text(finding, audit.headlines_of(finding)))
            for finding in gaps
        )
        section("Gaps", Grid(*rows))
        if any(finding.code.endswith(("_source", "conflict")) for finding in gaps):
            display(
                "",
                literal("`nmemory review` shows each change and conflict, and settles it.", "dim"),
            )
    warning(audit.warning)


def _finding_text(finding: Finding, headlines: dict[str, str]) -> Text:
    """Return a finding's summary, the notes that it concerns, and its remedy."""
    texts = (
        joined([literal(name, "id"), literal(headline)], "  ")
        for name, headline in headlines.items()
    )
    bare = literal(" ".join(name for name in finding.ids if name not in headlines), "id")
    rest = joined([bare, and_more(finding.total - len(finding.ids))], " ")
    return joined([literal(finding.summary), *texts, rest, f"→ {in_verbs(finding.remedy)}"], "\n")


_PREVIEWED = 20


def draw_forget_preview(plan: ForgetPlan, now: int) -> None:
    """Draw the notes, turns and summaries that a forget would erase."""
    capsules, turns, summaries, caution = plan
    if not (capsules or turns or summaries):
        display(literal("No capsule matches, so there is nothing to forget."))
    if capsules:
        projects = ", ".join(dict.fromkeys(capsule.project for capsule in capsules))
        title = literal(f"To forget: {counted(len(capsules), 'capsule')}", "bold")
        display(joined([title, f"in {projects}"], " "), note_rows(capsules[:_PREVIEWED], now))
    if rest := and_more(len(capsules) - _PREVIEWED):
        display(literal(f"{rest}; --dry-run --json lists all", "dim"))
    if turns:
        display(literal(f"To forget: the turns of {', '.join(turns)}", "bold"))
    summaries = [*summaries, *(name for name in turns if ":" not in name)]
    if summaries:
        display(literal(f"To forget: the summary of {', '.join(summaries)}", "bold"))
    warning(caution)


def draw_forget(results: list[Forgotten]) -> None:
    """Draw the ids that were forgotten, and where their text still remains."""
    ids = [result.id for result in results]
    shown, rest = literal(" ".join(ids[:_PREVIEWED]), "id"), and_more(len(ids) - _PREVIEWED)
    display(joined([literal("Forgot", "good"), shown, rest], " "))
    for meaning, lists in (
        ("The same text remains in other projects", [result.copies for result in results]),
        ("These capsules cite the turns, and remain", [result.cited_by for result in results]),
    ):
        if others := {other: None for names in lists for other in names if other not in ids}:
            display(literal(f"{meaning}: {' '.join(others)}", "warn"))
    warning(left_in_files_warning(results))
    if results[0].erasure_pending:
        display(
            literal(
                "A reader holds the file, so the next write finishes erasing its bytes.", "warn"
            )
        )
