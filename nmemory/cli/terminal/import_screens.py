"""Draws what a guided import found, what a session would then start with, and what it stored."""

import os
from pathlib import Path

from rich.console import Group
from rich.text import Text

from nmemory.browse.bootstrap import BootstrapRequest, open_pack
from nmemory.cli.terminal.screen import (
    Grid,
    and_more,
    display,
    joined,
    literal,
    say,
    section,
    warning,
)
from nmemory.context import Context
from nmemory.hooks import adapters
from nmemory.hooks.session_start import at_start
from nmemory.importers.discovery import Importable, ImportRow
from nmemory.install.known_hosts import Folders, all_hosts
from nmemory.records.fences import Fence
from nmemory.records.replies import counted, headline
from nmemory.render.briefing import ROLES
from nmemory.rules.rules_files import GivenFile, RulesFiles
from nmemory.system.folders import tilde_path
from nmemory.team import shared_folder

_MOST_PATHS = 3
_MOST_FILES = 8
_MOST_CONSTRAINTS = 8
_MOST_OF_A_ROLE = 3
_CHANGES = {"superseded": "replaced", "archived": "withdrawn", "restored": "restored"}


def draw_sources(top: Path, context: Context, rows: list[tuple[int, ImportRow]]) -> None:
    """Draw a numbered list of the sources, with what importing each would do."""

    def cells(number: int, row: ImportRow) -> tuple[Text, Text, Group]:
        description = Group(_counts(row, context.project), literal(_paths(row.source, top), "dim"))
        return literal(number, "id"), literal(row.source.title), description

    title = f"Found for {tilde_path(top)}"
    section(title, Grid(*(cells(*numbered) for numbered in rows)), f"project {context.project}")
    if any(row.source.has_turns for _, row in rows):
        say("Turns are searched only on request. If you sync, they travel too.", "dim")
    if context.outside_folder:
        warning("This folder is in no git repository, so all such folders will share these notes.")


def draw_session_start(context: Context) -> None:
    """Draw the first few notes of each role that the hook would give at a session's start."""
    context = context._replace(default_fence=Fence(context.project, with_global=True))
    briefed = set(at_start(context, set(), adapters.named()).capsules)
    with open_pack(context, BootstrapRequest()) as pack:
        current, totals = pack.shown, pack.totals
    lines: list[tuple[Text, Text]] = []
    for role in ROLES:
        shown = [capsule for capsule in current[role] if capsule.id in briefed]
        most = _MOST_CONSTRAINTS if role == "constraint" else _MOST_OF_A_ROLE
        for place, capsule in enumerate(shown[:most]):
            lines.append(
                (literal("" if place else role, "kind"), literal(headline(capsule.content)))
            )
        unfit = totals[role] - len(shown) if role == "constraint" else 0
        no_room = f"no room for {unfit:,} others" if unfit else None
        if more := "; ".join(filter(None, (and_more(len(shown) - most), no_room))):
            lines.append((literal(""), literal(more, "dim")))
    if lines:
        section("A session here would start with", Grid(*lines))
        say("Other notes come when a prompt or a file calls for them.", "dim")


def draw_rules_by_host(context: Context) -> None:
    """Draw which rules files each installed host would get, beyond those that it loads itself."""
    rows = {}
    for host in all_hosts(Folders()):
        if host.adapter and host.is_installed:
            with context.store.read() as tx:
                rules = RulesFiles(context._replace(client=host.adapter.client), tx)
                files = rules.for_bootstrap()
            if rules.has_any:
                shown = ", ".join(map(_how_given, files[:_MOST_FILES]))
                shown = " ".join(filter(None, (shown, and_more(len(files) - _MOST_FILES))))
                rows[host.name] = shown or "none that it does not load itself"
    if rows:
        section(
            "Rules files that each host would newly get",
            Grid(*((literal(host, "kind"), literal(text)) for host, text in rows.items())),
        )


def draw_shared_folder(top: Path) -> None:
    """Say that the team's notes need no import, if the repository has any."""
    if shared_folder.exists(str(top)):
        say(f"{shared_folder.FOLDER}/ needs no import: `nmemory share --trust` has it read.", "dim")


def draw_imported(rows: list[ImportRow], project: str) -> None:
    """Draw what each source added, and the commands to try next."""
    totals = ((literal(row.source.title), _counts(row, project)) for row in rows)
    section("Imported", Grid(*totals), f"project {project}")
    steps = {
        'nmemory recall "QUESTION"': "ask it something",
        "nmemory import --undo": "take this import back",
    }
    display(
        "",
        Grid(
            *(
                (literal(command, "id"), literal(purpose, "dim"))
                for command, purpose in steps.items()
            )
        ),
    )


def draw_nothing_found(top: Path) -> None:
    say(f"Found nothing to import for {tilde_path(top)}.")
    looked = (
        "Looked for rules files such as AGENTS.md, decision records, Claude Code's memory, other "
        "memory tools' stores, and transcripts. For anything else, run `nmemory import PATH`."
    )
    say(looked, "dim")


def draw_message(text: str) -> None:
    display("", literal(text))


def _how_given(file: GivenFile) -> str:
    how = "whole" if file.text else "with its files" if file.applies_to else "by name"
    return f"{file.path} ({how})"


def _counts(row: ImportRow, project: str) -> Text:
    """Return a line that counts a source's new, changed, known and rejected notes."""
    source, report = row
    if report is None:
        return literal(f"what was said in {counted(len(source.paths), 'transcript')}")
    new = counted(report.captured, f"new {'turn' if source.has_turns else 'note'}")
    elsewhere = report.projects.total() - report.projects[project]
    parts = [
        literal(new, "good") if report.captured else None,
        f"{elsewhere:,} of them for other projects" if elsewhere else None,
        *(
            literal(f"{count:,} {word}")
            for name, word in _CHANGES.items()
            if (count := report.also[name])
        ),
        f"{report.deduped:,} known" if report.deduped else None,
        f"{counted(count, 'secret')} masked" if (count := report.also["masked"]) else None,
        literal(counted(report.rejected, "problem"), "warn") if report.rejected else None,
    ]
    return joined(parts) or literal("nothing", "dim")


def _paths(source: Importable, top: Path) -> str:
    """Name a source's first few files, or count them and name their folder."""

    def shown(path: Path) -> str:
        return str(path.relative_to(top)) if path.is_relative_to(top) else tilde_path(path)

    folder, count = Path(os.path.commonpath(source.paths)), len(source.paths)
    if source.has_turns or (count > _MOST_PATHS and not top.is_relative_to(folder)):
        return f"{counted(count, 'file')} in {shown(folder if count > 1 else folder.parent)}"
    named = ", ".join(map(shown, source.paths[:_MOST_PATHS]))
    return " ".join(filter(None, (named, and_more(count - _MOST_PATHS))))
