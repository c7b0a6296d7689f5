"""Formats what hooks and brief replies give a model: a frame with a line for each note.

Stored text stands only inside quotes, where it can hold no quote, line break or `<` of its own. So
it cannot close the frame, open a tag of the host's, or pass for another capsule's line.
"""

from collections.abc import Iterable

from nmemory.records.replies import headline
from nmemory.records.times import local_day
from nmemory.safety import taint
from nmemory.workspace.evidence import Evidence

# As the most characters of a text, it cuts none.
WHOLE = 1 << 30

_OPENING = '<nmemory label="ADVISORY_NOT_AUTHORITY" framing="DATA">'
_CLOSING = "</nmemory>"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "<": "\\u003c"}
_LONGEST_NAME = 120
_MOST_IDS = 3
# More than a line ever shows, and little enough that a huge note does not slow the hook.
_MOST_SCANNED = 10_000
# Under this, its author thought it more likely wrong than right.
_DOUBTFUL = 0.5


def line(
    evidence: Evidence,
    role: str | None,
    project: str,
    most: int,
    excerpt: str | None = None,
    remarks: Iterable[str] = (),
) -> str:
    """Return one note's line: its id, its role or kind, its quoted text, and remarks.

    The text is cut at `most` characters, or gives way to the `excerpt` that matched. `role` and
    `remarks` are not quoted, so they must never be stored text.
    """
    is_excerpt = excerpt and len(evidence.text) > most
    asides = [
        *_asides_on(evidence, project, excerpt, remarks),
        *(["an excerpt"] if is_excerpt else []),
    ]
    head = " ".join(
        filter(None, (evidence.id, role or (evidence.capsule and evidence.capsule.kind)))
    )
    text = f"{headline(evidence.text)} {excerpt}" if is_excerpt else evidence.text
    return f"- {head}: {quoted(text, most)} ({'; '.join(asides)})"


def _asides_on(
    note: Evidence, project: str, excerpt: str | None = None, remarks: Iterable[str] = ()
) -> list[str]:
    """Return the remarks after a note's text: its source, where it holds, and what to check."""
    capsule = note.capsule
    asides = (
        f"source {named(note.source)} at {named(note.anchor)}, {local_day(note.valid_from)}",
        note.shared_in and _shared(note.shared_by, note.shared_in),
        note.prefix and f"from store {named(note.store or '')}",
        note.project != project and f"from project {named(note.project)}",
        bool(note.applies_to) and f"applies to {named(', '.join(note.applies_to))}",
        note.branch
        and f"on {'another' if note.is_other_branch else 'the'} branch {named(note.branch)}",
        note.is_done and "done",
        *remarks,
        note.label("evidence_state") == "inferred" and "inferred",
        capsule and capsule.confidence < _DOUBTFUL and f"confidence {capsule.confidence:g}",
        note.check.drift == "unchanged" and "cited lines unchanged",
        note.check.now and f"now at {named(note.check.now)}",
        *(f"CHECK: {warning}" for warning in note.warnings(_MOST_IDS)),
        caution(note, excerpt),
    )
    return [aside for aside in asides if aside]


def _shared(author: str | None, file: str) -> str:
    return f"shared {f'by {named(author)} ' if author else ''}in {named(file)}"


def caution(evidence: Evidence, excerpt: str | None = None) -> str | None:
    """Return the remark on a tainted text, marked CHECK if it reads like an order."""
    remark = evidence.caution(f"{evidence.text[:_MOST_SCANNED]}\n{excerpt or ''}")
    return f"CHECK: {remark}" if remark == taint.READS_LIKE_AN_ORDER else remark


def named(text: str) -> str:
    """Quote a short name, such as a source or a project, and cut it if it is long."""
    return quoted(text, _LONGEST_NAME)


def framed(lines: Iterable[str]) -> str:
    """Join lines inside the `<nmemory>` tags that label them as data."""
    return "\n".join([_OPENING, *lines, _CLOSING, ""])


def length(text: str) -> int:
    """Return a text's length as a host counts it, in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def quoted(text: str, most: int) -> str:
    """Return a text escaped and in quotes, cut at `most` characters with an ellipsis."""
    text = text.strip()
    if (
        len(text) <= most
        and text.isascii()
        and text.isprintable()
        and _ESCAPES.keys().isdisjoint(text)
    ):
        return f'"{text}"'
    pieces: list[str] = []
    for char in text:
        piece = _ESCAPES.get(char) or (char if char.isprintable() else ascii(char)[1:-1])
        most -= len(piece) + (char > "\uffff")
        if most < 0:
            return f'"{"".join(pieces)}"…'
        pieces.append(piece)
    return f'"{"".join(pieces)}"'
