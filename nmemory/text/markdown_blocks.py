"""Splits a Markdown document into the blocks that become capsules.

A block is a section, a paragraph where there are no headings, or one item of a bullet list.
Its lines are those of the file, counted from 1 with the front matter included.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt

_LINE_END = re.compile(r"\r\n?|\n")
_BULLET = re.compile(r" {0,3}[-*+][ \t\xa0]{0,4}")
# Context is repeated in each item, so it is kept to the size of a heading.
_LONGEST_CONTEXT = 200


@dataclass(frozen=True)
class Block:
    text: str
    first_line: int
    last_line: int
    # The headings and lead-in that the text stands under, where it does not open with them.
    context: str = ""
    # The heading that the text opens with, and how many lines it takes.
    heading: str = ""
    heading_lines: int = 0

    @property
    def body(self) -> str:
        return "\n".join(self.text.split("\n")[self.heading_lines :])

    @property
    def content(self) -> str:
        """The text as it reads alone: "push to main" means nothing without its "Never"."""
        if not self.context:
            return self.text
        joint = "\n" if self.text.startswith(("```", "~~~", "|", ">", "    ", "1.")) else " "
        return f"{self.context}:{joint}{self.text}"


@dataclass
class _Part:
    """A top-level element of the document, on lines `start` to `end` as a slice."""

    type: str
    start: int
    end: int
    level: int = 0
    title: str = ""
    items: list[tuple[int, int]] = field(default_factory=list)


def split_front_matter(text: str) -> tuple[str, list[str]]:
    """The front matter, and the document's lines with those of the front matter left blank."""
    lines = _LINE_END.split(text.removeprefix("\ufeff"))
    if lines[0].rstrip() == "---":
        for number, line in enumerate(lines[1:], 1):
            if line.rstrip() in ("---", "..."):
                return "\n".join(lines[1:number]), [""] * (number + 1) + lines[number + 1 :]
    return "", lines


def blocks(text: str) -> list[Block]:
    """The blocks of a document, in order."""
    _, lines = split_front_matter(text)
    parts = list(_parts(lines))
    levels = Counter(part.level for part in parts if part.level)
    repeated = [level for level, count in levels.items() if count > 1]
    splitter = _Splitter(lines, cut_level=min(repeated or levels or [0]))
    for part in parts:
        splitter.add(part)
    splitter.close_run()
    return splitter.blocks


class _Splitter:
    """Gathers parts into a run until a heading, a blank line or a bullet list ends it."""

    def __init__(self, lines: list[str], cut_level: int) -> None:
        self.blocks: list[Block] = []
        self._lines = lines
        self._cut_level = cut_level
        self._headings: list[_Part] = []
        self._run: list[_Part] = []
        self._run_context = ""
        self._lead_in = ""

    def add(self, part: _Part) -> None:
        if part.items:
            self._add_items(part)
            return
        self._lead_in = ""
        if self._run and self._cuts_before(part):
            self._drop_headings_above(part.level)
            self.close_run()
        if part.level:
            self._headings = [*(h for h in self._headings if h.level < part.level), part]
        if not self._run:
            self._run_context = "" if part.level else self._context()
        self._run.append(part)

    def close_run(self) -> None:
        run, self._run = self._run, []
        if run:
            start, end = run[0].start, run[-1].end
            text = "\n".join(self._lines[start:end])
            heading = (run[0].title, run[0].end - start if run[0].level else 0)
            self.blocks.append(Block(text, start + 1, end, self._run_context, *heading))

    def _cuts_before(self, part: _Part) -> bool:
        if self._cut_level:
            return 0 < part.level <= self._cut_level
        return part.start > self._run[-1].end and not self._introduces(self._run[-1])

    def _add_items(self, bullets: _Part) -> None:
        if self._run and self._introduces(last := self._run[-1]):
            lead_in = " ".join(" ".join(self._lines[last.start : last.end]).split())
            if len(lead_in) <= _LONGEST_CONTEXT:
                self._run.pop()
            else:
                lead_in = lead_in[-_LONGEST_CONTEXT:].rpartition(". ")[2]
            self._lead_in = lead_in
        while self._run and self._run[-1] in self._headings:
            self._run.pop()
        self.close_run()
        context = self._context()
        for start, end in bullets.items:
            if text := _item_text(self._lines[start:end]):
                self.blocks.append(Block(text, start + 1, end, context))

    def _drop_headings_above(self, level: int) -> None:
        """A title that is followed at once by its first section says nothing by itself."""
        while self._run and 0 < self._run[-1].level < level:
            self._run.pop()

    def _introduces(self, part: _Part) -> bool:
        last_line = self._lines[part.end - 1].strip()
        in_bold = part.end - part.start == 1 and last_line[:2] == "**" == last_line[-2:]
        return part.type == "paragraph_open" and (
            last_line.rstrip("*_").endswith(":") or (in_bold and last_line[-3:-2].isalnum())
        )

    def _context(self) -> str:
        # A title above the sections, or one that only names the file, is the same for every item.
        sections = [h for h in self._headings if h.level >= self._cut_level] or self._headings
        titles = [h.title for h in sections[-2:] if h.title[-3:].lower() != ".md"]
        names = (name[:_LONGEST_CONTEXT].replace("**", "") for name in (*titles, self._lead_in))
        return " > ".join([name.strip(" :") for name in names if name.strip(" :")][-2:])


def _parts(lines: list[str]) -> Iterator[_Part]:
    # Text pasted from a page has no-break spaces after its bullets and hashes.
    source, part = "\n".join(lines).replace("\xa0", " "), _Part("", 0, 0)
    for token in _parser().parse(source):
        if token.map is None or token.level > 1:
            continue
        start, end = token.map
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        if token.level == 0:
            part = _Part(token.type, start, end)
            if token.type == "heading_open" and not lines[start].startswith(">"):
                part.level = int(token.tag[1])
            if token.type != "hr" and not _is_comment(token.content):
                yield part
        elif part.type == "bullet_list_open":
            part.items.append((start, end))
        elif part.level:
            part.title = " ".join(token.content.split())


def _is_comment(html: str) -> bool:
    return html.startswith("<!--") and not html.partition("-->")[2].strip() and "-->" in html


def _item_text(lines: list[str]) -> str:
    """An item without its bullet, and with what is nested in it moved left to match."""
    bullet = _BULLET.match(lines[0])
    width = bullet.end() if bullet else 0
    nested = (line[:width].lstrip(" ") + line[width:] for line in lines[1:])
    return "\n".join([lines[0][width:], *nested]).strip()


@cache
def _parser() -> MarkdownIt:
    # Link definitions and quotes pass as paragraphs: nothing inside them is cut, and the rule
    # for quotes takes quadratic time on some input.
    parser = MarkdownIt("commonmark", {"maxNesting": 100})
    return parser.disable(["inline", "reference", "blockquote"])
