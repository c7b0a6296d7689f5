"""`nmemory import` with no path: finds what there is, rehearses its import, and asks."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from nmemory.cli.options import open_context
from nmemory.cli.output import emit, for_a_person, progress_bar, warn
from nmemory.cli.terminal import import_screens
from nmemory.context import Context
from nmemory.gate.writer import dry_run_if
from nmemory.importers import discovery
from nmemory.importers.discovery import Importable, Row
from nmemory.importers.report import ImportReport
from nmemory.install import host_files
from nmemory.install.known_hosts import Folders
from nmemory.records.errors import NMemoryError, invalid
from nmemory.records.replies import optional
from nmemory.system.folders import tilde_path
from nmemory.workspace.repositories import top_of

# Transcripts add nothing to a session's start, so nobody should wait for many to be rehearsed.
_MOST_REHEARSED_BYTES = 5 << 20

_Tell = Callable[[str], None]


def run(options: Namespace) -> int:
    with open_context(options.db, options.project, "shell", mode="visit") as context:
        if context.cwd is None:
            raise invalid("The working directory is gone.", "Go to a repository, or give a PATH.")
        top = Path(top_of(context.cwd) or context.cwd)
        found = _found(context, top)
        # The import itself does not repeat what its rehearsal has said.
        warn_once = cache(warn)
        if not for_a_person(options.json):
            if not options.yes or options.dry_run or not found:
                return _only_tell(context, found, options.dry_run)
        elif not (found := _chosen(context, top, found, options, warn_once)):
            return 0
    with open_context(options.db, options.project, "shell") as context:
        rows = _load(context, found, "Importing")
    _warn_of(rows, warn_once)
    if for_a_person(options.json):
        import_screens.imported(rows, context.project)
    else:
        _emit(context, rows)
    return int(any(row.report and row.report.rejected for row in rows))


def _found(context: Context, top: Path) -> list[Importable]:
    folders = Folders()
    found = discovery.in_folder(context, top)
    # In HOME, the user's own rules are among those of the folder.
    known = {path for source in found for path in source.paths}
    return [
        *found,
        *(it for it in host_files.notes(folders, top) if not known.issuperset(it.paths)),
        *discovery.of_peers(context, top, folders.home),
        *discovery.of_deleted(context, top),
        *host_files.sessions(folders, top),
    ]


def _only_tell(context: Context, found: list[Importable], dry_run: bool) -> int:
    with dry_run_if(True, context) as copy:
        rows = _load(copy, found, "Reading", is_rehearsal=True)
    _emit(context, rows, dry_run=True)
    if found and not dry_run:
        raise _unconfirmed()
    return 0


def _chosen(
    context: Context, top: Path, found: list[Importable], options: Namespace, tell: _Tell
) -> list[Importable]:
    """Shows what the import would do until the user says yes or no. Empty for no."""
    if not found:
        import_screens.nothing_found(top)
        return []
    chosen = found
    while True:
        with dry_run_if(True, context) as copy:
            rows = _load(copy, chosen, "Reading", is_rehearsal=True)
            import_screens.found(top, context, [(found.index(row.source) + 1, row) for row in rows])
            _warn_of(rows, tell)
            if all(row.report and not row.report.has_changes for row in rows):
                import_screens.say("There is nothing new to import.")
                return []
            import_screens.session_start(copy)
        if options.dry_run:
            return []
        if options.yes or (answer := _ask(found, chosen)) == chosen:
            return chosen
        if not (chosen := answer):
            import_screens.say("Nothing was imported.")
            return []


def _ask(found: list[Importable], chosen: list[Importable]) -> list[Importable]:
    if not sys.stdin.isatty():
        raise _unconfirmed()
    numbered = {str(number): source for number, source in enumerate(found, 1)}
    answers = f"y/N, or numbers such as 1 {len(found)}" if len(found) > 1 else "y/N"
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


def _load(
    context: Context, chosen: Sequence[Importable], doing: str, *, is_rehearsal: bool = False
) -> list[Row]:
    """All of it is one import, which one undo takes back."""
    context, rows = context.as_import(), []
    for source in chosen:
        if is_rehearsal and _is_long(source):
            rows.append(Row(source, None))
            continue
        report = ImportReport()
        with progress_bar(f"{doing}: {source.title}") as advance:
            report.progress = advance
            source.load(context, report)
        rows.append(Row(source, report))
    return rows


def _is_long(source: Importable) -> bool:
    with suppress(OSError):
        return source.has_turns and sum(map(os.path.getsize, source.paths)) > _MOST_REHEARSED_BYTES
    return False


def _warn_of(rows: list[Row], tell: _Tell) -> None:
    for _, report in rows:
        for line in report.warnings + report.errors if report else ():
            tell(tilde_path(line))


def _emit(context: Context, rows: list[Row], *, dry_run: bool = False) -> None:
    listed = [
        {
            "title": source.title,
            "format": source.format,
            "paths": [os.fsencode(it).decode(errors="backslashreplace") for it in source.paths],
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
