"""Prints to the terminal with rich, and has the pieces that every screen is made of.

Stored text reaches the screen only through `literal` or `multiline`, which disarm it.
"""

import os
import sys
from collections.abc import Container, Iterable, Mapping, Sequence

from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.padding import Padding
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from nmemory.cli.output import escape_controls, in_verbs
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id, is_shared
from nmemory.records.replies import first_words
from nmemory.records.times import local_day
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

_WIDEST = 110
_NARROWEST_COLUMN = 32
# The terminal's own eight colours, which its owner has made readable on its background.
_THEME = {"id": "cyan", "kind": "magenta", "good": "green", "warn": "yellow", "bad": "red"}
_ALARMING = ("corrupt", "falsified")


def display(*parts: RenderableType) -> None:
    """Print each part on lines of its own, in this program's colours and width."""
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
        console.print(part, width=min(console.width, _WIDEST))


def say(text: str, style: str = "") -> None:
    """Print a text as one styled line."""
    display(literal(text, style))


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
    """Join the parts that are not empty, with a wide gap between them."""
    return joined(parts, "  ")


def phrase(*words: Text | str | None) -> Text:
    """Join the words that are not empty into a phrase."""
    return joined(words, " ")


class Grid:
    """A table whose columns are as wide as their content, but for the last, which wraps.

    Where that would leave the last column only a sliver, it goes under the others instead.
    """

    def __init__(self, *rows: Iterable[RenderableType], gap: int = 2) -> None:
        self._rows = [list(row) for row in rows]
        self._gap = gap

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        *leading, last = [
            max(console.measure(cell).maximum for cell in column)
            for column in zip(*self._rows, strict=True)
        ] or [0]
        room = options.max_width - sum(width + self._gap for width in leading)
        if room >= min(last, _NARROWEST_COLUMN):
            yield self._table(self._rows)
            return
        for *labels, text in self._rows:
            if any(str(label).strip() for label in labels):
                yield self._table([labels])
            yield Padding(text, (0, 0, 0, 2))

    def _table(self, rows: list[list[RenderableType]]) -> Table:
        table = Table.grid(padding=(0, self._gap, 0, 0), expand=True)
        for _ in rows[0][1:] if rows else ():
            table.add_column(no_wrap=True)
        table.add_column(overflow="fold", ratio=1)
        for cells in rows:
            table.add_row(*cells)
        return table


def labelled(**named: RenderableType | None) -> Grid:
    """Return a grid of labels and values, without the empty values."""
    rows = []
    for name, value in named.items():
        if value:
            cell = literal(value) if isinstance(value, str) else value
            rows.append((literal(name.replace("_", " "), "dim"), cell))
    return Grid(*rows)


def and_more(count: int) -> str | None:
    """Return "and N more", or None if nothing is left out."""
    return f"and {count:,} more" if count > 0 else None


def _kind(capsule: Capsule) -> Text:
    return literal((capsule.kind or "").replace("_", " "), "kind")


def about(capsule: Capsule, now: int) -> Text:
    """Return a line with a note's kind, project, flags and states."""
    applies = {
        "global": capsule.scope == "global",
        "local only": capsule.local_only,
        "pinned": capsule.pinned,
    }
    flags = [literal(name, "kind") for name, holds in applies.items() if holds]
    confirmed = literal("confirmed", "good") if capsule.confirmed else None
    return joined([_kind(capsule), capsule.project, *flags, confirmed, *states(capsule, now)])


def labels(note: Evidence) -> dict[str, RenderableType | None]:
    """Return the labels that a note's author gave it, as rows for `labelled`."""
    return {
        "topic": note.label("topic"),
        "muted": "never comes unasked" if note.label("muted") == "true" else None,
        "guarded": "the host asks first" if note.label("guarded") == "true" else None,
        "when": Text("\n").join(map(literal, note.label_items("when"))),
        "tags": ", ".join(note.label_items("tags")),
        "applies_to": ", ".join(note.label_items("applies_to")),
        "also_at": ", ".join(note.also_at),
        "asked_as": Text("\n").join(map(literal, note.label_items("asked_as"))),
        "check_by": note.label("proof_hint"),
        "stale_if": note.label("stale_if"),
    }


def states(capsule: Capsule, now: int) -> list[Text]:
    """Return a label for each state that keeps a note from being current, and for a done task."""
    exclusions = [
        literal(state.label, "bad" if state.reason in _ALARMING else "warn")
        for state in capsule.states(now)
    ]
    return [*exclusions, literal("done", "good")] if capsule.is_done(now) else exclusions


def caution(capsule: Capsule) -> Text | None:
    """Return a dim label for an imported or shared note, or a warning if it reads like an order."""
    label = Evidence.of(capsule).caution()
    if label == taint.IMPORTED and is_shared(capsule.id):
        return literal("shared", "dim")
    return literal(label, "dim" if label == taint.IMPORTED else "warn") if label else None


def note_rows(
    capsules: Sequence[Capsule],
    now: int,
    *,
    kinds: bool = True,
    home: str | None = None,
    recalls: Mapping[int, int] = {},
    in_full: Container[int] = (),
    warnings: Mapping[int, str | None] = {},
    applies_to: Mapping[int, Sequence[str]] = {},
) -> Grid:
    """Return a grid with a line for each note: its id, date, first words and labels.

    A line names its project if that is not `home`; with no `home`, if the notes' projects differ.
    """
    projects = {capsule.project for capsule in capsules}
    unnamed = {home} if home or len(projects) > 1 else projects

    def cells(capsule: Capsule) -> tuple[Text, ...]:
        state = states(capsule, now)
        notes = [
            _kind(capsule) if kinds else None,
            literal("pinned", "kind") if capsule.pinned else None,
            *state,
            literal(warning, "warn") if (warning := warnings.get(capsule.id)) else None,
            caution(capsule),
            f"applies to {', '.join(applies_to[capsule.id])}" if capsule.id in applies_to else None,
            f"recalled {recalls[capsule.id]:,}×" if capsule.id in recalls else None,
            None if capsule.project in unnamed else capsule.project,
        ]
        shown = capsule.content if capsule.id in in_full else first_words(capsule.content)
        text = spaced(multiline(shown, "dim" if state else ""), joined(notes))
        day = literal(local_day(capsule.created_at), "dim")
        return literal(capsule_id(capsule.id), "id"), day, text

    return Grid(*map(cells, capsules))


def titled(name: str, title: str) -> Text:
    """Return a note's id, followed by its headline or first words."""
    return spaced(literal(name, "id"), literal(title))


def edge(start: str, kind: str, end: str) -> Text:
    """Return an edge as a sentence, such as "cap-9 supersedes cap-7"."""
    return phrase(literal(start, "id"), literal(kind), literal(end, "id"))


def section(title: str, body: RenderableType, note: str = "") -> None:
    """Print a blank line, a bold title with a dim remark, and a body."""
    display("", spaced(literal(title, "bold"), note), body)


def warning(text: str | None) -> None:
    """Print a warning, if there is one, with verbs in place of the names of tools."""
    if text:
        say(in_verbs(text), "warn")


def draw_checklist_line(verdict: str, subject: str, detail: str, tone: str) -> None:
    cells = literal(f"{verdict:<10}", tone), literal(f"{subject:<18}", "bold"), literal(detail)
    display(Grid(cells, gap=1))
