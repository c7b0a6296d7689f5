"""Finds a secret that stands near its name without being assigned to it.

This covers prose, and the languages and file formats whose syntax no other rule knows. A value
that the name introduces ("the password is now") must look generated, or like a password. Any
other must look generated, and nothing may say that it is a hash or an id.
"""

from collections.abc import Iterator

from nmemory.safety.secrets.randomness import is_hexadecimal, is_word, may_hold_random
from nmemory.safety.secrets.secret_names import Name, Strength
from nmemory.safety.secrets.secret_values import (
    MARKER,
    is_chosen_password,
    is_generated,
    is_location,
    is_more_than_id,
    is_prefixed_id,
)
from nmemory.safety.secrets.value_bounds import Value, read_value
from nmemory.text.patterns import compiled

_COMMIT_DIGITS = 40
_NEAR_CHARACTERS = 120
_NEAR_WORDS = {Strength.HINT: 4, Strength.TOKEN: 8, Strength.SECRET: 10, Strength.PASSWORD: 10}

_VALUE_START = r"""
    (?: (?<=\s) | (?<=[\u2e80-\uffff])              # after a space, or Chinese or Japanese text
      | (?<=[\w"']>) | (?<=CDATA\[) | (?<=\*\*)     # after markup
      | (?<=[A-Za-z]{2}[=:]) (?!(?<=:)-) | (?<=[\u2e80-\uffff][=:])     # after a label
      | (?<=:-)                                     # a shell variable's default
    ) [!-~]
  | (?<=[=:(,\[{]) \\?["'`]                         # a string inside code
"""
# The start of a word that only leads up to a value.
_LEAD = r"""
    [(\[{]*+ (?:
        \\?["'] | [A-Za-z_-]{0,30}[a-z]{3} (?:=(?!=)|:) ["']            # ("  and  type="
      | (?:value|default|user|name|id) [=:]
      | (?P<label> [a-z_.-]{4,60}+ | [A-Z_]{4,60}+ ) = (?=\S{2})        # any other setting
      | </?[a-z]++> | \*\*(?=[^\s*]++\*\*)                  # markup
    )
"""
# A word that names the next value as something else than a secret.
_OTHER_LABEL = r"""
    (?: \b (?: id|uid|uuid|kid|user|username|commit|sha\d*+|hash|digest|checksum|integrity|version
    | host|file|request|trace|job|run|build|pod|branch|bucket|fingerprint|nonce|etag|class|function
    | method|tenant|(?:public|kms)\ key|ssh-rsa|ssh-ed25519 ) | [_-]id | clientid )
    [\W_]*+ $
"""
# How the words between a name and a value end, if they introduce it.
_INTRODUCTION = r"""
    (?: ^ | [:=→—–] | -> | [是为為は는은]
      | (?:^|\W) (?: is|was|now|to|be|value|default|string | est|ist|lautet|es|é|è|är|er|je|это )
    ) [^\w.;\u0080-\uffff]*+ $
"""
# Hexadecimal digits are a commit in "fixed the token bug: ...", and an id in "the token for ...".
_ABOUT_A_COMMIT = r"(?i: \b (?:commits?|fix(?:e[sd])?|revert(?:ed)?|merged|bug|introduced) \b )"
_BEFORE_AN_ID = r"\b (?:in|by|at|of|for|from|on|see|since|after|before|account) \W*+$ | \.\ "
# What may lie between a name and a value on a later line.
_LINES_BETWEEN = r"""
    [^\n]*+ (?<!\.) \n (?:                                      # no sentence's end, and then
        [\W_]*+ (?:sh|bash|text)? \W*+                          # nothing, or a code fence
      | (?:[^\n]*+\n){0,3}? [\W_]*+ [a-z_]*? (?:value|default|string) \W*+      # `value:`
    )
"""
_LINE_END = r"""[\ "'`,;)}*]{0,9}+ (?: [\r\n\#] | </ | $ )"""
# "Use ... as the admin password", or a value and then a comment that says what it is.
_VALUE_FIRST = r"""
    (?<!\S) (?P<value>\S{10,}+) \ ++ (?: is | as | for | ist | est | es | [-–—\#←] | // | <- | \( )
    (?: \ *+ [\w']++ ){0,4}? \ *+ $
"""


def nearby_values(text: str, lowered: str, name: Name) -> list[Value]:
    """The secrets in the next few words, or else one that comes just before the name."""
    if after := list(_values_after(text, lowered, name)):
        return after
    before = _value_before(text, name) if name.strength > Strength.HINT else None
    return [before] if before else []


def _values_after(text: str, lowered: str, name: Name) -> Iterator[Value]:
    # A name whose secret is masked already has none further on. This keeps masking a fixed point.
    masked = text.find(MARKER, name.end, name.end + _NEAR_CHARACTERS + len(MARKER))
    limit = masked if masked >= 0 else name.end + _NEAR_CHARACTERS
    if not may_hold_random(text[name.end : limit + 20]):
        return
    read_to = 0
    long_enough = compiled(r"\S{12}" if name.strength == Strength.HINT else r"\S{6}")
    for found in compiled(_VALUE_START).finditer(text, name.end, limit):
        start = found.start()
        if start < read_to or not long_enough.match(text, start):
            continue
        gap = lowered[name.end : start]
        if len(gap.split()) > _NEAR_WORDS[name.strength]:
            return
        value = _value_at(text, start)
        if value and is_location(value.text):
            read_to = value.end
        elif value and _is_secret(text, name, gap, value):
            read_to = value.end
            yield value


def _value_before(text: str, name: Name) -> Value | None:
    line = text[max(0, name.start - _NEAR_CHARACTERS) : name.start].rpartition("\n")[2]
    if MARKER in line or not may_hold_random(line):
        return None
    found = compiled(_VALUE_FIRST).search(line)
    if found is None or compiled(_OTHER_LABEL).search(line[: found.start()].lower()):
        return None
    value = _value_at(text, name.start - len(line) + found.start())
    if value is None or not is_generated(value.text) or is_prefixed_id(value.text):
        return None
    is_hash = is_hexadecimal(value.text) and (
        len(value.text) < 32 or compiled(_ABOUT_A_COMMIT).search(text, value.start, name.end + 20)
    )
    return None if is_hash else value


def _value_at(text: str, start: int) -> Value | None:
    value = read_value(text, start)
    lead = compiled(_LEAD).match(text, start) if value and not value.quoted else None
    return None if lead and is_word(lead["label"] or "") else value


def _is_secret(text: str, name: Name, gap: str, value: Value) -> bool:
    """`gap` is the text between the name and the value, in lower case."""
    word, generated = value.text, is_generated(value.text)
    may_be_chosen = name.strength >= Strength.SECRET or (name.word == "token" and len(word) >= 12)
    if not (generated or (may_be_chosen and is_chosen_password(word))):
        return False
    if compiled(_OTHER_LABEL).search(gap) or not _is_in_reach(text, name, gap, value):
        return False
    introduced = compiled(_INTRODUCTION).search(gap) is not None and ". " not in gap
    if not generated:
        # With only a space between, `password field2` is two words of a sentence.
        is_tied = bool(gap.strip()) or len(word) >= 12
        return introduced and is_tied and len(gap.split()) <= 6
    if not is_more_than_id(word, name):
        return False
    if is_hexadecimal(word):
        return _is_hexadecimal_secret(text, name, value, introduced)
    return introduced or (len(word) >= 10 and not is_prefixed_id(word))


def _is_in_reach(text: str, name: Name, gap: str, value: Value) -> bool:
    """A value on a later line must have it to itself, but for a label that only says "value"."""
    if "\n" not in gap:
        return True
    is_column_heading = text[name.start - 1 : name.start] in (",", ";") and gap.isspace()
    return not is_column_heading and bool(
        compiled(_LINES_BETWEEN).fullmatch(gap) and compiled(_LINE_END).match(text, value.end)
    )


def _is_hexadecimal_secret(text: str, name: Name, value: Value, introduced: bool) -> bool:
    sentence = text[name.end if introduced else max(0, name.start - 40) : value.start]
    if compiled(_ABOUT_A_COMMIT).search(sentence):
        return False
    if introduced:
        return len(value.text) >= (8 if name.strength == Strength.PASSWORD else 16)
    if value.quoted:
        return len(value.text) >= 32
    words = text[name.end : value.start].lower().split()
    if name.strength == Strength.PASSWORD and len(words) == 1 and words != ["in"]:
        # Most likely another language's "is".
        return len(value.text) >= 32
    is_id = len(value.text) == _COMMIT_DIGITS or compiled(_BEFORE_AN_ID).search(" ".join(words))
    return len(value.text) >= 32 and name.strength > Strength.HINT and not is_id
