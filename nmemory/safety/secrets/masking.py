"""Replaces each secret in a text with a marker, and drops its `<private>` blocks.

Every stored field passes through here, so each finder runs only if a quick test says that it
could find something. All of them read a bounded stretch from each place, or read the text once,
which keeps the time linear.
"""

from bisect import bisect_right
from itertools import accumulate

from nmemory.safety.private_blocks import pieces_around, private_spans, without_spans
from nmemory.safety.secrets import by_form, by_name
from nmemory.safety.secrets.secret_names import find_names
from nmemory.safety.secrets.secret_values import MARKER, may_hold_random
from nmemory.text.patterns import Span, compiled

# Typographic and full-width punctuation means what its ASCII form does.
# `İ` is the one letter that grows in lower case.
_PLAIN = dict(zip("：＝“”„«»「」‘’\u00a0\u3000İ", ':="""""""\'\'  I', strict=True))
_FANCY_PUNCTUATION = f"[{''.join(_PLAIN)}]"
# A terminal's colour code, as the byte itself or as source code and JSON spell it.
_COLOUR_CODE = r"(?: \x1b | \\(?:e|033|x1[bB]|u001[bB]) ) \[ [0-9;]{0,40}+ [mK]"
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
            # The two sides of a block must not join into a tag: `<pri<private>…</private>vate>`.
            is_marked = mark_private or private_spans(joined := without_spans(text, blocks))
            text = MARKER.join(pieces_around(text, blocks)) if is_marked else joined
            count += len(blocks)
        elif spans := _spans_despite_colours(text):
            pieces = pieces_around(text, spans)
            text, count = MARKER.join(pieces), count + len(pieces) - 1
        else:
            break
    return text, count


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
    """Return the spans of the secrets in a text, found by their form, name or place."""
    # Each copy has one character for each character, so that all share their offsets.
    if not text.isascii():
        text = compiled(_FANCY_PUNCTUATION).sub(lambda match: _PLAIN[match[0]], text)
    lowered, is_random = text.lower(), may_hold_random(text) or "Bearer " in text
    spans = by_form.key_spans(text)
    spans += by_form.login_spans(text)
    # Where nothing looks random, a secret needs a sign that assigns or quotes it.
    if is_random or any(sign in text for sign in ":=>'\"`"):
        spans += by_name.named_spans(text, lowered, find_names(text, lowered, not is_random))
    if is_random:
        spans += by_form.placed_spans(text, lowered)
        # This one knows least where a secret starts, so it gets what the others leave.
        return spans or list(by_form.argument_spans(text))
    return spans
