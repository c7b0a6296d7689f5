"""`nmemory import`, which imports a file or folder, finds what there is, or undoes an import."""

import os
import sys
from functools import cache
from pathlib import Path

from nmemory.cli.options import Command
from nmemory.cli.output import ask, emit, progress, warn, write_lines
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if
from nmemory.importers import formats
from nmemory.importers.formats import Importable, Sources
from nmemory.importers.intake import ImportReport
from nmemory.importers.undo import undo
from nmemory.install import host_files
from nmemory.install.known_hosts import home_folder
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.replies import FRAMED, Reply, optional
from nmemory.system import debug
from nmemory.system.slash_paths import tilde_path
from nmemory.team import shared_folder
from nmemory.workspace.repositories import top_of

# Transcripts add nothing to a session's start, so nobody should wait for many to be rehearsed.
_MOST_REHEARSED_BYTES = 5 << 20
_NOTHING_FOUND = (
    "Found no rules files, decision records, transcripts or other tools' memory here. "
    "For anything else, run `nmemory import PATH`."
)
_Reports = dict[int, ImportReport]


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
    if (options.undo and options.path) or (options.format and not options.path):
        command.error("--format needs a PATH, and --undo takes neither")
    if options.undo:
        with command.open_store() as real, dry_run_if(options.dry_run, real) as context:
            undone = undo(context)
        undone.is_dry_run = options.dry_run
        command.show("import_screens.draw_undone", undone)
        return 0
    if options.path:
        return _import_path(command, Path(options.path), options.dry_run)
    with command.open_store(create=True, mode="visit") as context:
        guided = _GuidedImport(command, context)
        chosen = guided.choose()
    if not chosen:
        return 0
    with command.open_store(create=True) as context:
        reports = guided.load(context, chosen, is_rehearsal=False)
    if command.is_drawn:
        write_lines("`nmemory import --undo` takes it back.")
    return int(any(report.rejected for report in reports.values()))


def _import_path(command: Command, path: Path, dry_run: bool) -> int:
    name, report = command.options.format or formats.detect(path), ImportReport()
    opened = command.open_store(create=True)
    with opened as real, dry_run_if(dry_run, real) as context, progress("Importing") as show:
        report.progress = show
        formats.load(context.as_import(), path, name, report)
    for line in report.warnings + report.errors:
        warn(line)
    reply = {"format": name, **report.as_reply()}
    if command.is_drawn:
        command.draw("import_screens.draw_report", report, name, dry_run)
    else:
        emit({**FRAMED, **reply, "dry_run": True, "preview": report.preview} if dry_run else reply)
    return 1 if report.rejected else 0


class _GuidedImport:
    """`nmemory import` with no path: finds sources, previews their import, and asks the user."""

    def __init__(self, command: Command, context: Context) -> None:
        if context.cwd is None:
            raise invalid("The working directory is gone.", "Go to a repository, or give a PATH.")
        self._command, self._context = command, context
        self._top = top = Path(top_of(context.cwd) or context.cwd)
        found = formats.find_project_files(context, top)
        # In HOME, the user's own rules are among those of the folder.
        known = {path for source in found for path in source.paths}
        found += (own for own in host_files.notes(top) if not known.issuperset(own.paths))
        found += formats.find_other_tools(context, top, home_folder())
        found += host_files.sessions(top)
        self._sources = dict(enumerate(found, 1))
        # The import itself does not repeat what its rehearsal has warned of.
        self._warn_once = cache(warn)

    def choose(self) -> Sources:
        """Preview the import until the user decides, and return the sources to import."""
        options, chosen = self._command.options, self._sources
        if self._command.is_drawn and shared_folder.exists(str(self._top)):
            write_lines(f"{shared_folder.FOLDER}/ needs no import: run `nmemory share --trust`.")
        if self._command.is_drawn and not chosen:
            write_lines(_NOTHING_FOUND)
            return {}
        if chosen and options.yes and not (self._command.is_drawn or options.dry_run):
            return chosen
        while self._rehearse(chosen) and not options.dry_run:
            if options.yes or (answer := self._ask(chosen)) == chosen:
                return chosen
            if not (chosen := answer):
                write_lines("Nothing was imported.")
                break
        return {}

    def _rehearse(self, chosen: Sources) -> bool:
        """Show a trial import into a copy of the store. Return False if it has nothing new."""
        with dry_run_if(True, self._context) as copy:
            reports = self.load(copy, chosen, is_rehearsal=True)
            if not self._command.is_drawn:
                return bool(chosen)
            if all(number in reports and not reports[number].has_changes for number in chosen):
                write_lines("There is nothing new to import.")
                return False
            self._command.draw("import_screens.draw_effect", copy)
        return True

    def _ask(self, chosen: Sources) -> Sources:
        """Ask the user which of the sources found to import, and return all, some or none."""
        if not (self._command.is_drawn and sys.stdin.isatty()):
            hint = "Add --yes for all that is listed, or run `nmemory import PATH` for a part."
            raise NMemoryError("unconfirmed", "Nothing was imported: there is no terminal.", hint)
        sources = self._sources
        answers = f"y/N, or numbers such as 1 {len(sources)}" if len(sources) > 1 else "y/N"
        answer = ask(f"\nImport all of this? [{answers}] ")
        while answer not in ("", "n", "no", "q"):
            if answer in ("y", "yes"):
                return chosen
            picked = set(answer.replace(",", " ").split())
            if picked <= set(map(str, sources)):
                return {number: sources[number] for number in sources if str(number) in picked}
            answer = ask(f"Please answer {answers.replace('/N', ' or n')}: ")
        return {}

    def load(self, target: Context, chosen: Sources, is_rehearsal: bool) -> _Reports:
        """Import the chosen sources as one undoable import, and show and return the reports."""
        context, top, target, reports = self._context, self._top, target.as_import(), {}
        for number, source in chosen.items():
            if not (is_rehearsal and _is_long_transcript(source)):
                report = reports[number] = ImportReport()
                with progress(source.title) as report.progress:
                    source.load(target, report)
                for line in report.warnings + report.errors:
                    self._warn_once(tilde_path(line))
        if self._command.is_drawn:
            title = f"Found for {tilde_path(top)}" if is_rehearsal else "Imported"
            self._command.draw("import_screens.draw_sources", chosen, reports, title, context, top)
        else:
            sources = [_as_json(source, reports.get(number)) for number, source in chosen.items()]
            listed = {"project": context.project, "sources": sources}
            emit(listed | optional(warning=context.write_warning, dry_run=is_rehearsal))
        return reports


def _is_long_transcript(source: Importable) -> bool:
    with debug.ignoring(OSError):
        return source.has_turns and sum(map(os.path.getsize, source.paths)) > _MOST_REHEARSED_BYTES
    return False


def _as_json(source: Importable, report: ImportReport | None) -> Reply:
    paths = [os.fsencode(path).decode(errors="backslashreplace") for path in source.paths]
    counts = report.as_reply() if report else {}
    return {"title": source.title, "format": source.format, "paths": paths, **counts}
