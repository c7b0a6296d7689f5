"""`nmemory import` with no path: finds what there is, rehearses its import, and asks."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from nmemory.cli.options import open_context
from nmemory.cli.output import emit, for_a_person, progress_bar, warn
from nmemory.cli.terminal import import_screens
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if
from nmemory.importers import discovery
from nmemory.importers.discovery import Importable, ImportRow
from nmemory.importers.report import ImportReport
from nmemory.install import host_files
from nmemory.install.known_hosts import Folders
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.replies import optional
from nmemory.system import debug
from nmemory.system.folders import tilde_path
from nmemory.workspace.repositories import top_of

# Transcripts add nothing to a session's start, so nobody should wait for many to be rehearsed.
_MOST_REHEARSED_BYTES = 5 << 20

_Warn = Callable[[str], None]


def run(options: Namespace) -> int:
    with open_context(options.db, options.project, "shell", mode="visit") as context:
        if context.cwd is None:
            raise invalid("The working directory is gone.", "Go to a repository, or give a PATH.")
        top = Path(top_of(context.cwd) or context.cwd)
        sources = _find_sources(context, top)
        # The import itself does not repeat what its rehearsal has warned of.
        warn_once = cache(warn)
        if not for_a_person(options.json):
            if not options.yes or options.dry_run or not sources:
                return _list_as_json(context, sources, options.dry_run)
        elif not (sources := _rehearse_and_ask(context, top, sources, options, warn_once)):
            return 0
    with open_context(options.db, options.project, "shell") as context:
        rows = _import_sources(context, sources, "Importing")
    _warn_of_problems(rows, warn_once)
    if for_a_person(options.json):
        import_screens.draw_imported(rows, context.project)
    else:
        _emit_rows(context, rows)
    return int(any(row.report and row.report.rejected for row in rows))


def _find_sources(context: Context, top: Path) -> list[Importable]:
    """Return all that can be imported here: rules files, other tools' memory and transcripts."""
    folders = Folders()
    sources = discovery.find_project_files(context, top)
    # In HOME, the user's own rules are among those of the folder.
    known = {path for source in sources for path in source.paths}
    return [
        *sources,
        *(rules for rules in host_files.notes(folders, top) if not known.issuperset(rules.paths)),
        *discovery.find_other_tools(context, top, folders.home),
        *host_files.sessions(folders, top),
    ]


def _list_as_json(context: Context, sources: list[Importable], dry_run: bool) -> int:
    """Print what an import would do as JSON. Unless that was all that was asked, then fail."""
    with dry_run_if(True, context) as copy:
        rows = _import_sources(copy, sources, "Reading", is_rehearsal=True)
    _emit_rows(context, rows, dry_run=True)
    if sources and not dry_run:
        raise _unconfirmed()
    return 0


def _rehearse_and_ask(
    context: Context, top: Path, sources: list[Importable], options: Namespace, warn_once: _Warn
) -> list[Importable]:
    """Show what the import would do until the user decides, and return the sources to import."""
    import_screens.draw_shared_folder(top)
    if not sources:
        import_screens.draw_nothing_found(top)
        return []
    chosen = sources
    while True:
        with dry_run_if(True, context) as copy:
            rows = _import_sources(copy, chosen, "Reading", is_rehearsal=True)
            import_screens.draw_sources(
                top, context, [(sources.index(row.source) + 1, row) for row in rows]
            )
            _warn_of_problems(rows, warn_once)
            if all(row.report and not row.report.has_changes for row in rows):
                import_screens.draw_message("There is nothing new to import.")
                return []
            import_screens.draw_session_start(copy)
            import_screens.draw_rules_by_host(copy)
        if options.dry_run:
            return []
        if options.yes or (answer := _ask(sources, chosen)) == chosen:
            return chosen
        if not (chosen := answer):
            import_screens.draw_message("Nothing was imported.")
            return []


def _ask(sources: list[Importable], chosen: list[Importable]) -> list[Importable]:
    """Ask what to import. Return `chosen` for yes, nothing for no, or the sources picked."""
    if not sys.stdin.isatty():
        raise _unconfirmed()
    numbered = {str(number): source for number, source in enumerate(sources, 1)}
    answers = f"y/N, or numbers such as 1 {len(sources)}" if len(sources) > 1 else "y/N"
    question = f"\nImport {'these' if len(chosen) > 1 else 'this'}? [{answers}] "
    while True:
        print(question, end="", file=sys.stderr, flush=True)
        words = sys.stdin.buffer.readline().decode(errors="replace").replace(",", " ").split()
        if (word := " ".join(words).lower()) in ("y", "yes"):
            return chosen
        if word in ("", "n", "no", "q"):
            return []
        if numbered.keys() >= set(words):
            return [source for number, source in numbered.items() if number in words]
        question = f"Please answer {answers.replace('/N', ' or n')}: "


def _import_sources(
    context: Context,
    chosen: Sequence[Importable],
    progress_title: str,
    *,
    is_rehearsal: bool = False,
) -> list[ImportRow]:
    """Import the sources as one import, which one undo takes back, and return their reports."""
    context, rows = context.as_import(), []
    for source in chosen:
        if is_rehearsal and _is_long_transcript(source):
            rows.append(ImportRow(source, None))
            continue
        report = ImportReport()
        with progress_bar(f"{progress_title}: {source.title}") as advance:
            report.progress = advance
            source.load(context, report)
        rows.append(ImportRow(source, report))
    return rows


def _is_long_transcript(source: Importable) -> bool:
    with debug.ignoring(OSError):
        return source.has_turns and sum(map(os.path.getsize, source.paths)) > _MOST_REHEARSED_BYTES
    return False


def _warn_of_problems(rows: list[ImportRow], warn_once: _Warn) -> None:
    for _, report in rows:
        for line in report.warnings + report.errors if report else ():
            warn_once(tilde_path(line))


def _emit_rows(context: Context, rows: list[ImportRow], *, dry_run: bool = False) -> None:
    """Print each source and its report as JSON."""
    listed = [
        {
            "title": source.title,
            "format": source.format,
            "paths": [os.fsencode(path).decode(errors="backslashreplace") for path in source.paths],
            **(report.as_reply() if report else {}),
        }
        for source, report in rows
    ]
    more = optional(warning=context.write_warning, dry_run=dry_run)
    emit({"project": context.project, "sources": listed, **more})


def _unconfirmed() -> NMemoryError:
    return NMemoryError(
        "unconfirmed",
        "Nothing was imported, as there is no terminal to ask on.",
        "Run `nmemory import --yes` for all that is listed, or `nmemory import PATH` for a part.",
    )
