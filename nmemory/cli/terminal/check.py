"""A check: the verdict, then each finding with its ids and its remedy."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, and_more, facts, joined, plain, put, section, warning
from nmemory.records.findings import Finding
from nmemory.records.replies import counted
from nmemory.upkeep.check import Audit


def draw(audit: Audit) -> None:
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
