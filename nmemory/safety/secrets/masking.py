"""Replaces each secret in a text with a marker, and drops its `<private>` blocks.

Every stored field passes through here, so each finder runs only if a quick test says that it
could find something. All of them read a bounded stretch from each place, or read the text once,
which keeps the time linear.
"""

from bisect import bisect_right
from itertools import accumulate

from nmemory.safety.private_blocks import private_spans, without_spans
from nmemory.safety.secrets import by_position, known_keys, secret_names
from nmemory.safety.secrets.by_name import named_spans
from nmemory.safety.secrets.secret_values import MARKER, may_hold_random
from nmemory.text.patterns import Span, compiled

# Typographic and full-width punctuation means what its ASCII form does.
# `İ` is the one letter that grows in lower case.
_PLAIN = dict(zip("：＝“”„«»「」‘’\u00a0\u3000İ", ':="""""""\'\'  I', strict=True))
_FANCY_PUNCTUATION = f"[{''.join(_PLAIN)}]"
# A terminal's colour code, as the byte itself or as source code and JSON spell it.
_COLOUR_CODE = r"(?: \x1b | \\(?:e|033|x1[bB]|u001[bB]) ) \[ [0-9;]{0,40}+ [mK]"
_OPTION = r"-(?<=\s-)\S"
# What may assign a value: `=`, a closing tag, an SQL string, or a colon other than that of a
# time, of a line number or of a sentence that goes on.
_MAY_ASSIGN = r"= | </ | '(?<=[A-Z]\ ') | :(?<!\d:) (?!\d | \ [A-Za-z']++[,.]?\ \w)"
_SHORTEST_SECRET = len("密码:123")
# Masking one secret can bring another to light. The bound keeps such a chain from being slow.
_MOST_PASSES = 8


def mask(text: str, *, mark_private: bool = False) -> tuple[str, int]:
    """Return the text without its secrets and private blocks, and how many there were.

    A secret becomes `[masked]`. So does a private block with `mark_private`.
    """
    count = 0
    # Looking again makes the result a fixed point, so a masked text keeps its hash in a merge.
    for _ in range(_MOST_PASSES if len(text) >= _SHORTEST_SECRET else 0):
        if blocks := private_spans(text):
            text, removed = _without_private(text, blocks, mark_private), len(blocks)
        elif spans := _spans_despite_colours(text):
            text, removed = _replace_with_markers(text, spans)
        else:
            break
        count += removed
    return text, count


def _without_private(text: str, blocks: list[Span], marked: bool) -> str:
    # The two sides of a block must not join into a tag: `<pri<private>…</private>vate>`.
    if marked or private_spans(joined := without_spans(text, blocks)):
        return _replace_with_markers(text, blocks)[0]
    return joined


def _replace_with_markers(text: str, spans: list[Span]) -> tuple[str, int]:
    """Return the text with one marker for each group of overlapping spans, and their count."""
    kept: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return MARKER.join([*kept, text[position:]]), len(kept)


def _spans_despite_colours(text: str) -> list[Span]:
    """Return the spans of secrets in a text, looking past the terminal colour codes in it."""
    if "\x1b" not in text and "\\" not in text:
        return _secret_spans(text)
    codes = [match.span() for match in compiled(_COLOUR_CODE).finditer(text)]
    removed = [0, *accumulate(end - start for start, end in codes)]
    places = [start - before for (start, _), before in zip(codes, removed, strict=False)]
    return [
        (start + removed[bisect_right(places, start)], end + removed[bisect_right(places, end - 1)])
        for start, end in _secret_spans(compiled(_COLOUR_CODE).sub("", text))
    ]


def _secret_spans(text: str) -> list[Span]:
    """Return the spans of all secrets in a text, running each finder that could find one."""
    # Each copy has one character for each character, so that all share their offsets.
    if not text.isascii():
        text = compiled(_FANCY_PUNCTUATION).sub(lambda match: _PLAIN[match[0]], text)
    spans = list(known_keys.key_spans(text))
    if "@" in text and "://" in text:
        spans += by_position.url_spans(text)
    if "PRIVATE KEY" in text:
        spans += known_keys.private_key_spans(text)
    has_option = compiled(_OPTION).search(text)
    if has_option:
        spans += by_position.command_spans(text)
    if may_hold_random(text) or "Bearer " in text:
        lowered = text.lower()
        spans += by_position.unnamed_spans(text)
        spans += by_position.header_spans(text, lowered)
        spans += _spans_near_names(text, lowered, only_assigned=False)
        # This one knows least where a secret starts, so it gets what the others leave.
        spans = spans or list(by_position.argument_spans(text))
    elif has_option or compiled(_MAY_ASSIGN).search(text):
        spans += _spans_near_names(text, text.lower(), only_assigned=True)
    return spans


def _spans_near_names(text: str, lowered: str, only_assigned: bool) -> list[Span]:
    names = secret_names.find_names(text, lowered, only_assigned)
    return [*named_spans(text, lowered, names), *by_position.column_spans(text, names)]
