"""`nmemory import`, which imports a file or folder, finds what there is, or undoes an import."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nmemory.cli.options import Command
from nmemory.cli.output import emit, progress_bar, warn, write_lines
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if
from nmemory.importers import formats
from nmemory.importers.report import ImportReport
from nmemory.importers.undo import Undone, undo
from nmemory.records.replies import FRAMED, counted, optional
from nmemory.records.times import local_time

_COUNT_LABELS = {
    "superseded": "older versions superseded",
    "archived": "removed notes archived",
    "restored": "notes restored",
    "links": "links added",
    "masked": "secrets masked",
    "flagged": "notes that read like instructions",
    "local_only": "notes kept local",
}


def run_import(command: Command) -> int:
    """Bring in notes, or another memory tool's data. With no PATH, find what this repository and
    machine have, show what a session would then start with, and ask.

    $ nmemory import
    $ nmemory import CLAUDE.md
    $ nmemory import ~/.claude/projects/-home-me-api/memory --dry-run
    $ nmemory import --format jsonl notes.jsonl
    $ nmemory import --undo
    """
    command.option("path", "PATH", "a file or folder; only read", nargs="?")
    command.choice("--format", list(formats.FORMATS), "by default it is detected")
    command.scope()
    command.switch("--dry-run", "show what would happen, and store nothing")
    command.switch("--yes", "with no PATH: import all that is found, without asking")
    command.switch("--undo", "take the last import back")
    options = command.parse(json=True)
    if options.undo and (options.path or options.format):
        command.error("--undo takes back the last import, so it takes no PATH or format")
    if options.format and not options.path:
        command.error("--format needs a PATH")
    if options.undo:
        return _undo(command, options.dry_run)
    if options.path:
        return _import_path(command, options)
    # Only this loads rich and the hosts' settings.
    from nmemory.cli import guided_import

    return guided_import.run(options)


@contextmanager
def _store_or_copy(command: Command, *, create: bool) -> Iterator[Context]:
    """Open the store, or under --dry-run a throwaway copy of it."""
    dry_run = command.options.dry_run
    opened = command.open_store(create=create, mode="visit" if dry_run else "own")
    with opened as real, dry_run_if(dry_run, real) as context:
        yield context


def _undo(command: Command, dry_run: bool) -> int:
    with _store_or_copy(command, create=False) as context:
        undone = undo(context)
    if command.is_drawn:
        write_lines(*_undo_summary(undone, dry_run))
    else:
        emit(undone.reply() | optional(dry_run=dry_run))
    return 0


def _import_path(command: Command, options: Namespace) -> int:
    path, report = Path(options.path), ImportReport()
    name = options.format or formats.detect(path)
    with _store_or_copy(command, create=True) as context, progress_bar("Importing") as advance:
        report.progress = advance
        formats.load(context.as_import(), path, name, report)
    for line in report.warnings + report.errors:
        warn(line)
    if command.is_drawn:
        write_lines(*_import_summary(name, report, options.dry_run))
    elif options.dry_run:
        rehearsal = {"dry_run": True, "preview": report.preview}
        emit({**FRAMED, "format": name, **report.as_reply(), **rehearsal})
    else:
        emit({"format": name, **report.as_reply()})
    return 1 if report.rejected else 0


def _undo_summary(undone: Undone, dry_run: bool) -> Iterator[str]:
    """Yield the lines that tell a person what an undo removed, restored and kept."""
    when = local_time(undone.run.at)
    take, remove = ("Would take", "Remove") if dry_run else ("Took", "Removed")
    yield f"{take} back the import of {when}, made in project {undone.run.project}."
    turns = f" and {counted(undone.turns_removed, 'turn')}" if undone.turns_removed else ""
    if undone.removed or turns:
        yield f"  {remove} {counted(undone.removed, 'note')}{turns}, which can be imported again."
    if undone.restored:
        yield f"  Put {counted(len(undone.restored), 'older note')} back as before."
    for name, text, why in undone.kept:
        yield f"  {'Keep' if dry_run else 'Kept'} {name}, as {why}: {text}"


def _import_summary(name: str, report: ImportReport, dry_run: bool) -> Iterator[str]:
    """Yield the lines that tell a person what an import stored and left out."""
    if dry_run and report.preview:
        yield from (f"+ {row['headline']}  ({row['anchor']})" for row in report.preview)
        if unshown := report.captured - len(report.preview):
            yield f"  and {unshown:,} more"
    counts = f"{report.captured:,} new, {report.deduped:,} known, {report.rejected:,} rejected"
    yield f"{'Would import' if dry_run else 'Imported'} {name}: {counts}."
    for project, count in report.projects.most_common(10):
        yield f"  into project {project}: {count:,}"
    if report.sessions:
        named, rest = report.sessions[:10], len(report.sessions[10:])
        yield f"  as turns of {', '.join(named)}" + (f" and {rest:,} more" if rest else "")
    for what, count in sorted((+report.also).items()):
        yield f"  {_COUNT_LABELS.get(what, what)}: {count:,}"
    for what, count in (+report.skipped).items():
        yield f"  {what} left out: {count:,}"
    if report.has_changes and not dry_run:
        yield "`nmemory import --undo` takes it back."
