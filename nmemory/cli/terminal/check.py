"""A check: the verdict, then each finding with its ids and its remedy."""

from rich.text import Text

from nmemory.cli.output import in_verbs
from nmemory.cli.terminal.screen import Grid, facts, joined, plain, put, section, warning
from nmemory.model.replies import Reply, counted


def draw(reply: Reply) -> None:
    verdict = plain("no damage", "good") if reply["ok"] else plain("damaged", "bad")
    put(joined([verdict, counted(reply["capsules"], "capsule") if "capsules" in reply else None]))
    head = reply.get("journal", {}).get("head")
    if head or reply.get("repaired"):
        put(facts(repaired=", ".join(reply.get("repaired", ())), head=head))
    for title, field, tone in (("Damage", "damage", "bad"), ("Gaps", "gaps", "warn")):
        if reply[field]:
            section(title, Grid(*((plain(it["code"], tone), _told(it)) for it in reply[field])))
    warning(reply.get("warning"))


def _told(finding: Reply) -> Text:
    more = finding["total"] - len(finding["ids"])
    ids = joined(
        [plain(" ".join(finding["ids"]), "id"), f"and {more:,} more" if more else None], " "
    )
    return joined([plain(finding["message"]), ids, f"→ {in_verbs(finding['remedy'])}"], "\n")
