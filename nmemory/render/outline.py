"""Rules from one file as an outline, which says their source and headings once.

A heading is only ever the start of a rule's own text, so the outline loses none of it.
"""

import re
from collections.abc import Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from nmemory.records.definitions import Capsule
from nmemory.render import frame
from nmemory.workspace.evidence import Evidence

_ANCHOR = re.compile(r"(.+):(\d{1,9}(?:-\d{1,9})?)")
# An import opens a note with "Title > Heading: ".
_CONTEXT = re.compile(r"(?:[^\n]* > )?[^\n]*?(?=:[ \n]\s*\S)")
_LONGEST_CONTEXT = 600
_JOINT = " > "
_INDENT = "  "


class _Place(NamedTuple):
    file: str
    lines: str
    headings: list[str]


class Outline:
    """Formats rules under shared headings. Call `lines` for each, in the order of `rules`."""

    def __init__(self, rules: Sequence[Capsule], project: str, longest: int) -> None:
        # A rule is never cut here, so the long ones wait for the room that the others leave.
        self.rules = sorted(
            rules, key=lambda rule: len(rule.content) > longest and bool(_place(rule))
        )
        self._project, self._longest = project, longest
        # Of each rule that has a neighbour from its file, with only the headings that one shares.
        self._places: dict[int, _Place] = {}
        self._open: list[str] = []
        for (first, one), (second, other) in pairwise(
            (rule.id, _place(rule)) for rule in self.rules
        ):
            if one and other and one.file == other.file:
                shared = _common(one.headings, other.headings)
                self._places[second] = other._replace(headings=shared)
                if first not in self._places or len(self._places[first].headings) < len(shared):
                    self._places[first] = one._replace(headings=shared)

    def lines(self, evidence: Evidence) -> str:
        """Return a rule's line, after any of its headings that are not yet shown."""
        assert evidence.capsule
        if not (place := self._places.get(evidence.capsule.id)):
            self._open = []
            most = frame.WHOLE if _place(evidence.capsule) else self._longest
            return frame.line(evidence, "constraint", self._project, most)
        notes = frame.asides_on(evidence._replace(anchor=place.file), self._project)
        own = [note for note in notes if note.startswith(("CHECK:", "now at"))]
        path = [f"constraints ({'; '.join(note for note in notes if note not in own)}):"]
        path += [f"under {frame.quoted(name, frame.WHOLE)}:" for name in place.headings]
        level, self._open = len(_common(self._open, path)), path
        text = frame.quoted(_without(place.headings, evidence.text), frame.WHOLE)
        rule = f"{evidence.id} line {place.lines}: {text}" + (f" ({'; '.join(own)})" if own else "")
        return "\n".join(
            f"{_INDENT * depth}- {line}" for depth, line in enumerate([*path[level:], rule], level)
        )


def _place(rule: Capsule) -> _Place | None:
    """Return an imported rule's file, lines and headings; None if it is pinned or has no file."""
    anchor = _ANCHOR.fullmatch(rule.attestation.shown_anchor)
    if not anchor or rule.pinned or rule.authority != "externally-imported":
        return None
    context = _CONTEXT.match(rule.content, 0, _LONGEST_CONTEXT)
    return _Place(anchor[1], anchor[2], context[0].split(_JOINT) if context else [])


def _without(headings: list[str], text: str) -> str:
    if not headings:
        return text
    rest = text.removeprefix(_JOINT.join(headings))
    return rest.removeprefix(_JOINT if rest.startswith(_JOINT) else ":")


def _common(one: list[str], other: list[str]) -> list[str]:
    """Return the names that two lists of headings start with."""
    return [a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
