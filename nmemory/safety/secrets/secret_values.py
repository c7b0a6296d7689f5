"""Reads the value at a place in a text, and judges whether it could be a secret."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from nmemory.text.patterns import Span, compiled

# The 250 commonest letter pairs in the words of Python's standard library, as a letter and those
# that follow it. They make up 96% of the pairs there, and 37% of the pairs in random letters.
_FOLLOWERS = """
    a:bcdgiklmnprstuvy b:aeijlorsuy c:acehiklortu d:adeilosu e:acdefgilmnpqrstvwxy f:aefilortu
    g:aehilnrsu h:aeiort i:abcdefglmnoprstvxz j:e k:eis l:adeilostuy m:abeimopsu
    n:acdefgiklnostuvy o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u r:acdegikmnorstuy s:acehilopstuy
    t:acdehiloprstuwy u:abcefgilmnprst v:aei w:aehinor x:ceipt y:pst z:e
"""
_COMMON_PAIRS = {entry[0] + second for entry in _FOLLOWERS.split() for second in entry[2:]}
# Names, paths and calls are full of these. Any other symbol inside a word is unusual.
_JOINERS = "_-./:()[],'\""
_JUDGED_CHARACTERS = 64
_SHORTEST = 8
# Twelve random letters and digits score about 20, and a name in code mostly below 0.
_RANDOM_FROM = 6

# Hexadecimal digits, perhaps grouped as in a UUID. As likely a hash or an id as a secret.
_HEXADECIMAL = (
    r"(?:0x)? (?=[^a-fA-F]*+[a-fA-F]) (?=\D*+\d) [0-9a-fA-F]{4,}+ (?>(?:-[0-9a-fA-F]{4,}+)*)"
)
# Words and numbers in a row, as in `AES-256-GCM`, `cfg.db.pwd` and `tls_v2`.
_PART = r"""
    (?: (?:[a-z]{1,12}+ | [A-Z]{1,12}+ | [A-Z][a-z]{1,12}+) (?>(?:\d{1,4}+[a-z]?+)?)
      | \d++[A-Za-z]?+ )
"""
COMPOUND_NAME = rf"{_PART} (?>(?: [-_./:]{{1,2}}+ {_PART} )+)"

# A word in capitals among others, as in `self.MAX_SIZE`.
_CAPITALS = r"(?<![A-Za-z0-9]) [A-Z]{3,}+ (?![a-z])"
# For `bytes.translate`: each small letter becomes `a`, each capital `A`, and each digit `0`.
_CHARACTER_CLASSES = bytes.maketrans(
    b"bcdefghijklmnopqrstuvwxyz" + b"BCDEFGHIJKLMNOPQRSTUVWXYZ" + b"123456789",
    b"a" * 25 + b"A" * 25 + b"0" * 9,
)
# Each pattern starts with one plain character, since `re` skips to those quickly.
_IN_LONG_WORD = rb"(?: (?<=\S{7}) | (?=\S{6}) | (?<=\S{4})(?=\S{2}) )"
_DIGIT_BY_LETTER = rb"""0 (?:
    (?=[aA]) | (?<=[aA]0) (?!0*+[._/-][aA]{2})      # but not `module2.py`
  | (?<=[aA][!\#-&*;<>-@^|]0)                       # with a symbol between
)"""
_STRAY_CAPITAL = rb"A (?: (?<=aA)a?A | (?<=AA)a{1,3}A | (?<=[aA][!\#-&*+;>-@^{|~]A) )"
_FIND_DIGIT = re.compile(_DIGIT_BY_LETTER + _IN_LONG_WORD, re.VERBOSE).search
_FIND_CAPITAL = re.compile(_STRAY_CAPITAL + _IN_LONG_WORD, re.VERBOSE).search


def may_hold_random(text: str) -> bool:
    """Return whether a text could hold a random string, as a quick test before slower ones."""
    # Nearly every generated string or chosen password is a long word with a digit beside a letter,
    # or with capitals where camelCase would put none.
    classes = text.encode("ascii", "replace").translate(_CHARACTER_CLASSES)
    return (_FIND_DIGIT(classes) or _FIND_CAPITAL(classes)) is not None


def is_word(letters: str) -> bool:
    """Return whether letters could be pronounced: at most one pair in four is rare."""
    pairs = list(filter(str.isalpha, map("".join, pairwise(letters.lower()))))
    return 4 * sum(pair not in _COMMON_PAIRS for pair in pairs) <= len(pairs)


def is_hexadecimal(value: str) -> bool:
    return compiled(_HEXADECIMAL).fullmatch(value) is not None


def looks_random(value: str) -> bool:
    """Return whether a value looks generated, as `Xk9fQ2mLp7Zr` does, and not written by hand."""
    # Entropy cannot tell for short strings: `getUserById` repeats as few characters as a password
    # does. What differs is which characters stand next to each other.
    if len(value) < _SHORTEST or " " in value:
        return False
    # A long generated string may fall into parts by chance, but its parts are then no words.
    needed = 4 * _RANDOM_FROM if compiled(COMPOUND_NAME).fullmatch(value) else _RANDOM_FROM
    return is_hexadecimal(value) or _randomness(value[:_JUDGED_CHARACTERS]) >= needed


@lru_cache(maxsize=256)
def _randomness(value: str) -> int:
    """Score how random a string looks, by how rare its adjacent characters are in writing."""
    value = value.lower() if value.isupper() else compiled(_CAPITALS).sub(_lower_if_word, value)
    return sum(_pair_score(first, second) for first, second in pairwise(value))


def _lower_if_word(capitals: re.Match[str]) -> str:
    return capitals[0].lower() if is_word(capitals[0]) else capitals[0]


def _pair_score(first: str, second: str) -> int:
    if not (first.isascii() and second.isascii()):
        return -1
    if not second.isalnum():
        return 0 if second in _JOINERS or first == second else 2
    if not first.isalnum():
        return 0 if first in _JOINERS else 1
    if first.isdigit() or second.isdigit():
        # A number mostly ends a word, so a letter after it says more than a letter before it.
        return 4 if second.isalpha() else 2 if first.isalpha() else 0
    is_common = (first + second).lower() in _COMMON_PAIRS
    if second.isupper():
        return 1 if is_common or first.islower() else 2
    if first.isupper():
        return -1 if is_common else 3
    return -2 if is_common else 2


MARKER = "[masked]"

# Points to a secret that is kept elsewhere.
_REFERENCE = r"""
    \$\{ [\w\ .{]{1,80}+ (?:[}:(\[-]|$)                         # ${TOKEN}, ${{ secrets.TOKEN }}
  | \$\( [a-z<][a-z./-]*+ (?:[\s)]|$) | \$\(\w++\)              # $(cat token), $(TOKEN)
  | \$ (?: [A-Z_][A-Z0-9_]*+ | [a-z_]++ | \d | env:\w++ )       # $TOKEN, alone or in a path
       (?: $ | [/:"'\\] \$?[A-Za-z_./"]*+$ )
  | [\#%]?\{\{?+ [\w.\ :!\[\]'"()-]*+ (?:\}++$|$)               # {token}, {{ token }}, #{token}
  | \{% | <%=? | <\?php                                         # other templates
  | < [\w\ .:|/-]++ >? $ | \[ [A-Za-z_\ .|-]++ \]? $            # <your key>, [password]
  | \W? % (?:\(\w++\))? [sdrvq] (?:\W?$|\\n)                    # %s, %(token)s
  | %\w++%$ | @[A-Za-z_.]++@$ | [A-Z]++\d? (?>(?:_[A-Z]++\d?)+) $  # %TOKEN%, @TOKEN@, API_TOKEN
  | (?:env|file|vault|ssm|secret|ref\+\w++): | ENC[(\[] | ![A-Za-z]++$      # secret managers
"""
_LOCATION = r"""
    [a-z][a-z0-9+]{1,15}+ :// | //[a-z]++[.:/] | arn:aws                    # a URL or an ARN
  | [A-Z]:\\[A-Za-z\\][a-z]{2} | (?:~|\.\.?)/ [\w./-]*+ $                   # a path
  | / (?: [a-z_.-]{2,}+ | Users | Volumes | Library ) (?: /[\w./@~+-]*+ )? $
  | [a-z]{3,}+ / [a-z0-9_.-]{2,}+ / [\w./-]*+ $
  | [\w./-]{1,200} \. (?:pem|key|pub|crt|p12|jks|json|txt|csv|ya?ml|toml|env|py|[jt]s|md)
    (?::[\d-]++)? $                                                         # a file, or its lines
  | (?>(?:[a-z0-9-]++\.)+) (?:com|org|net|io|dev|cloud|internal) $             # a host
  | [\w.+-]++ @ [a-z-]++ (?>(?:\.[a-z]{2,}+)+) $                               # an e-mail address
"""
# Stands in for a secret in an example.
_STAND_IN = r"""(?i:
    (?:your|insert|replace|enter) [\ _-] | \W*+$ | [x*.…_-]++$ | .{0,12} (?:\.\.\.|…|xxxx|\*\*\*) $
  | (?: pass(?:word|wd|phrase)? | pwd? | token | api.?key | key | senha | redacted | masked ) $
)"""
# Says something about a secret: its type, its state or its algorithm.
_DESCRIPTION = r"""(?i:
    none|null|nil|true|false|yes|no|on|off|undefined|empty|unset|required|optional|hidden
  | &?(?:'\w\ )? (?:str|string|text|bytes|int|bool|boolean|any|object|number|secretstr) [?!]?
  | (?:u?int|float)\d++array | a(?:128|192|256)(?:cbc|gcm|kw)[\w-]*+
  | read|write|inherit|unknown|default|missing|invalid|expired|rotated|revoked|changed|unchanged
  | hashed|encrypted|tbd|todo|n/a|bearer|basic|bcrypt|scrypt|b64enc|1password|always|never
  | (?:(?:hmac|scram|pbkdf2)[-_]?)?
    (?: base|sha|md|utf|aes|argon|pbkdf|pkcs\#?|oauth|[rhep]s|ed|rsa|secp|chacha|u?int|x|v|erc )
    -? \d[\d.]*+ (?:id|url|[kr]1|k|gcm|cbc|'?e?d)? (?>(?:-[a-z]++\d*+)*)
  | \d++\+?-? (?:bytes?|bits?|chars?|characters?|digits?|days?|hours?|[smhd])
  | [a-z]++ - (?:[a-z]+ed|only|specific|side|time|use)
  | ghsa (?:-\w{4}){3}                                                    # an advisory
  | \d{4}-\d\d-\d\d [\dT:.Z+-]*+                                           # a date
)"""
_CODE = r"""
    \( | \[ | \{ | [*&@:!_$-]*+ (?:
        [A-Za-z][\w.:]*+ (?: [(\[<{] | -> | \?\. )      # a call, a subscript or a generic type
      | [A-Za-z_]++\d? (?>(?: (?:\.|::) [A-Za-z_]\w*+ )+) !?$          # an attribute
      | [A-Za-z]++\d? (?>(?: _++ [A-Za-z]*+ \d? )+) $                  # a snake_case name
      | [\w.]{0,60}? (?:Password|Token|Secret|Key|pass|token|secret|key) [A-Za-z]*+ \d?$
    )
"""
# Code in which abbreviations and symbols could pass for randomness.
_TERSE_CODE = r"""
    [*&!]? (?>(?:[a-z_]++\d{0,3}+\.){0,4}) [a-z_]++\d{0,3}+[a-z_]*+ [(\[]      # b64(pw), cfg["pw"]
    (?: [a-z_.]*+ [\d:+-]{0,3}+ | ["'][\w.-]*+["']? (?>(?:\]\[["'][\w.-]*+["']?)*) ) [)\],;:]*+ $
  | (?:this|self)\. | [A-Za-z_]{3,}+\d{0,3}+ (?>(?: \. [A-Za-z_]{3,}+ )+) [(\[]     # pbkdf2.Key(
  | \(? [a-z]++=\w++ (?>(?: ,[a-z]++=\w++ )+) [).]*+ $                         # (m=64,t=3)
"""
# Two of these make a regular expression or a template, which are as odd as any secret.
_PATTERN_SYNTAX = r"""
    \\[wsdrn.\[\]()] | \\[xu][0-9a-fA-F]{2} | %[0-9a-f]{2}(?=%)             # escapes
  | \(\?[:=!P] | [\])][+*?] | \[\^ | \[(?=a-|A-|0-) | a-z | A-Z | 0-9       # groups and ranges
  | \{_?[a-z]{2,}+\}                                                        # a field to fill
"""
# A letter, and a digit or a symbol between letters. A `=` or `/` makes it a setting or a path.
_CHOSEN_PASSWORD = r"(?= .*\d | .*\w[!@$\#]\w ) (?= .*[^\x00-@\[-`{-~] ) [^\s=/]{6,}+"
# A word that names the next value as something else than a secret.
OTHER_LABEL = r"""
    (?: \b (?: id|uid|uuid|kid|user|username|commit|sha\d*+|hash|digest|checksum|integrity|version
    | host|file|request|trace|job|run|build|pod|branch|bucket|fingerprint|nonce|etag|class|function
    | method|tenant|(?:public|kms)\ key|ssh-rsa|ssh-ed25519 ) | [_-]id | clientid )
    [\W_]*+ $
"""
# Hexadecimal digits, an id in capitals such as a ULID, a digest that names its algorithm,
# a format such as `%H:%M:%S`, or an option such as `-XX:+UseG1GC`.
_ONLY_LOOKS_RANDOM = r"""
    (?<![A-Za-z\d]) (?: 0x[\dA-Fa-f]{4} | [\dA-Fa-f]{8,}+ \b ) | ^[^a-z]++$
  | ^(?i:sha\d++|md5|h1)[-:=] | (?:%[A-Za-z][^%]{0,3}+){3} | ^-[A-Za-z]++:
"""
# As Kubernetes names a pod, or a cache its entries.
LOWERCASE_ID = r"[a-z][a-z0-9]*+ (?>(?:[-:/][a-z0-9]++)+)"


def is_placeholder(value: str) -> bool:
    """Return whether a value only points to a secret, stands in for one or describes one."""
    # As when `<your key>` is filled in, and the brackets stay.
    is_wrapped_secret = value.startswith(("<", "[", "{")) and looks_random(value.strip("<>[]{}"))
    return bool(
        MARKER[:-1] in value
        or compiled(_STAND_IN).match(value)
        or (compiled(_REFERENCE).match(value) and not is_wrapped_secret)
        or is_location(value)
        or compiled(_DESCRIPTION).fullmatch(value)
    )


def is_location(value: str) -> bool:
    """Return whether a value is a URL, a path, a file's name, a host or an e-mail address."""
    return compiled(_LOCATION).match(value) is not None


def is_code(value: str) -> bool:
    """Return whether a value looks like source code: a call, an attribute or a variable."""
    return compiled(_CODE).match(value) is not None


def is_generated(value: str) -> bool:
    """Return whether a value looks random, and is neither a placeholder nor code."""
    if not looks_random(value) or is_placeholder(value):
        return False
    is_pattern = len(compiled(_PATTERN_SYNTAX).findall(value)) > 1 + len(value) // 40
    return not (is_pattern or (len(value) < 40 and compiled(_TERSE_CODE).match(value)))


def is_chosen_password(value: str) -> bool:
    """Return whether a value looks like a person's password: `hunter2`, but not `ERC-1155`."""
    return compiled(_CHOSEN_PASSWORD).fullmatch(value) is not None and not (
        compiled(COMPOUND_NAME).fullmatch(value) or is_code(value) or is_placeholder(value)
    )


def is_prefixed_id(value: str) -> bool:
    """Return whether a random string starts by naming its type, as Stripe's `cus_...` does."""
    prefixed = compiled(rf"[a-z]{{2,8}}_[A-Za-z0-9]++ | {LOWERCASE_ID}").fullmatch(value)
    return prefixed is not None and not is_hexadecimal(value)


def is_surely_random(value: str) -> bool:
    """Return whether a value is random enough to be a secret with no name, and is no hash or id."""
    return (
        len(value) >= 12
        and _randomness(value[:_JUDGED_CHARACTERS]) >= max(10, min(len(value), 40) // 2)
        and not compiled(_ONLY_LOOKS_RANDOM).search(value)
        and not is_prefixed_id(value)
        and is_generated(value)
    )


# How far a value is read to judge it. Without a bound, a text full of names would take
# quadratic time. A secret that is longer is still masked to its end.
_LONGEST_READ = 300

# A quote closes a string only where punctuation or a space follows, so a password may hold one.
_QUOTED = r"""
    (?:[bruN@]|\$(?='))?                    # a prefix, as in b"..." or C#'s @"..."
    (?P<quote> \\?["'`] ) (?:(?P=quote){2}(?=[^\s,;)]))?     # perhaps tripled
    (?P<value> (?: \\. | [^\n\\] )+? \\?? )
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


class Value(NamedTuple):
    """A quoted string or a bare word that may be a secret, and its place in a text."""

    text: str
    start: int
    quoted: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    def span(self, source: str) -> Span:
        """Return the span to mask, with the rest of a value that was too long to be read whole."""
        is_cut = len(self.text) > _LONGEST_READ - 10
        rest = is_cut and compiled(r"[^\s\"'<]*+").match(source, self.end)
        return self.start, rest.end() if rest else self.end


def read_value(text: str, start: int) -> Value | None:
    """Return the quoted string or the bare word that starts at `start`, if there is one."""
    line = text[max(0, start - _LONGEST_READ) : start].rpartition("\n")[2]
    if quoted := compiled(_QUOTED).match(text, start, start + _LONGEST_READ):
        # In `print("Password: ", name, "!")`, the quote ends a string and starts none.
        ends_string = quoted["value"][0] in " ,)]}" and not looks_random(quoted["value"])
        return None if ends_string else Value(quoted["value"], quoted.start("value"), True)
    bare = compiled(_BARE).match(text, start, start + _LONGEST_READ)
    if bare is None or compiled(_BEFORE_STRING).match(bare[0]):
        return None
    # In `foo("password=").strip()`, the quote ends a string.
    if bare[0][0] in "\"'`" and line.count(bare[0][0]) % 2 and not looks_random(bare[0]):
        return None
    if wrapped := compiled(_HASH_IN_BRACKETS).fullmatch(bare[0]):
        return Value(wrapped[1], start + 1, False)
    opening = len(bare[0]) - len(bare[0].lstrip("\"'`"))
    word = bare[0][opening:]
    word = word[: _bare_word_length(text, start + opening, word, line)]
    return Value(_trimmed(word, line), start + opening, False)


def _bare_word_length(text: str, start: int, word: str, line: str) -> int:
    """Return how much of a word is the value, before a next setting, a tag or a closing quote."""
    cuts = [len(word)]
    for following in compiled(_NEXT_SETTING).finditer(text, start + 1, start + len(word) + 40):
        # A random password holds `&abc=` now and then, so more must speak for another setting.
        name, delimiter, cut = following["name"], following[0][0], following.start() - start
        in_list = compiled(rf"[?{delimiter}]\ ?[\w.-]++=$").search(line[-60:])
        is_plain = name[0].isupper() or not compiled(_SYMBOL).search(word, 0, cut)
        is_name = compiled(r"[A-Za-z][a-z]{2}|[A-Z]{3}").match(name) and is_word(name)
        if (in_list and (is_plain or is_name)) or (is_plain and is_name):
            cuts.append(cut)
            break
    endings = [_CLOSING_TAG]
    for quote in "\"'`":
        if line.count(quote) % 2:
            # The whole setting stands in a string, whose end or escaped line break ends the value.
            endings += rf"\\?{quote}(?![\w])", r"\\[nr]"
    cuts += (match.start() for ending in endings if (match := compiled(ending).search(word)))
    return min(cuts)


def _trimmed(word: str, line: str) -> str:
    """Return a word without the punctuation of the sentence or the code around it."""
    core = word.rstrip(".,;:)]}>\"'`")
    if line.count("**") % 2 and core.endswith("**"):
        return core.removesuffix("**")
    # In a password with other symbols, the last ones may well be its own.
    return word if compiled(_SYMBOL).search(core) and looks_random(core) else core
