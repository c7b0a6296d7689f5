"""Formats notes for a model as one line each, inside `<nmemory>` tags that label them as data.

Stored text stands only inside quotes, where it can hold no quote, line break or `<` of its own. So
it cannot close the frame, open a tag of the host's, or pass for another note's line.
"""

from collections.abc import Iterable

from nmemory.records.replies import headline
from nmemory.records.times import local_day
from nmemory.rules.rules_files import GivenFile
from nmemory.safety import taint
from nmemory.text.patterns import verdicts
from nmemory.workspace.evidence import Evidence

# As the most characters of a text, it cuts none.
WHOLE = 1 << 30
_OPENING = '<nmemory label="ADVISORY_NOT_AUTHORITY" framing="DATA">'
_CLOSING = "</nmemory>"
_ESCAPES = {'"': '\\"', "\\": "\\\\", "<": "\\u003c"}
_LONGEST_NAME = 120
_MOST_IDS = 3
# Only escapes can make an excerpt this long.
_LONGEST_EXCERPT = 1_000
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

    A text over `most` characters gives way to the `excerpt` that matched, or else is cut. `role`
    and `remarks` are not quoted, so they must never be stored text.
    """
    asides, text = _asides_on(evidence, project, excerpt, remarks), quoted(evidence.text, most)
    if text.endswith("…") and excerpt:
        text = quoted(f"{headline(evidence.text)} {excerpt}", max(most, _LONGEST_EXCERPT))
        asides.append("an excerpt")
    elif text.endswith("…"):
        lost = [verdict for verdict in verdicts(evidence.text) if verdict not in text]
        text += f" {named(' … '.join(lost[-2:]))}" if lost else ""
        asides.append("cut")
    kind = role or (evidence.capsule and evidence.capsule.kind)
    head = " ".join(filter(None, (evidence.id, "trap" if kind == "failure_pattern" else kind)))
    return f"- {head}: {text}" + (f" ({'; '.join(asides)})" if asides else "")


def _asides_on(
    note: Evidence, project: str, excerpt: str | None, remarks: Iterable[str]
) -> list[str]:
    """Return the remarks to print after a note: the place it cites, its origin and any warnings."""
    capsule, left = note.capsule, ", ".join(map(named, note.check.left_behind))
    author = f"by {named(note.shared_by)} " if note.shared_by else ""
    asides = (
        _where(note),
        bool(note.also_at and not left) and f"also at {', '.join(map(named, note.also_at))}",
        note.shared_in and f"shared {author}in {named(note.shared_in)}",
        note.prefix and f"from store {named(note.store or '')}",
        note.project != project and f"from project {named(note.project)}",
        bool(note.applies_to) and f"applies to {named(', '.join(note.applies_to))}",
        note.branch
        and f"on {'another' if note.is_other_branch else 'the'} branch {named(note.branch)}",
        note.is_done and "done",
        *remarks,
        note.label("evidence_state") == "inferred" and "inferred",
        capsule and capsule.confidence < _DOUBTFUL and f"confidence {capsule.confidence:g}",
        *(f"CHECK: {warning}" for warning in note.warnings(_MOST_IDS)),
        left and f"tied places that have not changed with it: {left}",
        caution(note, excerpt),
    )
    return [aside for aside in asides if aside]


def _where(note: Evidence) -> str | None:
    """Return a remark on the place that a note cites, or a turn's or handoff's date, or None."""
    if not note.capsule:
        return f"said by {named(note.source)}, {local_day(note.valid_from)}"
    if note.capsule.attestation.origin == "handoff":
        return f"left on {local_day(note.valid_from)}"
    if note.check.now:
        return f"now at {named(note.check.now)}"
    is_prose = note.anchor.replace(" ", "").isalpha() or note.anchor.startswith("shell, ")
    has_place = note.capsule.attestation.fingerprint or not is_prose
    return f"at {named(note.anchor)}" if has_place else None


def caution(evidence: Evidence, excerpt: str | None = None) -> str | None:
    """Return a warning if a note was imported or may be a prompt injection, or else None."""
    remark = evidence.caution(f"{evidence.text[:_MOST_SCANNED]}\n{excerpt or ''}")
    return f"CHECK: {remark}" if remark == taint.READS_LIKE_AN_ORDER else remark


def rules_line(file: GivenFile) -> str:
    """Return a rules file's line: its path, where it applies, and its text or its headings."""
    asides = [
        bool(file.applies_to) and f"applies to {named(', '.join(file.applies_to))}",
        file.on_request and "only if its subject comes up",
        file.is_suspect and f"CHECK: {taint.READS_LIKE_AN_ORDER}",
    ]
    remarks = "; ".join(aside for aside in asides if aside)
    line = f"- rules file {quoted(file.path, WHOLE)}" + (remarks and f" ({remarks})")
    if file.text:
        return f"{line}: {quoted(file.text, WHOLE)}"
    headings = quoted("; ".join(file.headings), WHOLE)
    return f"{line}, with the headings {headings}" if file.headings else line


def rules_lines(files: list[GivenFile], left_out: int = 0) -> list[str]:
    """Return a line for each of a project's rules files, after one that introduces them."""
    read = "" if all(file.text for file in files) else " Read those that come without their text."
    more = f" memory_bootstrap names {left_out:,} more." if left_out else ""
    heading = f"The project's rules files follow.{read}{more}"
    return [heading, *map(rules_line, files)] if files or left_out else []


def named(text: str) -> str:
    """Quote a short name, such as a source or a project, and cut it if it is long."""
    return quoted(text, _LONGEST_NAME)


def framed(lines: Iterable[str]) -> str:
    """Join lines inside the `<nmemory>` tags that label them as data."""
    return "\n".join([_OPENING, *lines, _CLOSING, ""])


def length(text: str) -> int:
    """Return a text's length as a host counts it, in UTF-16 units."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def quoted(text: str, most: int) -> str:
    """Return a text escaped and in quotes, cut at `most` characters with an ellipsis."""
    text = text.strip()
    is_plain = text.isascii() and text.isprintable() and _ESCAPES.keys().isdisjoint(text)
    if is_plain and len(text) <= most:
        return f'"{text}"'
    pieces: list[str] = []
    for char in text:
        piece = _ESCAPES.get(char) or (char if char.isprintable() else ascii(char)[1:-1])
        most -= len(piece) + (char > "\uffff")
        if most < 0:
            return f'"{"".join(pieces)}"…'
        pieces.append(piece)
    return f'"{"".join(pieces)}"'
