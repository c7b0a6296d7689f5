"""The data classes for the notes and links that an import has parsed from a file."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from nmemory.gate.items import Admitted
from nmemory.gate.storing import Captured
from nmemory.records.definitions import EdgeKind, EvidenceState, Kind
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.times import parse_date, timestamp
from nmemory.store.imported_files import Layout, Takes


@dataclass
class ImportedNote:
    """A note parsed from an imported file, with the result or error of storing it."""

    content: str
    # What follows the file's path in the anchor: `:12-30`, or `#` and the record's id.
    place: str
    # Its name at the origin. Links use it, and an edit keeps it.
    key: str | None = None
    # The start of `content` that only says where the note stands, and that its neighbours share.
    context: str = ""
    valid_from: str | None = None
    kind: Kind | None = None
    tags: tuple[str, ...] = ()
    project: str | None = None
    confidence: float | None = None
    evidence_state: EvidenceState | None = None
    local_only: bool = False
    outdated: bool = False
    applies_to: tuple[str, ...] = ()
    # Other texts as which the same lines may have been imported, and then forgotten.
    formerly: Iterable[str] = field(default=(), compare=False)
    # The import sets these. In the end there is either `captured` or `error`.
    anchor: str = ""
    admitted: Admitted | None = None
    captured: Captured | None = None
    error: NMemoryError | None = None


class ImportedLink(NamedTuple):
    """A link between two imported notes, each given by the name or id it has in its source."""

    kind: EdgeKind
    from_key: str
    to_key: str


@dataclass
class Document:
    """One file's notes and links, in order, and what could not be read from it."""

    path: Path
    notes: list[ImportedNote] = field(default_factory=list)
    links: list[ImportedLink] = field(default_factory=list)
    # Tells apart exports of different stores that were saved under one name.
    identity: str = ""
    # What was left out on purpose, counted by reason.
    skipped: Counter[str] = field(default_factory=Counter)
    # What could not be read. While there is any, a missing note is not taken for a removed one.
    problems: list[str] = field(default_factory=list)
    # What was imported with a detail missing.
    warnings: list[str] = field(default_factory=list)
    # Only Markdown has these, and is followed by them: see `ImportedFile`.
    signature: str | None = None
    digest: int | None = None
    layout: Layout | None = None
    takes: Takes | None = None

    def stored(self) -> list[tuple[int, ImportedNote]]:
        """List (id in the store, note) for each note of the file that is now in the store."""
        return [(note.captured.number, note) for note in self.notes if note.captured]

    def objects_in(self, values: Iterable[tuple[int, Any, int]]) -> Iterator[tuple[str, Any]]:
        """Yield ("line N", value) for each JSON line that is an object; log others as problems."""
        for number, value, _ in values:
            if isinstance(value, dict):
                yield f"line {number}", value
            else:
                reason = value if isinstance(value, ValueError) else "not an object"
                self.problems.append(f"line {number}: {reason}.")

    def read_date(self, value: str | float | None, where: str) -> str | None:
        """Convert ISO 8601 text or seconds since 1970 to a timestamp, or warn and return None."""
        if not value:
            return None
        with suppress(ValueError, OverflowError, OSError):
            text = value if isinstance(value, str) else str(datetime.fromtimestamp(value, UTC))
            if period := parse_date(text):
                return timestamp(period.first)
        problem = f"the date {quoted(value)} is not like 2026-03-01, so today's stands in for it"
        self.warnings.append(f"{where}: {problem}.")
        return None


def with_title(title: str | None, body: str) -> str:
    """Put a title above a body, unless the title only repeats how the body starts."""
    title, body = (title or "").strip(), body.strip()
    if body.startswith(title.removesuffix("...").removesuffix("…")):
        return body
    return f"{title}\n{body}".rstrip()


def clean_tags(*names: str | None, **named: str) -> tuple[str, ...]:
    """Build unique tags from the non-blank arguments. A keyword one becomes `name:value`."""
    tags = [*filter(None, names), *(f"{name}:{value}" for name, value in named.items() if value)]
    return tuple(dict.fromkeys(tag.strip() for tag in tags if tag.strip()))
