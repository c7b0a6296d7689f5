"""The digest: the store at a glance."""

from rich.text import Text

from nmemory.cli.terminal.screen import Grid, facts, joined, plain, put, rows, section, warning
from nmemory.model.replies import Reply, counted

_PROJECTS = 20
_LISTS = {"handoff": "Handoffs", "newest": "Newest", "most_recalled": "Most recalled"}


def draw(reply: Reply) -> None:
    projects = sorted(reply["by_project"], key=lambda project: -project["count"])
    title = f"{counted(reply['total'], 'capsule')} in {counted(len(projects), 'project')}"
    largest = f"the largest {_PROJECTS}" if len(projects) > _PROJECTS else None
    put(joined([plain(title, "bold"), largest], "  "))
    if projects:
        width = len(f"{projects[0]['count']:,}")
        cells = [(plain(f"{it['count']:{width},}"), plain(it["project_id"])) for it in projects]
        put(Grid(*cells[:_PROJECTS]))
    for field, heading in _LISTS.items():
        if reply.get(field):
            section(heading, rows(reply[field]))
    section("Whole store", _totals(reply))
    warning(reply.get("warning"))


def _totals(reply: Reply) -> Grid:
    dag = reply["dag"]
    work = {status: dag.get(f"{status}_total") for status in ("ready", "blocked", "done")}
    archivable, misses = reply["archive_candidates"], reply["recall_misses"]
    return facts(
        tiers=_tally(reply["tiers"]),
        work=_tally(work),
        loop=plain(" ".join(dag["cycle"]), "bad") if "cycle" in dag else None,
        edges=f"{reply['relations']:,}" if reply["relations"] else None,
        open_sessions=" ".join(reply["open_session_ids"]),
        missed_words=f"{misses:,}" if misses else None,
        to_archive=f"{archivable:,}" if archivable else None,
        journal=_journal(reply["journal"]),
    )


def _tally(counts: dict[str, int | None]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items() if number)


def _journal(journal: Reply) -> Text:
    if journal["chain"] != "ok":
        return plain(f"broken at row {journal['broken_seq']:,}; run `nmemory check`", "bad")
    if unrecorded := journal["out_of_band"]:
        return plain(f"{counted(unrecorded, 'change')} not recorded; run `nmemory check`", "bad")
    return joined(
        [plain("ok", "good"), f"the newest {counted(journal['verified'], 'row')} verified"]
    )
