"""Splits Markdown into blocks for notes: sections, bullets, or without headings, paragraphs."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt

# The rule for quotes takes quadratic time on some input, and nothing inside one is cut.
_PARSER = MarkdownIt("commonmark", {"maxNesting": 100})
_PARSER.disable(["inline", "reference", "blockquote"])
_MARKER = re.compile(r" {0,3}(?:[-*+•]|\d{1,9}[.)])(?:[ \t\xa0]{1,4}|$)")
# A short line that is no sentence, such as "Things to avoid".
_LABEL = re.compile(r"[^\s#<>|`~=a-z-].{0,59}(?<![.!?;,。！？；，、])")
_POINTS_DOWN = re.compile(
    r"(?i)[:：][*_]*$|\b(?:the following|these|below|of this)\b[^.]*+\.?$|以下|下記|如下|다음"
)
_TAG = re.compile(r"<(/?)(?!(?:a|p|div|center|pre|t[dhr]|table)\b)([^\W\d][\w-]*+)[^<>]{0,200}>")
_SUMMARY = re.compile(r"(?:<details[^<>]*+>\s*+)?<summary>(.{1,200})</summary>")
_OWN_LINE = ("```", "~~~", "|", ">", "    ", "1.", "#", "- ", "* ")
# The level of a line that names what follows it, below that of any heading.
LABEL_LEVEL = 7
# Context is repeated in each item, so it is kept short.
_LONGEST_NAME, _MOST_NAMES = 200, 8
# A longer context takes a line of its own, which a headline can shorten.
_LONGEST_INLINE = 70


class Part(NamedTuple):
    """A heading, paragraph, bullet, step, tag, end tag or other element on lines `start:end`."""

    type: str
    start: int
    end: int
    name: str = ""
    level: int = 0


class Block(NamedTuple):
    """The Markdown elements of one note, and the headings, tags and introducing line above them."""

    parts: list[Part]
    above: list[Part]


def parse_parts(lines: list[str]) -> Iterator[Part]:
    """Yield a Markdown file's top-level headings, paragraphs, list items and other elements."""
    # Text pasted from a page has no-break spaces after its bullets and hashes.
    source = [re.sub(r"^(\s*+)• ", r"\1- ", line.replace("\xa0", " ")) for line in lines]
    apart = {part.start: part for part in _lines_apart(source)}
    for number in apart:
        # A heading interrupts whatever is open, except for a code fence.
        source[number] = re.sub(r"\S.*", "#", source[number])
    for token, inner in pairwise([*_PARSER.parse("\n".join(source)), None]):
        if not (token and token.map) or token.level != (token.tag == "li"):
            continue
        start, end = token.map
        while end > start + 1 and not lines[end - 1].strip():
            end -= 1
        name = " ".join(inner.content.split()) if inner else ""
        is_comment = token.content.startswith("<!--") and token.content.rstrip().endswith("-->")
        if token.tag == "li":
            yield Part("step" if token.info else "bullet", start, end)
        elif token.type == "heading_open" and start in apart:
            yield apart[start]
        elif token.tag == "p" or (token.markup == "-" and name.endswith((".", "。"))):
            # A rule under a sentence makes no heading of it.
            yield Part("paragraph", start, end - bool(token.markup), name)
        elif token.type == "heading_open":
            yield Part("heading", start, end, name, int(token.tag[1]))
        elif token.tag not in ("ul", "ol", "hr") and not is_comment:
            yield Part("other", start, end)
            # Raw HTML runs on to the next blank line, even past an end tag.
            swallowed = (apart[n] for n in range(start, end) if n in apart and not token.tag)
            yield from (tag for tag in swallowed if tag.type == "end tag")


def _lines_apart(lines: list[str]) -> Iterator[Part]:
    """Yield HTML tag lines, and labels above lists, which CommonMark would join to other lines."""
    ends = {line.strip() for line in lines if "</" in line}
    for number, line in enumerate(map(str.rstrip, lines)):
        above, below = lines[number - 1] if number else "", "".join(lines[number + 1 : number + 3])
        tag = _TAG.fullmatch(line.strip())
        names_a_list = _MARKER.match(below) and _LABEL.fullmatch(line)
        if summary := _SUMMARY.fullmatch(line.strip()):
            yield Part("tag", number, number + 1, re.sub(r"<[^<>]*+>", "", summary[1]))
        elif tag and f"</{tag[2]}>" in ends:
            name = "" if tag[2] == "details" else tag[0][1:-1].replace("_", " ")
            yield Part("end tag" if tag[1] else "tag", number, number + 1, name)
        elif names_a_list and not _MARKER.match(line) and _is_finished(above):
            yield Part("paragraph", number, number + 1, line)


def _is_finished(line: str) -> bool:
    """Return whether a line is in a list item, or ends a sentence with no pointer like "below"."""
    is_sentence = line.endswith((".", "。")) and not _POINTS_DOWN.search(line[-_LONGEST_NAME:])
    return is_sentence or line[:1] == " " or bool(_MARKER.match(line))


def split(parts: list[Part], *, at_every_heading: bool = False) -> list[Block]:
    """Group Markdown elements into one block per note, cutting at bullets and main headings."""
    levels = Counter(part.level for part in parts if part.level)
    cut_level = min([level for level in levels if levels[level] > 1] or levels or [0])
    blocks, previous = [Block([], [])], Part("bullet", 0, 0)
    for part, above in _with_parts_above(parts):
        run, outer = blocks[-1]
        if {part.type, previous.type} & {"bullet", "tag", "end tag"}:
            goes_on = False
        elif part.level:
            goes_on = not at_every_heading and part.level > cut_level and set(outer) <= set(above)
        else:
            is_led_in = previous.name.endswith((":", "：", "**"))
            is_step = part.type == "step" and (previous.type == "step" or _introduces(previous))
            goes_on = bool(cut_level) or part.start == previous.end or is_led_in or is_step
        if not goes_on:
            # A heading or lead-in that the next block stands under says nothing by itself.
            while run and run[-1][:4] in [frame[:4] for frame in above]:
                run.pop()
            blocks.append(Block([], above))
        if not part.type.endswith("tag"):
            blocks[-1].parts.append(part)
        previous = part
    return [block for block in blocks if block.parts]


def _with_parts_above(parts: list[Part]) -> Iterator[tuple[Part, list[Part]]]:
    """Yield each Markdown element with the headings, tags and introducing line that enclose it."""
    above: list[Part] = []
    for part, following in pairwise([*parts, Part("other", 0, 0)]):
        # A list goes on after a piece of code.
        if part.type not in ("bullet", "other"):
            above = [frame for frame in above if frame.level < (part.level or LABEL_LEVEL)]
        if part.type == "end tag":
            innermost = [frame for frame in above if frame.type == "tag"][-1:]
            above = [frame for frame in above if frame not in innermost]
        yield part, above
        if part.level or (part.type == "tag" and len(above) < _MOST_NAMES):
            # A summary names the `<details>` that was just opened.
            above = [*(frame for frame in above if frame.name or frame.level), part]
        elif following.type == "bullet" and _introduces(part):
            above = [*above, _lead_in(part, LABEL_LEVEL)]
        elif above and above[-1].level < following.level and part.name.endswith((":", "：")):
            above = [*above, _lead_in(part, following.level - 1)]


def _introduces(part: Part) -> bool:
    ending = part.name[-_LONGEST_NAME:] if part.type == "paragraph" else ""
    return bool(_POINTS_DOWN.search(ending) or _LABEL.fullmatch(ending.rpartition(". ")[2]))


def _lead_in(part: Part, level: int) -> Part:
    """Turn a paragraph that introduces a list or section into a heading for it, cut if long."""
    name, half = part.name, _LONGEST_NAME // 2 - 1
    if len(name) > _LONGEST_NAME:
        *earlier, last = name.split(". ")
        pointing = list(filter(_POINTS_DOWN.search, earlier))
        name = f"{pointing[-1][:half]}. {last[-half:]}" if pointing else last[-_LONGEST_NAME:]
    return part._replace(name=name, level=level)


def names_of(parts: list[Part]) -> list[str]:
    """Return the cleaned titles of heading-like elements, except any that is a .md file's name."""
    names = (part.name[:_LONGEST_NAME].replace("**", "").strip(" :：") for part in parts)
    return [name for name in names if name and (" " in name or name[-3:].lower() != ".md")]


def text_of(lines: list[str], parts: list[Part]) -> str:
    """Return the source text of consecutive elements. A lone list item loses bullet and indent."""
    first, *rest = lines[parts[0].start : parts[-1].end]
    marker = _MARKER.match(first) if len(parts) == 1 and parts[0].type == "bullet" else None
    width = marker.end() if marker else 0
    text = "\n".join([first[width:], *(line[:width].lstrip(" ") + line[width:] for line in rest)])
    return text.strip() if marker else text


def with_context(context: str, text: str) -> str:
    """Prefix a text with the headings above it, as `context: text`, so that it reads alone."""
    joint = "\n" if text.startswith(_OWN_LINE) or len(context) > _LONGEST_INLINE else " "
    return f"{context}:{joint}{text}" if context else text


def lines_place(first: int, last: int) -> str:
    """Format a line range as an anchor's suffix, `:12` or `:12-30`."""
    return f":{first}" if first == last else f":{first}-{last}"
