"""Draws what an import would do or has done, and what its undo took back."""

import os
from pathlib import Path

from nmemory.browse.bootstrap import BootstrapRequest, bootstrap
from nmemory.cli.terminal.overview_screens import draw_briefing
from nmemory.cli.terminal.screen import and_more, display, grid, joined, literal, say, section
from nmemory.context import Context
from nmemory.importers.formats import Importable, Sources
from nmemory.importers.intake import ImportReport
from nmemory.importers.undo import Undone
from nmemory.install.known_hosts import all_hosts
from nmemory.records.fences import Fence
from nmemory.records.replies import counted
from nmemory.records.times import local_time
from nmemory.rules.rules_files import GivenFile, RulesFiles
from nmemory.system.slash_paths import tilde_path

_MOST_NAMED = 8
_COUNT_LABELS = {
    "superseded": "replaced",
    "archived": "withdrawn",
    "links": "links added",
    "masked": "secrets masked",
    "flagged": "read like an order",
    "local_only": "kept local",
}


def draw_report(report: ImportReport, name: str, dry_run: bool) -> None:
    """Print the counts from importing one path, and in a dry run its first notes too."""
    for row in report.preview if dry_run else ():
        display(literal(f"+ {row['headline']}  ({row['anchor']})"))
    say(f"{'Would import' if dry_run else 'Imported'} {name}: {_counts(report)}.", "bold")
    if report.projects:
        say(f"Into {_some([f'{project} ({n:,})' for project, n in report.projects.items()])}")
    if report.sessions:
        say(f"As turns of {_some(report.sessions)}")
    if report.has_changes and not dry_run:
        say("`nmemory import --undo` takes it back.", "dim")


def draw_undone(undone: Undone) -> None:
    """Print what undoing an import removed, restored and kept."""
    take, remove = ("Would take", "Remove") if undone.is_dry_run else ("Took", "Removed")
    when, project = local_time(undone.run.at), undone.run.project
    say(f"{take} back the import of {when}, made in project {project}.", "bold")
    turns = f" and {counted(undone.turns_removed, 'turn')}" if undone.turns_removed else ""
    older = f", and put {len(undone.restored):,} older back as before" if undone.restored else ""
    say(f"{remove} {counted(undone.removed, 'note')}{turns}{older}.")
    for name, text, why in undone.kept:
        display(literal(f"{name} stays, as {why}: {text}"))


def draw_sources(
    sources: Sources, reports: dict[int, ImportReport], title: str, context: Context, top: Path
) -> None:
    """Print a numbered list of import sources, each with its paths and its counts of notes."""
    cells = []
    for number, source in sources.items():
        report = reports.get(number)
        counts = _counts(report) if report else "not read yet"
        if report and (elsewhere := report.projects.total() - report.projects[context.project]):
            counts += f"; {elsewhere:,} for other projects"
        lines = joined([literal(counts), _paths(source, top)], "\n")
        cells.append((literal(number, "id"), literal(source.title), lines))
    section(title, grid(cells), f"project {context.project}")
    if any(source.has_turns for source in sources.values()):
        say("Turns are searched only on request. If you sync, they travel too.", "dim")
    if context.outside_folder:
        say("This folder is in no repository, so all such folders share these notes.", "warn")


def draw_effect(context: Context) -> None:
    """Print the notes and instruction files that a new agent session would get after an import."""
    context = context._replace(default_fence=Fence(context.project, with_global=True))
    start = bootstrap(context, BootstrapRequest())
    if any(start.rows.values()):
        display("", literal("A session here would start with these notes."))
        draw_briefing(start)
    rows = {}
    for host in all_hosts():
        if host.adapter and host.is_installed:
            with context.store.read() as tx:
                rules = RulesFiles(context._replace(client=host.adapter.client), tx)
                files = _some(list(map(_how_given, rules.for_bootstrap())))
            if rules.has_any:
                given = literal(files or "none that it does not load itself")
                rows[host.name] = literal(host.name, "kind"), given
    if rows:
        section("Rules files that each host would newly get", grid(rows.values()))


def _how_given(file: GivenFile) -> str:
    how = "whole" if file.text else "with its files" if file.applies_to else "by name"
    return f"{file.path} ({how})"


def _counts(report: ImportReport) -> str:
    counts = {"known": report.deduped, "rejected": report.rejected}
    counts |= {_COUNT_LABELS.get(what, what): count for what, count in report.also.items()}
    counts |= {f"{what} left out": count for what, count in report.skipped.items()}
    others = (f"{count:,} {what}" for what, count in counts.items() if count)
    new = counted(report.captured, "new turn" if report.sessions else "new note")
    return ", ".join([new, *others])


def _paths(source: Importable, top: Path) -> str:
    if source.has_turns:
        folder = os.path.commonpath([path.parent for path in source.paths])
        return f"{counted(len(source.paths), 'transcript')} in {tilde_path(folder)}"
    paths = (path.relative_to(top) if path.is_relative_to(top) else path for path in source.paths)
    return _some(list(map(tilde_path, paths)))


def _some(names: list[str]) -> str:
    """Join the first eight names with commas, and add "and N more" for any others."""
    return f"{', '.join(names[:_MOST_NAMED])} {and_more(len(names) - _MOST_NAMED) or ''}".strip()
