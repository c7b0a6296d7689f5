"""Patterns that find phrases in a text. Each is compiled on first use, to keep a start fast."""

import re
from functools import cache

from nmemory.text.words import fold

# The start and end of a piece of a text.
Span = tuple[int, int]
# "Rejected:", "**Forbidden**" or a sentence of one or two words, as in "Never again."
VERDICT = r"(?:^|(?<=[.!?*] ))(?:\*\*[^*\n]{1,30}\*\*:?|[A-Z][a-z]+(?: [a-z]+)?[:.!](?!\S))"
# One block of front matter, after any blank lines. Its group is the YAML.
FRONT_MATTER = r"(?s)\s*---[^\S\n]*\n(|.*?\n)(?:---|\.\.\.)[^\S\n]*(?:\n|\Z)"
# Of a long text, only so many characters at each end are read.
_READ = 4_000
# Korean has spaces, but joins its endings to the word.
_NO_WORD_BREAKS = "[\u1100-\u11ff\u2600-\u27bf\u3000-\ud7af\U0001f000-\U0001faff]"


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once. White space and comments are ignored, and `\\w` is ASCII only."""
    return re.compile(pattern, re.ASCII | re.VERBOSE)


def verdicts(text: str) -> list[str]:
    """Return a text's bold labels and sentences of one or two words, such as "Rejected."."""
    lines = f"{text[:_READ]}{text[_READ:][-_READ:]}".splitlines()
    return [verdict for line in lines for verdict in re.findall(VERDICT, line.lstrip("-+# "))]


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
    """Return the text in lower case, on one line, and without accents or Markdown emphasis."""
    words = fold(text).replace("’", "'").replace("*", "").replace("__", "").split()
    return " ".join(words).lstrip("_")
