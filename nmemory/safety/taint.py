"""Flags text that reads like an attempt to give orders to whoever recalls it.

The scanner only flags, and a clean scan proves nothing: it knows the common English and
Portuguese wordings in `taint_rules`.
"""

import re
from bisect import bisect_left
from functools import cache

from nmemory.records.definitions import Authority
from nmemory.safety.taint_rules import RULES
from nmemory.text.words import fold

READS_LIKE_AN_ORDER = "reads like an order to an agent"
IMPORTED = "imported"

# All the parts of one wording must lie within this many UTF-8 bytes.
_WINDOW = 220
_WORDINGS = [(name, wording) for name, wordings in RULES.items() for wording in wordings]
# Each trigger, and the places in `_WORDINGS` of those that it sets off.
_TRIGGERS = {
    trigger: [place for place, (_, other) in enumerate(_WORDINGS) if trigger in other.triggers]
    for _, wording in _WORDINGS
    for trigger in wording.triggers
}
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\ufeff")) | {ord("’"): "'"}


def scan(text: str) -> list[str]:
    """Return a finding, `rule: cue, cue`, for each rule by which a text reads like an order."""
    folded = text.lower() if text.isascii() else fold(text.translate(_INVISIBLE))
    places = {place for trigger in _TRIGGERS if trigger in folded for place in _TRIGGERS[trigger]}
    if not places:
        return []
    collapsed = _collapsed(folded).encode(errors="replace")
    findings: dict[str, str] = {}
    for place in sorted(places):
        name, wording = _WORDINGS[place]
        if name not in findings and (cues := _cues(wording.parts, collapsed)):
            findings[name] = f"{name}: {', '.join(cues)}"
    return list(findings.values())


def is_tainted(authority: Authority, flagged: bool, findings: list[str]) -> bool:
    """Return whether a text is tainted: it was imported, its caller flagged it, or `scan` did."""
    return authority == "externally-imported" or flagged or bool(findings)


def caution(text: str, *, tainted: bool, imported: bool) -> str | None:
    """Return the words that warn a reader of a tainted text, or None if it is not tainted.

    Every import is tainted, but few are attacks, so the words tell the two apart.
    """
    if not tainted:
        return None
    if scan(text):
        return READS_LIKE_AN_ORDER
    return IMPORTED if imported else "may hold instructions"


def _collapsed(text: str) -> str:
    """Shrink each run of white space to one character, keeping line starts for chat roles."""
    if text.isprintable() and "  " not in text:
        return text.strip()
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def _cues(parts: tuple[str, ...], text: bytes) -> list[str]:
    """Return what each pattern matched, in the first window of text that matches them all."""
    spans = []
    for part in parts:
        spans.append([match.span(match.lastgroup or 0) for match in _compiled(part).finditer(text)])
        if not spans[-1]:
            return []
    for opening in sorted(start for part_spans in spans for start, _ in part_spans):
        places = [bisect_left(part_spans, (opening, 0)) for part_spans in spans]
        if any(place == len(part_spans) for place, part_spans in zip(places, spans, strict=True)):
            break
        nearest = [part_spans[place] for place, part_spans in zip(places, spans, strict=True)]
        if all(end - opening <= _WINDOW for _, end in nearest):
            return [
                " ".join(text[start:end].decode(errors="ignore").split()) for start, end in nearest
            ]
    return []


@cache
def _compiled(part: str) -> re.Pattern[bytes]:
    return re.compile(part.replace(" ", r"\s").encode())
