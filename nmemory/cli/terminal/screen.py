"""Prints to the terminal with rich, and has the pieces that every screen is made of.

Stored text reaches the screen only through `literal` or `multiline`, which disarm it.
"""

import os
import sys
from collections.abc import Container, Iterable, Mapping, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from nmemory.cli.output import escape_controls, in_verbs
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import first_words
from nmemory.records.times import local_day, local_time
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

_WIDEST = 110
# The terminal's own eight colours, which its owner has made readable on its background.
_THEME = {"id": "cyan", "kind": "magenta", "good": "green", "warn": "yellow", "bad": "red"}
_ALARMING = ("corrupt", "falsified")


def display(*parts: RenderableType, wrap: bool = True) -> None:
    """Print each part on lines of its own. Without `wrap`, a long line can be copied whole."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    console = Console(
        # By itself, rich would still send bold and dim under NO_COLOR.
        color_system=None if os.environ.get("NO_COLOR") else "auto",
        theme=Theme(_THEME),
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in parts:
        console.print(part, width=min(console.width, _WIDEST), soft_wrap=not wrap)


def say(text: str | None, style: str = "") -> None:
    """Print a message, if any, with tool names such as memory_get changed to shell commands."""
    if text:
        display(literal(in_verbs(text), style))


def literal(value: object, style: str = "") -> Text:
    """Return a value as one styled line, with control characters spelled out and no markup read."""
    return Text(escape_controls(str(value)), style)


def multiline(text: str, style: str = "") -> Text:
    """Return a text as styled lines, with its other control characters spelled out."""
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return Text("\n".join(escape_controls(line.expandtabs(4)) for line in lines), style)


def joined(parts: Iterable[Text | str | None], between: str = " · ") -> Text:
    """Join the parts that are not empty into one text. Bare strings are dimmed."""
    texts = (literal(part, "dim") if isinstance(part, str) else part for part in parts if part)
    return Text.assemble((between, "dim")).join(texts)


def spaced(*parts: Text | str | None) -> Text:
    """Join the parts that are not empty into one text, with two spaces between them."""
    return joined(parts, "  ")


def grid(rows: Iterable[Sequence[RenderableType]]) -> Table:
    """Return a table whose columns are as wide as their content, but for the last, which wraps."""
    table, rows = Table.grid(padding=(0, 2, 0, 0), expand=True), list(rows)
    for _ in rows[0][1:] if rows else ():
        table.add_column(no_wrap=True)
    table.add_column(overflow="fold", ratio=1)
    for cells in rows:
        table.add_row(*cells)
    return table


def labelled(**named: RenderableType | None) -> Table:
    """Return a grid of labels and values, without the empty values."""
    rows = []
    for name, value in named.items():
        if value:
            cell = literal(value) if isinstance(value, str) else value
            rows.append((literal(name.replace("_", " "), "dim"), cell))
    return grid(rows)


def and_more(count: int) -> str | None:
    """Return "and N more", or None if nothing is left out."""
    return f"and {count:,} more" if count > 0 else None


def badges(capsule: Capsule, now: int) -> list[Text]:
    """Return a note's coloured status labels, such as pinned, archived, expired and done."""
    labels = [literal("pinned", "kind")] if capsule.pinned else []
    for state in capsule.states(now):
        labels.append(literal(state.label, "bad" if state.reason in _ALARMING else "warn"))
    return [*labels, literal("done", "good")] if capsule.is_done(now) else labels


def details(note: Evidence, now: int) -> dict[str, RenderableType | None]:
    """Return a note's metadata for display, by field name: kind, source, anchor, tags and so on."""
    capsule, attestation = note.stored, note.stored.attestation
    flags = {
        "global": capsule.scope == "global",
        "local only": capsule.local_only,
        "confirmed": capsule.confirmed,
        "muted": note.label("muted") == "true",
        "guarded": note.label("guarded") == "true",
    }
    about = [_kind(capsule), *(literal(flag) for flag in flags if flags[flag])]
    has_window = attestation.valid_to or attestation.valid_from != capsule.created_at
    until = f" to {local_time(attestation.valid_to)}" if attestation.valid_to else ""
    certainty = f"confidence {capsule.confidence:g}"
    return {
        "about": joined([*about, capsule.project, *badges(capsule, now)]),
        "source": note.source,
        "anchor": note.anchor,
        **note.shared_fields(),
        "stored": f"{local_time(capsule.created_at)} by {attestation.by}",
        "valid": f"from {local_time(attestation.valid_from)}{until}" if has_window else None,
        "authority": joined([literal(capsule.authority), certainty, note.label("evidence_state")]),
        "topic": note.label("topic"),
        "when": Text("\n").join(map(literal, note.label_items("when"))),
        "tags": ", ".join(note.label_items("tags")),
        "applies_to": ", ".join(note.applies_to),
        "also_at": ", ".join(note.also_at),
        "asked_as": Text("\n").join(map(literal, note.label_items("asked_as"))),
        "check_by": note.label("proof_hint"),
        "stale_if": note.label("stale_if"),
    }


def note_rows(
    capsules: Sequence[Capsule],
    now: int,
    remarks: Mapping[int, Text | str | None] = {},
    *,
    home: str | None = None,
    in_full: Container[int] = (),
    kinds: bool = True,
) -> Table:
    """Return a table with a row for each note: its id, date, first words, status and remark."""
    projects = {capsule.project for capsule in capsules}
    unnamed = {home} if home or len(projects) > 1 else projects
    rows = []
    for capsule in capsules:
        project = None if capsule.project in unnamed else capsule.project
        labels = [*badges(capsule, now), _caution(capsule), remarks.get(capsule.id), project]
        words = capsule.content if capsule.id in in_full else first_words(capsule.content)
        text = multiline(words, "dim" if capsule.exclusion(now) else "")
        name, day = capsule_id(capsule.id), local_day(capsule.created_at)
        line = spaced(text, joined([_kind(capsule) if kinds else None, *labels]))
        rows.append((literal(name, "id"), literal(day, "dim"), line))
    return grid(rows)


def _kind(capsule: Capsule) -> Text:
    return literal((capsule.kind or "").replace("_", " "), "kind")


def _caution(capsule: Capsule) -> Text | str | None:
    """Return a note's "imported" label, or a warning if its text looks like a prompt injection."""
    label = Evidence.of(capsule).caution()
    if label == taint.IMPORTED:
        return None if is_shared(capsule.id) else label
    return literal(label or "", "warn")


def shared(author: str | None, file: str | None) -> str | None:
    """Return "shared by AUTHOR in FILE" for a note shared through a repository file, or None."""
    return file and (f"shared by {author} in {file}" if author else f"shared in {file}")


def titled(name: str, text: str) -> Text:
    """Return a note's id, followed by the first words of its text."""
    return spaced(literal(name, "id"), literal(first_words(text)))


def section(title: str, body: RenderableType, remark: str | None = None) -> None:
    """Print a blank line, a bold title with a dim remark, and a body."""
    display("", spaced(literal(title, "bold"), remark), body)
