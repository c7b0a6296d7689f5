"""A check: the verdict, then each finding with its ids and its remedy."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, and_more, facts, joined, plain, put, section, warning
from nmemory.lifecycle.check import Audit
from nmemory.model.findings import Finding
from nmemory.model.replies import counted


def draw(audit: Audit) -> None:
    verdict = plain("damaged", "bad") if audit.damage else plain("no damage", "good")
    put(joined([verdict, None if audit.capsules is None else counted(audit.capsules, "capsule")]))
    if audit.journal_head or audit.repaired:
        put(facts(repaired=", ".join(audit.repaired or ()), head=audit.journal_head))
    for title, findings, tone in (("Damage", audit.damage, "bad"), ("Gaps", audit.gaps, "warn")):
        if findings:
            section(title, Grid(*((plain(it.code, tone), _described(it)) for it in findings)))
    warning(audit.warning)


def _described(finding: Finding) -> Text:
    more = and_more(finding.total - len(finding.ids))
    ids = joined([plain(" ".join(finding.ids), "id"), more], " ")
    return joined([plain(finding.summary), ids, f"→ {in_verbs(finding.remedy)}"], "\n")
