"""Parses a Markdown document into its top-level elements, as its author meant them.

Beyond CommonMark, a tag on a line of its own ends there, a bare label above a list is no part of
the item or paragraph before it, and a rule under a sentence makes no heading of it.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt

PartType = Literal["heading", "paragraph", "label", "bullets", "steps", "tag", "other"]

_ITEM = re.compile(r"( {0,3})(?:[-*+]|\d{1,3}[.)])[ \t]")
_TAG = re.compile(r" {0,3}<(/?)([^\W\d][\w-]*+)(?: [^<>]{0,200}+)?>\s*+")
_DETAILS = re.compile(r"(?i) {0,3}<details[^<>]*+>\s*+")
_SUMMARY = re.compile(r"(?i) {0,3}(?:<details[^<>]*+>\s*+)?<summary>(.{1,200})</summary>\s*+")
_HTML = re.compile(
    r"(?i)a|b|blockquote|body|center|code|details|div|h\d|head|html|li|[ou]l|p|picture|pre|script"
    r"|section|span|style|summary|svg|table|t[dhr]|tbody|thead"
)
_SENTENCE_ENDS = tuple(".!?;,。！？；，、")
_LONGEST_LABEL = 60
_TYPES: dict[str, PartType] = {
    "heading_open": "heading",
    "paragraph_open": "paragraph",
    "bullet_list_open": "bullets",
    "ordered_list_open": "steps",
}


@dataclass
class Part:
    """A top-level element, such as a heading or a list, on the slice of lines `start:end`."""

    type: PartType
    start: int
    end: int
    level: int = 0
    title: str = ""
    items: list[tuple[int, int]] = field(default_factory=list)
    # For a tag, the line of its end tag.
    closed_at: int = 0


def parse_parts(lines: list[str]) -> list[Part]:
    """Parse a file's lines into its headings, paragraphs, labels, lists and tags, in order."""
    # Text pasted from a page has no-break spaces after its bullets and hashes.
    source = [re.sub(r"^(\s*+)• ", r"\1- ", line.replace("\xa0", " ")) for line in lines]
    source = ["" if _DETAILS.fullmatch(line) else line for line in source]
    tags = list(_tags(source))
    end_tags = {tag.closed_at for tag in tags}
    apart = {element.start: element for element in (*_labels(source), *tags)}
    for number in (*apart, *end_tags):
        # A heading interrupts whatever is open, except for a code fence.
        source[number] = f"{' ' * _indent(source[number])}#"
    elements, part = [], Part("other", 0, 0)
    for token in _parser().parse("\n".join(source)):
        if token.map is None or token.level > 1:
            continue
        start, end = token.map
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        if token.level == 0:
            part = Part(_TYPES.get(token.type, "other"), start, end)
            if part.type == "heading":
                part = apart.get(start) or _heading(lines, start, end, int(token.tag[1]))
            is_empty = token.type == "hr" or start in end_tags or not lines[start].strip()
            if not is_empty and not _is_comment(token.content):
                elements.append(part)
        elif part.type in ("bullets", "steps"):
            part.items.append((start, end))
        elif part.level:
            part.title = " ".join(token.content.split())
    return elements


def ends_with_colon(line: str) -> bool:
    return line.rstrip("*_ \t").endswith((":", "："))


def _heading(lines: list[str], start: int, end: int, level: int) -> Part:
    """Return a heading, or the quotation or underlined sentence that only looks like one."""
    if lines[start].startswith(">"):
        return Part("other", start, end)
    is_underlined = level == 2 and end > start + 1
    if is_underlined and (end > start + 2 or lines[start].rstrip().endswith((".", "。"))):
        return Part("paragraph", start, end - 1)
    return Part("heading", start, end, level)


def _tags(lines: list[str]) -> Iterator[Part]:
    """Yield each XML-like tag that has an end tag. A `<details>` is named by its summary."""
    opened: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, line in enumerate(lines):
        tag = _TAG.fullmatch(line)
        if summary := _SUMMARY.fullmatch(line):
            opened["details"].append((number, re.sub(r"<[^<>]*+>", "", summary[1])))
        elif tag and not tag[1] and not _HTML.fullmatch(tag[2]):
            opened[tag[2]].append((number, line.strip().strip("<>").replace("_", " ")))
        elif tag and tag[1] and opened[tag[2]]:
            start, name = opened[tag[2]].pop()
            yield Part("tag", start, start + 1, title=name, closed_at=number)


def _labels(lines: list[str]) -> Iterator[Part]:
    """Yield each short line that names the list right under it."""
    filled = [n for n, line in enumerate(lines) if line.strip()]
    for number, following in pairwise(filled):
        item, line = _ITEM.match(lines[following]), lines[number]
        above = lines[number - 1] if number and not _TAG.fullmatch(lines[number - 1]) else ""
        if item and _indent(line) <= len(item[1]) and _is_label(line.strip(), above):
            yield Part("label", number, number + 1)


def _is_label(line: str, above: str) -> bool:
    words = line.strip("*_")
    if not words or line[0] in "#<>|`~=-" or _ITEM.match(line):
        return False
    has_colon = ends_with_colon(line)
    if not has_colon and (len(words) > _LONGEST_LABEL or words.endswith(_SENTENCE_ENDS)):
        return False
    if not above.strip() or above.startswith("#"):
        return True
    # Otherwise it may be the end of a wrapped sentence.
    is_new_sentence = _ITEM.match(above) or above.rstrip().endswith((".", "。"))
    return bool(is_new_sentence) and not words[0].islower()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _is_comment(html: str) -> bool:
    return html.startswith("<!--") and not html.partition("-->")[2].strip() and "-->" in html


@cache
def _parser() -> MarkdownIt:
    # Link definitions and quotes pass as paragraphs: nothing inside them is cut, and the rule
    # for quotes takes quadratic time on some input.
    parser = MarkdownIt("commonmark", {"maxNesting": 100})
    return parser.disable(["inline", "reference", "blockquote"])
