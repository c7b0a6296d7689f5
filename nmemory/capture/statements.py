"""Cuts notes, chat logs and Markdown into statements, each a verbatim piece of the text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(r"[ \t>]*+(?:[-*+] )?(`{3,}+(?!.*`)|~{3,}+)(.*)")
_BULLET = r"(?:[-*+•]|\d{1,3}[.)])[ \t]"
_LIST_ITEM = re.compile(rf"[ \t]*+{_BULLET}")
_CLOCK = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm]|Z)?"
_ROLE = r"(?i:user|assistant|human|agent|ai|claude|me|usu[aá]rio|assistente)"
_PREFIX = re.compile(
    rf"(?:[\s\ufeff>]|{_BULLET}|#{{1,6}}[ \t]|(?P<box>\[[ xX]\])[ \t]"
    rf"|(?:\[{_CLOCK}\]|{_CLOCK}(?= \S{{1,32}}: ))[ \t]++(?:(?![A-Z]++:)[\w.@-]{{1,32}}:[ \t])?"
    rf"|<[\w.@-]{{1,32}}>[ \t]|@[\w.-]{{1,32}}:[ \t]|\*{{0,2}}{_ROLE}\*{{0,2}}:\*{{0,2}}[ \t])"
)
# Inline code is matched first, so that nothing inside it ends a statement.
_BREAK = re.compile(
    r"`[^`]{1,500}+`|(?P<semicolon>;)\s"
    r"|(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bex)(?<!\bDr)(?<!\bMr)(?<!\bSr)(?<!\.)"
    r"(?P<stop>[.!?][\"')*_]{0,3}+)\s"
)


class Statement(NamedTuple):
    text: str
    # `[ ]` or `[x]` when the statement opens a checklist item.
    checkbox: str = ""


def statements(text: str) -> Iterator[Statement]:
    """The statements of two words or more, in order, with code blocks left out."""
    for line in prose_lines(text):
        start, checkbox = 0, ""
        while prefix := _PREFIX.match(line, start):
            start, checkbox = prefix.end(), prefix["box"] or checkbox
        for piece in _pieces(line[start:]):
            if len(piece.split(maxsplit=1)) == 2:
                yield Statement(piece, checkbox.lower())
                checkbox = ""


def prose_lines(text: str) -> Iterator[str]:
    fence, in_list = "", False
    for line in text.splitlines():
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence) and not marker[2].strip():
                fence = ""
        elif marker:
            fence = marker[1]
        elif line.startswith(("    ", "\t")):
            if in_list and _LIST_ITEM.match(line):
                yield line
        elif line.strip():
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and line[0] == " ")
            yield line


def _pieces(line: str) -> Iterator[str]:
    start = 0
    for found in _BREAK.finditer(line):
        if found.lastgroup:
            yield line[start : found.start() if found["semicolon"] else found.end()].strip()
            start = found.end()
    yield line[start:].strip()
