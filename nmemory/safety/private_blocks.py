"""Drops what a writer has put between `<private>` and `</private>`."""

from nmemory.records.errors import invalid
from nmemory.text.patterns import Span, compiled

# `<private key>` is a placeholder and no tag, so an attribute needs its `=`.
_TAG = r"(?i: < (?P<closing>/)? private (?:\s{1,20}+[\w-]{1,40}+=[^<>\n]{0,200}+)? \s{0,20}+ > )"
# Markdown's inline code. A backtick inside a word, or with a space inside it, is a stray one.
_INLINE_CODE = (
    r"(?<![\w`]) (?P<ticks>`{1,2}+) (?P<code>[^\s`][^`\n]{0,200}+) (?<!\s) (?P=ticks) (?![\w`])"
)


def private_spans(text: str) -> list[Span]:
    """Return the spans of the outermost `<private>` blocks. An unclosed one runs to the end."""
    if "<" not in text or "<private" not in text.lower():
        return []
    mentions = _tags_shown_as_code(text)
    spans: list[Span] = []
    depth = start = 0
    for tag in compiled(_TAG).finditer(text):
        if tag.start() in mentions or (depth == 0 and _is_type_argument(text, tag.span())):
            continue
        if not tag["closing"]:
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                spans.append((start, tag.end()))
    return [*spans, (start, len(text))] if depth else spans


def pieces_around(text: str, spans: list[Span]) -> list[str]:
    """Return the text before, between and after the spans. Overlapping spans count as one."""
    pieces: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            pieces.append(text[position:start])
        position = max(position, end)
    return [*pieces, text[position:]]


def without_spans(text: str, spans: list[Span]) -> str:
    """Return the text without these spans, and without the doubled spaces they would leave."""
    kept: list[str] = []
    for piece in pieces_around(text, spans):
        if kept and kept[-1].endswith((" ", "\n")):
            piece = piece.removeprefix(kept[-1][-1])
        kept += [piece] if piece else []
    return "".join(kept).strip()


def is_all_private(text: str) -> bool:
    """Return whether a text has private blocks and nothing else."""
    spans = private_spans(text)
    return bool(spans) and not without_spans(text, spans)


def blank_private(text: str) -> tuple[str, int]:
    """Return a document without its private blocks, and their count. Lines keep their numbers."""
    refuse_lone_tag(text)
    spans = private_spans(text)
    line_breaks = ["\n" * text.count("\n", start, end) for start, end in spans]
    pairs = zip(pieces_around(text, spans), [*line_breaks, ""], strict=True)
    return "".join(piece + breaks for piece, breaks in pairs), len(spans)


def refuse_lone_tag(text: str) -> None:
    """Raise if a sentence has an unclosed `<private>`, which would hide all the text after it."""
    # Only a block that is never closed takes in the added space.
    start, end = max(private_spans(f"{text} "), default=(0, 0))
    if end <= len(text):
        return
    rest, _, later = text[start:].partition("\n")
    opens_last_line = rest.partition(">")[2][:1].isalnum() and not later.strip()
    line, number = text[:start].rpartition("\n")[2] + rest, text.count("\n", 0, start) + 1
    if not (opens_last_line or compiled(_TAG).fullmatch(line.strip())):
        raise invalid(
            f"The <private> on line {number} is never closed, and would hide all that follows.",
            "End the private part with </private>. If it is only a word, put it in backticks.",
        )


def _tags_shown_as_code(text: str) -> set[int]:
    """Return the offsets of the `<private>` tags that inline code only mentions."""
    places: set[int] = set()
    for code in compiled(_INLINE_CODE).finditer(text):
        tags = list(compiled(_TAG).finditer(text, *code.span("code")))
        if len(tags) == 1 or (tags and (tags[0].start(), tags[-1].end()) == code.span("code")):
            places.update(tag.start() for tag in tags)
    return places


def _is_type_argument(text: str, span: Span) -> bool:
    """Return whether an unclosed `<Private>` is a type's argument, as in `PKey<Private>`."""
    start, end = span
    if text[start:end] != "<Private>" or not text[start - 1 : start].isalnum():
        return False
    following = compiled(_TAG).search(text, end)
    return not (following and following["closing"])
