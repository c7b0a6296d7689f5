"""Where a value ends: at its closing quote, or where the text around a bare word takes over."""

from typing import NamedTuple

from nmemory.safety.secrets.randomness import is_word, looks_random
from nmemory.text.patterns import Span, compiled

# How far a value is read to judge it. Without a bound, a text full of names would take
# quadratic time. A secret that is longer is still masked to its end.
_READ = 300

# A quote closes a string only where punctuation or a space follows, so a password may hold one.
_QUOTED = r"""
    (?:[bruN@]|\$(?='))?                    # a prefix, as in b"..." or C#'s @"..."
    (?P<quote> \\?["'`] ) (?:(?P=quote){2}(?=[^\s,;)]))?     # perhaps tripled
    (?P<value> (?: \\. | [^\n] )+? )
    (?>(?P=quote)+) (?= [\s,;:.)\]}<>/?!&|*\\] | [^\x00-\x7f] | $ )
"""
# Chinese and Japanese put no space after a value.
_BARE = r"[^\s\u2e80-\uffff]++"
_HASH_IN_BRACKETS = r"[(\[] ([0-9a-f-]{7,}+) [)\]] [.,;:]?"
# Code that only leads up to a string: `decode("`, `{"` and XML's `<![CDATA[`.
_BEFORE_STRING = r"""(?:\[\])? [\w.:$-]*+ [(\[{]++ \\?["'] | <!\[CDATA"""
# What follows a value without a space, in a query, a connection string or markup.
_NEXT_SETTING = r"[&;,] (?:amp;)? (?P<name>[A-Za-z][\w.-]{0,40}+) (?:\ [A-Za-z]{2,20}+){0,2} ="
_CLOSING_TAG = r"</[\w:.-]++> | <br | \]\]>"
_SYMBOL = r"[!#$%&(*;<>?@\[^{|]"
_PAIRS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def span(self, source: str) -> Span:
        """With the rest of a value that was too long to be read whole."""
        rest = len(self.text) > _READ - 10 and compiled(r"[^\s\"'<]*+").match(source, self.end)
        return self.start, rest.end() if rest else self.end


def read_value(text: str, start: int) -> Value | None:
    """The quoted string or the bare word at `start`."""
    line = text[max(0, start - _READ) : start].rpartition("\n")[2]
    if quoted := compiled(_QUOTED).match(text, start, start + _READ):
        # In `print("Password: ", name, "!")`, the quote ends a string and starts none.
        ends_string = quoted["value"][0] in " ,)]}" and not looks_random(quoted["value"])
        return None if ends_string else Value(quoted["value"], quoted.start("value"), True)
    bare = compiled(_BARE).match(text, start, start + _READ)
    if bare is None or compiled(_BEFORE_STRING).match(bare[0]):
        return None
    if bare[0][0] in "\"'`" and _is_open(bare[0][0], line) and not looks_random(bare[0]):
        return None
    if wrapped := compiled(_HASH_IN_BRACKETS).fullmatch(bare[0]):
        return Value(wrapped[1], start + 1, False)
    opening = len(bare[0]) - len(bare[0].lstrip("\"'`"))
    word = bare[0][opening:]
    word = word[: _cut(text, start + opening, word, line)]
    return Value(_trimmed(word, line), start + opening, False)


def _cut(text: str, start: int, word: str, line: str) -> int:
    """Where the text around a bare word takes over. Symbols alone do not end a password."""
    cuts = [len(word)]
    for following in compiled(_NEXT_SETTING).finditer(text, start + 1, start + len(word) + 40):
        # A random password holds `&abc=` now and then, so more must speak for another setting.
        name, delimiter = following["name"], following[0][0]
        in_list = compiled(rf"[?{delimiter}]\ ?[\w.-]++=$").search(line[-60:])
        is_plain = name[0].isupper() or not compiled(_SYMBOL).search(
            word, 0, following.start() - start
        )
        is_name = compiled(r"[A-Za-z][a-z]{2}|[A-Z]{3}").match(name) and is_word(name)
        if (in_list and (is_plain or is_name)) or (is_plain and is_name):
            cuts.append(following.start() - start)
            break
    endings = [_CLOSING_TAG]
    for quote in "\"'`":
        if _is_open(quote, line):
            # The whole setting stands in a string, whose end or escaped line break ends the value.
            endings += rf"\\?{quote}(?![\w])", r"\\[nr]"
    cuts += (found.start() for ending in endings if (found := compiled(ending).search(word)))
    return min(cuts)


def _is_open(quote: str, line: str) -> bool:
    return line.count(quote) % 2 == 1


def _trimmed(word: str, line: str) -> str:
    """Without the punctuation of the sentence or code around it."""
    core = word.rstrip(".,;:)]}>\"'`")
    if line.endswith("**") or (line.count("**") % 2 and core.endswith("**")):
        core = core.removesuffix("**")
    ending = word[len(core) :]
    # In a password with other symbols, the last ones may well be its own.
    if compiled(_SYMBOL).search(core) and looks_random(core):
        outer = (c for c in _PAIRS if c in ending and line.count(_PAIRS[c]) > line.count(c))
        return (
            word[: min((word.rindex(c) for c in outer), default=len(word))]
            if "*" not in ending
            else core
        )
    return core
