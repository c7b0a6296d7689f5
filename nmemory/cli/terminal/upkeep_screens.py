"""Draws the findings of `check`, and what `forget` would erase or has erased."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import Grid, and_more, display, joined, literal, phrase, say
from nmemory.records.findings import Finding
from nmemory.records.replies import counted, headline
from nmemory.upkeep.check import Audit
from nmemory.upkeep.forget import ForgetPlan, Forgotten

_PREVIEWED = 20


def draw_check(audit: Audit) -> None:
    """Draw an audit's verdict, then each damage and gap with its ids and its remedy."""
    verdict = literal("damaged", "bad") if audit.damage else literal("no damage", "good")
    count = None if audit.capsules is None else counted(audit.capsules, "note")
    display(joined([verdict, count]))
    if audit.journal_head or audit.repaired:
        display(screen.labelled(repaired=", ".join(audit.repaired or ()), head=audit.journal_head))
    if audit.damage:
        rows = [_finding_row(finding, "bad", {}) for finding in audit.damage]
        screen.section("Damage", Grid(*rows))
    if gaps := audit.gaps:
        rows = [_finding_row(gap, "warn", audit.headlines_of(gap)) for gap in gaps]
        screen.section("Gaps", Grid(*rows))
        if any(gap.code.endswith(("_source", "conflict")) for gap in gaps):
            advice = "`nmemory review` shows each change and conflict, and settles it."
            display("", literal(advice, "dim"))
    screen.warning(audit.warning)


def _finding_row(finding: Finding, style: str, headlines: dict[str, str]) -> list[Text]:
    """Return a finding's code, and beside it its summary, its notes and its remedy."""
    texts = (screen.titled(name, headline) for name, headline in headlines.items())
    bare = literal(" ".join(name for name in finding.ids if name not in headlines), "id")
    rest = phrase(bare, and_more(finding.total - len(finding.ids)))
    remedy = literal(f"→ {in_verbs(finding.remedy)}", "dim")
    lines = [literal(finding.summary), *texts, rest, remedy]
    return [literal(finding.code, style), joined(lines, "\n")]


def draw_forget_preview(plan: ForgetPlan, now: int) -> None:
    """Draw the notes and other records that a forget would erase."""
    capsules, turns, records, caution = plan
    if not (capsules or turns or records):
        say("No note matches, so there is nothing to forget.")
    if capsules:
        projects = ", ".join(dict.fromkeys(capsule.project for capsule in capsules))
        title = literal(f"To forget: {counted(len(capsules), 'note')}", "bold")
        display(phrase(title, f"in {projects}"), screen.note_rows(capsules[:_PREVIEWED], now))
    if rest := and_more(len(capsules) - _PREVIEWED):
        say(f"{rest}; --dry-run --json lists all", "dim")
    if turns:
        say(f"To forget: the turns of {', '.join(turns)}", "bold")
    if summaries := [name for name in turns if ":" not in name]:
        say(f"To forget: the summary of {', '.join(summaries)}", "bold")
    if records:
        say(f"To forget: {counted(len(records), 'other record')}", "bold")
    for record in records[:_PREVIEWED]:
        display(screen.titled(f"{record.id} {record.type}", headline(record.text)))
    if rest := and_more(len(records) - _PREVIEWED):
        say(f"{rest}; --dry-run --json lists all", "dim")
    screen.warning(caution)


def draw_forget(results: list[Forgotten]) -> None:
    """Draw the ids that were forgotten, and where their text still remains."""
    ids = [result.id for result in results]
    shown, rest = literal(" ".join(ids[:_PREVIEWED]), "id"), and_more(len(ids) - _PREVIEWED)
    display(phrase(literal("Forgot", "good"), shown, rest))
    for meaning, lists in (
        ("These quoted it, and are erased too", [result.quotes for result in results]),
        ("These share its rare words, and remain", [result.mentions for result in results]),
        ("The same text remains in other projects", [result.copies for result in results]),
        ("These notes cite the turns, and remain", [result.cited_by for result in results]),
    ):
        if others := {other: None for names in lists for other in names if other not in ids}:
            say(f"{meaning}: {' '.join(others)}", "warn")
    screen.warning(results[-1].warning)
    if results[-1].erasure_pending:
        say("A reader holds the file, so the next write finishes erasing its bytes.", "warn")
