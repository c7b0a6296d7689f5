"""Splits a Markdown document into the blocks that become capsules.

A block is a section, a paragraph where there are no headings, or one item of a bullet list.
Its lines are those of the file, counted from 1 with the front matter included.
"""

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from nmemory.importers.markdown.markdown_parts import Part, ends_with_colon

_MARKER = re.compile(r" {0,3}(?:[-*+•]|\d{1,9}[.)])[ \t\xa0]{0,4}")
_POINTS_DOWN = re.compile(
    r"(?i)\b(?:the following|these|below|of this)\b[^.]*+\.?$|以下|下記|如下|다음"
)
_OWN_LINE = ("```", "~~~", "|", ">", "    ", "1.", "#", "- ", "* ")
# Context is repeated in each item, so each name in it is kept to the size of a heading.
_LONGEST_NAME = 200
_MOST_NAMES = 8
# A longer context takes a line of its own, which a headline can shorten.
_LONGEST_INLINE = 70


@dataclass(frozen=True)
class Block:
    """A piece of a Markdown file that becomes one note, with the headings that it stands under."""

    # With the heading that it opens with, if any.
    text: str
    first_line: int
    last_line: int
    # The document's title, if the block stands in a section under it.
    title: str = ""
    # The headings, tags and lead-in that it stands under, the outermost first.
    above: tuple[str, ...] = ()
    heading: str = ""
    heading_lines: int = 0

    @property
    def body(self) -> str:
        return "\n".join(self.text.split("\n")[self.heading_lines :]).lstrip("\n")

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.above, self.heading) if self.heading else self.above

    @property
    def context(self) -> str:
        """Return the title and headings with which `content` starts, as `Title > Section`."""
        return " > ".join(filter(None, (self.title, *self.above)))

    @property
    def content(self) -> str:
        """Return the text under its headings: "push to main" means nothing without its "Never"."""
        if self.context and self.heading and self.body:
            return with_context(f"{self.context} > {_name(self.heading)}", self.body)
        return with_context(self.context, self.text)


def with_context(context: str, text: str) -> str:
    """Return `context: text`, with the text on a line of its own where it needs one."""
    if not context:
        return text
    joint = "\n" if text.startswith(_OWN_LINE) or len(context) > _LONGEST_INLINE else " "
    return f"{context}:{joint}{text}"


def blocks(lines: list[str], parts: list[Part], *, at_every_heading: bool = False) -> list[Block]:
    """Split a file's parsed lines into blocks, by default at its main level of headings."""
    levels = Counter(part.level for part in parts if part.level)
    repeated = [level for level, count in levels.items() if count > 1]
    splitter = _Splitter(lines, min(repeated or levels or [0]), at_every_heading)
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        splitter.add(part, following)
    splitter.close_run()
    return splitter.blocks


class _Frame(NamedTuple):
    """A heading, a lead-in to several sections, or a tag that is open above the text."""

    name: str
    # A heading of this level or a higher one ends it. Only its end tag ends a tag.
    level: int
    is_heading: bool = False
    closed_at: int = 0


class _Splitter:
    """Gathers parts into a run until a heading, a blank line or a bullet list ends it."""

    def __init__(self, lines: list[str], cut_level: int, at_every_heading: bool) -> None:
        self.blocks: list[Block] = []
        self._lines, self._cut_level, self._at_every_heading = lines, cut_level, at_every_heading
        self._frames: list[_Frame] = []
        # Each part of the run, with the frames that were open above it.
        self._run: list[tuple[Part, list[_Frame]]] = []
        self._lead_in = ""

    def add(self, part: Part, following: Part | None) -> None:
        self._leave_closed_tags(part.start)
        if part.type == "bullets":
            self._add_items(part)
            return
        # A list goes on after a piece of code.
        if part.type != "other":
            self._lead_in = ""
        if part.type == "tag":
            self._add_tag(part, following)
        elif part.level:
            self._add_heading(part)
        else:
            if self._run and not self._cut_level and self._follows_a_gap(part):
                self.close_run()
            self._run.append((part, self._frames))

    def close_run(self) -> None:
        run, self._run = self._run, []
        if run:
            (first, frames), (last, _) = run[0], run[-1]
            text = "\n".join(self._lines[first.start : last.end])
            heading = first.title, (first.end - first.start if first.level else 0)
            place = self._title_and_names(frames)
            self.blocks.append(Block(text, first.start + 1, last.end, *place, *heading))

    def _add_heading(self, heading: Part) -> None:
        # A run must not outlast a heading that it stands under.
        outlasts = self._run and any(frame.level >= heading.level for frame in self._run[0][1])
        if heading.level <= self._cut_level or self._at_every_heading or outlasts:
            outer = self._frames[-1].level if self._frames else 0
            if 0 < outer < heading.level and self._run and self._ends_in_colon(self._run[-1][0]):
                self._frames = [*self._frames, _Frame(self._take_lead_in(), heading.level - 1)]
            # A title that is followed at once by its first section says nothing by itself.
            while self._run and 0 < self._run[-1][0].level < heading.level:
                self._run.pop()
            self.close_run()
        frames = self._frames
        while frames and frames[-1].level >= heading.level:
            frames = frames[:-1]
        self._run.append((heading, frames))
        self._frames = [*frames, _Frame(heading.title, heading.level, is_heading=True)]

    def _add_tag(self, tag: Part, following: Part | None) -> None:
        self._drop_open_headings()
        self.close_run()
        name, frames = tag.title, self._frames
        if sum(not frame.level for frame in frames) >= _MOST_NAMES:
            return
        if following and following.level:
            values = re.findall(r'"(.*?)"', name)
            # Such as `<when task="commit">` above the heading "Commit messages".
            if values and all(value.lower() in following.title.lower() for value in values):
                name = ""
            while frames and frames[-1].level >= following.level:
                frames = frames[:-1]
        self._frames = [*frames, _Frame(name, 0, closed_at=tag.closed_at)]

    def _leave_closed_tags(self, line: int) -> None:
        if closed := [at for at, frame in enumerate(self._frames) if 0 < frame.closed_at < line]:
            self.close_run()
            self._frames, self._lead_in = self._frames[: closed[0]], ""

    def _add_items(self, items: Part) -> None:
        if self._run and self._introduces(self._run[-1][0], of_list=True):
            self._lead_in = self._take_lead_in()
        self._drop_open_headings()
        self.close_run()
        place = self._title_and_names([*self._frames, _Frame(self._lead_in, 0)])
        for start, end in items.items:
            if text := item_text(self._lines[start:end]):
                self.blocks.append(Block(text, start + 1, end, *place))

    def _drop_open_headings(self) -> None:
        """Take the headings off the end of the run, since they are the context of what follows."""
        while self._run and (last := self._run[-1][0]).level:
            if _Frame(last.title, last.level, is_heading=True) not in self._frames:
                break
            self._run.pop()

    def _take_lead_in(self) -> str:
        """Take the run's last paragraph as a lead-in. Of a long one, copy only its two ends."""
        text = self._text(self._run[-1][0])
        if len(text) <= _LONGEST_NAME:
            self._run.pop()
            return text
        # "Never do these. Each has cost us a release:" must keep its first sentence.
        *earlier, last = text.split(". ")
        pointing = list(filter(_POINTS_DOWN.search, earlier))
        half = _LONGEST_NAME // 2 - 1
        return f"{pointing[-1][:half]}. {last[-half:]}" if pointing else last[-_LONGEST_NAME:]

    def _follows_a_gap(self, part: Part) -> bool:
        last = self._run[-1][0]
        return part.start > last.end and not self._introduces(last)

    def _introduces(self, part: Part, *, of_list: bool = False) -> bool:
        if part.type != "paragraph":
            return part.type == "label"
        last_line = self._lines[part.end - 1].strip()
        is_short = part.end - part.start == 1 and last_line.rstrip("*")[-1:].isalnum()
        in_bold = last_line[:2] == "**" == last_line[-2:]
        return (
            ends_with_colon(last_line)
            or (is_short and in_bold)
            or (of_list and bool(_POINTS_DOWN.search(self._text(part)[-_LONGEST_NAME:])))
        )

    def _ends_in_colon(self, part: Part) -> bool:
        return part.type == "paragraph" and ends_with_colon(self._lines[part.end - 1])

    def _text(self, part: Part) -> str:
        return " ".join(" ".join(self._lines[part.start : part.end]).split())

    def _title_and_names(self, frames: list[_Frame]) -> tuple[str, tuple[str, ...]]:
        """Return the title and the other names above a block, less any that only names the file."""
        named = [f for f in frames if _name(f.name) and f.name[-3:].lower() != ".md"]
        is_title = named and named[0].is_heading and named[0].level < self._cut_level
        names = [_name(frame.name) for frame in named]
        return (names.pop(0) if is_title else ""), tuple(names[-_MOST_NAMES:])


def _name(text: str) -> str:
    return text[:_LONGEST_NAME].replace("**", "").strip(" :：")


def item_text(lines: list[str]) -> str:
    """Return a list item without its bullet, and with what is nested in it moved left to match."""
    marker = _MARKER.match(lines[0])
    width = marker.end() if marker else 0
    nested = (line[:width].lstrip(" ") + line[width:] for line in lines[1:])
    return "\n".join([lines[0][width:], *nested]).strip()
