"""Searches folded text for any of a list of phrases, in many scripts."""

import re
from functools import cache

from nmemory.text.words import fold

# Korean has spaces, but joins its endings to the word.
_NO_WORD_BREAKS = "[\u1100-\u11ff\u2600-\u27bf\u3000-\ud7af\U0001f000-\U0001faff]"


@cache
def any_of(phrases: str, before: str = "", after: str = "") -> re.Pattern[str]:
    """Compile a pattern for these comma-separated phrases as whole words. `*` is any letters."""
    spaced: list[str] = []
    unspaced: list[str] = []
    for phrase in filter(None, (" ".join(fold(text).split()) for text in phrases.split(","))):
        pattern = re.sub(r"^\\\*", r"\\w{0,30}", re.escape(phrase)).replace(r"\*", r"\w*+")
        (unspaced if re.search(_NO_WORD_BREAKS, phrase) else spaced).append(pattern)
    words = rf"(?<!\w)(?:{'|'.join(spaced)})(?![\w'])"
    return re.compile(f"{before}(?:{'|'.join([words, *unspaced])}){after}")


def folded_line(text: str) -> str:
    """Return the text folded, on one line, and without Markdown's marks of emphasis."""
    words = fold(text).replace("’", "'").replace("*", "").replace("__", "").split()
    return " ".join(words).lstrip("_")
