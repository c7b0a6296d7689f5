"""The digest: the store at a glance."""

from collections.abc import Iterable

from rich.text import Text

from nmemory.browse.digest import Digest
from nmemory.cli.terminal.screen import Grid, facts, joined, plain, put, rows, section, warning
from nmemory.records.ids import capsule_id
from nmemory.records.replies import awaiting, counted

_PROJECTS = 20


def draw(it: Digest) -> None:
    projects = sorted(it.projects.items(), key=lambda project: -project[1])
    total = counted(sum(it.projects.values()), "capsule")
    largest = f"the largest {_PROJECTS}" if len(projects) > _PROJECTS else None
    put(joined([plain(f"{total} in {counted(len(projects), 'project')}", "bold"), largest], "  "))
    if projects:
        width = len(f"{projects[0][1]:,}")
        put(Grid(*((plain(f"{n:{width},}"), plain(name)) for name, n in projects[:_PROJECTS])))
    for heading, capsules in (("Handoffs", it.handoffs), ("Newest", it.newest)):
        if capsules:
            section(heading, rows(capsules, it.now))
    if recalls := {number: count for number, (count, _) in it.usage.items()}:
        section("Most recalled", rows(it.most_recalled, it.now, recalls=recalls))
    totals = facts(
        tiers=_tally(it.tiers.items()),
        work=_tally((status, count) for status, (_, count) in it.work.items()),
        loop=plain(" ".join(map(capsule_id, it.loop.nodes)), "bad") if it.loop else None,
        edges=f"{it.edges:,}" if it.edges else None,
        open_sessions=" ".join(it.open_session_ids),
        missed_words=f"{it.misses:,}" if it.misses else None,
        to_archive=f"{it.archivable:,}" if it.archivable else None,
        journal=_journal(it),
    )
    section("Whole store", totals)
    warning(awaiting(it.proposals))
    warning(it.warning)


def _tally(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts if number)


def _journal(it: Digest) -> Text:
    if it.broken is not None:
        return plain(f"broken at row {it.broken:,}; run `nmemory check`", "bad")
    if it.unrecorded:
        return plain(f"{counted(it.unrecorded, 'change')} not recorded; run `nmemory check`", "bad")
    return joined([plain("ok", "good"), f"the newest {counted(it.verified, 'row')} verified"])
