"""The console, and the pieces that views are made of. Text gets to the screen only by `plain`."""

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
from nmemory.records.ids import capsule_id
from nmemory.records.replies import first_words
from nmemory.records.shared_ids import is_shared
from nmemory.records.times import instant, timestamp
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

_WIDEST = 110
_NARROWEST_COLUMN = 32
# The terminal's own eight colours, which its owner has made readable on its background.
_THEME = {"id": "cyan", "kind": "magenta", "good": "green", "warn": "yellow", "bad": "red"}
_ALARMING = ("corrupt", "falsified")


def put(*parts: RenderableType) -> None:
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


def plain(value: object, style: str = "") -> Text:
    """One line, with its control characters spelled out and no markup read."""
    return Text(escape_controls(str(value)), style)


def passage(text: str, style: str = "") -> Text:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    return Text("\n".join(escape_controls(line.expandtabs(4)) for line in lines), style)


def joined(parts: Iterable[Text | str | None], between: str = " · ") -> Text:
    """The parts that say something. Bare strings are dimmed."""
    texts = (plain(part, "dim") if isinstance(part, str) else part for part in parts if part)
    return Text.assemble((between, "dim")).join(texts)


class Grid:
    """Columns as wide as their content, but for the last, which wraps.

    Where that would leave it only a sliver, it goes under the others instead.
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


def facts(**named: RenderableType | None) -> Grid:
    """Labelled values, without the empty ones."""
    return Grid(
        *(
            (plain(name.replace("_", " "), "dim"), plain(it) if isinstance(it, str) else it)
            for name, it in named.items()
            if it
        )
    )


def moment(text: str) -> str:
    """In UTC, as --since and --until are."""
    try:
        return timestamp(instant(text))[:16].replace("T", " ") + " UTC"
    except (ValueError, OverflowError):
        return text


def day(text: str) -> str:
    return moment(text)[:10]


def and_more(count: int) -> str | None:
    return f"and {count:,} more" if count > 0 else None


def kind(capsule: Capsule) -> Text | None:
    return plain(capsule.kind.replace("_", " "), "kind") if capsule.kind else None


def flags(capsule: Capsule) -> list[Text]:
    held = {
        "global": capsule.scope == "global",
        "local only": capsule.local_only,
        "pinned": capsule.pinned,
    }
    return [plain(name, "kind") for name, holds in held.items() if holds]


def states(capsule: Capsule, now: int) -> list[Text]:
    """Whatever keeps a capsule from being current, and that a task is finished."""
    held = capsule.states(now)
    done = [plain("done", "good")] if capsule.is_done(now) else []
    return [plain(it.label, "bad" if it.reason in _ALARMING else "warn") for it in held] + done


def caution(capsule: Capsule) -> Text | None:
    """Being imported is only noted. Reading like an order is a warning."""
    said = Evidence.of(capsule).caution()
    if said == taint.IMPORTED and is_shared(capsule.id):
        return plain("shared", "dim")
    return plain(said, "dim" if said == taint.IMPORTED else "warn") if said else None


def rows(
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
    """A listing. It names the projects other than `home`; without one, all if they differ."""
    projects = {capsule.project for capsule in capsules}
    unnamed = {home} if home or len(projects) > 1 else projects

    def cells(it: Capsule) -> tuple[Text, ...]:
        state = states(it, now)
        notes = [
            kind(it) if kinds else None,
            plain("pinned", "kind") if it.pinned else None,
            *state,
            plain(warning, "warn") if (warning := warnings.get(it.id)) else None,
            caution(it),
            f"applies to {', '.join(applies_to[it.id])}" if it.id in applies_to else None,
            f"recalled {recalls[it.id]:,}×" if it.id in recalls else None,
            None if it.project in unnamed else it.project,
        ]
        shown = it.content if it.id in in_full else first_words(it.content)
        text = joined([passage(shown, "dim" if state else ""), joined(notes)], "  ")
        return plain(capsule_id(it.id), "id"), plain(day(it.created_at), "dim"), text

    return Grid(*map(cells, capsules))


def edge(start: str, kind: str, end: str) -> Text:
    return joined([plain(start, "id"), plain(kind), plain(end, "id")], " ")


def section(title: str, body: RenderableType, note: str = "") -> None:
    put("", joined([plain(title, "bold"), note], "  "), body)


def warning(text: str | None) -> None:
    if text:
        put(plain(in_verbs(text), "warn"))


def draw_checklist_line(verdict: str, subject: str, detail: str, tone: str) -> None:
    labels = plain(f"{verdict:<10}", tone), plain(f"{subject:<18}", "bold")
    put(Grid([*labels, plain(detail)], gap=1))
