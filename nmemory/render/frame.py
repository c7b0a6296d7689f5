"""The text that hooks and brief replies give a model: a verdict, then a line for each capsule.

Stored text stands only inside quotes, where it can hold no quote, line break or `<` of its own.
So it cannot close the frame, open a tag of the host's, or pass for another capsule's line.
"""

from collections.abc import Iterable

from nmemory.records.replies import headline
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
    it: Evidence,
    role: str | None,
    project: str,
    most: int,
    excerpt: str | None = None,
    remarks: Iterable[str] = (),
) -> str:
    """The text is cut at `most` characters, or gives way to the `excerpt` that matched.

    `role` and `remarks` are not quoted, so they must never be stored text.
    """
    is_excerpt = excerpt and len(it.text) > most
    said = [*notes(it, project, excerpt, remarks), *(["an excerpt"] if is_excerpt else [])]
    head = " ".join(filter(None, (it.id, role or (it.capsule and it.capsule.kind))))
    text = f"{headline(it.text)} {excerpt}" if is_excerpt else it.text
    return f"- {head}: {quoted(text, most)} ({'; '.join(said)})"


def notes(
    it: Evidence, project: str, excerpt: str | None = None, remarks: Iterable[str] = ()
) -> list[str]:
    """Where a text is from, where it holds, and what to check."""
    capsule = it.capsule
    found = (
        f"source {named(it.source)} at {named(it.anchor)}, {it.valid_from[:10]}",
        it.shared_in and _shared(it.shared_by, it.shared_in),
        it.prefix and f"from store {named(it.store or '')}",
        it.project != project and f"from project {named(it.project)}",
        bool(it.applies_to) and f"applies to {named(', '.join(it.applies_to))}",
        it.branch and f"on {'another' if it.is_other_branch else 'the'} branch {named(it.branch)}",
        it.is_done and "done",
        *remarks,
        it.label("evidence_state") == "inferred" and "inferred",
        capsule and capsule.confidence < _DOUBTFUL and f"confidence {capsule.confidence:g}",
        it.check.drift == "unchanged" and "cited lines unchanged",
        it.check.now and f"now at {named(it.check.now)}",
        *(f"CHECK: {warning}" for warning in it.warnings(_MOST_IDS)),
        caution(it, excerpt),
    )
    return [note for note in found if note]


def _shared(author: str | None, file: str) -> str:
    return f"shared {f'by {named(author)} ' if author else ''}in {named(file)}"


def caution(evidence: Evidence, excerpt: str | None = None) -> str | None:
    """Return the remark on a tainted text, marked CHECK if it reads like an order."""
    remark = evidence.caution(f"{evidence.text[:_MOST_SCANNED]}\n{excerpt or ''}")
    return f"CHECK: {remark}" if remark == taint.READS_LIKE_AN_ORDER else remark


def named(text: str) -> str:
    return quoted(text, _LONGEST_NAME)


def framed(lines: Iterable[str]) -> str:
    return "\n".join([_OPENING, *lines, _CLOSING, ""])


def length(text: str) -> int:
    """As a host counts it, which is as JavaScript does: in UTF-16 units."""
    return len(text.encode("utf-16-le")) // 2


def quoted(text: str, most: int) -> str:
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
