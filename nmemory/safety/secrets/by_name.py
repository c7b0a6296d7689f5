"""Finds the secret that goes with a name such as `DB_PASSWORD`: assigned to it, or near it.

An assigned value that looks generated is a secret after any such name. After a strong name any
literal is, and the work is telling it from a variable, a type or the rest of a sentence.

Looking near the name covers prose, and syntax that no other rule knows. A value that the name
introduces ("the password is now") must look generated, or like a password. Any other must look
generated, and nothing may say that it is a hash or an id.
"""

from collections.abc import Iterator

from nmemory.safety.secrets import secret_values
from nmemory.safety.secrets.secret_names import Name, Strength
from nmemory.safety.secrets.secret_values import MARKER, Value, is_generated, is_hexadecimal
from nmemory.text.patterns import Span, compiled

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

# The joint is what joins a name to its value, with the spaces around it.
_ASSIGNMENT = r"""
    (?: \\?["'`]\]? | \*\* | \[\d*+\] )?        # the end of a quoted, bold or indexed name
    (?: :\ ?&?[sS]tr(?:ing)? | \ string )?      # a type
    (?P<joint> [ \t]{0,40}+ (?:
        (?: :?:= | => ) (?=[\s"']) | \?=        # else the sign may start the secret: `KEY=>x1`
      | = (?!=+[\s"']) | : (?![:/]\w)           # not a comparison, `a::b` or a URL
      | >                                       # the end of an XML tag
    ) (?:\*\*\ )? [ \t]{0,40}+ )
"""
# Where only a space parts a name from its value, what stands before the name shows the syntax.
_BEFORE_SPACED_NAME = r"""
    (?: \b(?:ENV|ARG|setenv|setx)               # a Dockerfile or a shell
      | \blogin\ \S++                           # .netrc
      | (?i:\b(?:with|login|encrypted))         # SQL
    ) \s++ $
"""
_IDENTIFIED_BY = r"(?i: \ (?:with\ \w++\ )? by\ ++ )"
_DELIMITERS = ("|", ",", ";", "\t")
_REST_OF_HEADING = r"\ *+ (?: (?P<delimiter>[|,;\t]) [^\n]{0,200}+ )? \r?\n"


def named_spans(text: str, lowered: str, names: list[Name]) -> Iterator[Span]:
    """Yield the spans of secrets assigned to, near, or in a column under names like `token`."""
    masked_to = 0
    for name in names:
        if name.end < masked_to:
            continue
        values = [assigned] if (assigned := _assigned_secret(text, name)) else []
        # Outside SQL's `IDENTIFIED BY`, that word is an ordinary one.
        if not values and name.word != "identified":
            values = list(_values_after(text, lowered, name)) or list(_value_before(text, name))
        for value in values:
            span = value.span(text)
            masked_to = max(masked_to, span[1])
            yield span
    yield from _column_spans(text, names)


def _assigned_secret(text: str, name: Name) -> Value | None:
    before = text[max(0, name.start - 80) : name.start]
    joint, start = _joint(text, name, before)
    value = secret_values.read_value(text, start) if joint else None
    if value is None or len(value.text) < 3 or secret_values.is_placeholder(value.text):
        return None
    if is_generated(value.text):
        return value if _is_more_than_id(value.text, name) else None
    if name.strength < Strength.SECRET:
        # `pass` is a password if it is quoted, assigned as in a shell, or comes after a user.
        is_login = value.quoted or joint == "=" or "user" in before.lower()
        is_password = name.word.startswith(("pass", "pw")) and (is_login or name.word != "pass")
        return value if is_password and secret_values.is_chosen_password(value.text) else None
    return value if _is_literal(text, name, joint, value) else None


def _joint(text: str, name: Name, before: str) -> tuple[str, int]:
    """Return the `=`, `:` or the like after a name like `token` (or ""), and the value's offset."""
    if match := compiled(_ASSIGNMENT).match(text, name.end):
        joint = match["joint"]
        if joint.strip() == ">":
            return joint if before.endswith("<") else "", match.end()
        if joint == " =" and is_generated(text[match.end() : match.end() + 16]):
            # With a space on one side only, the sign may be the secret's first character.
            return " ", match.end() - 1
        # `${TOKEN:-x}`, a path with a line number and an ARN assign nothing.
        is_path = before.endswith("/") and text[name.start] != "_"
        assigns = joint.strip() != ":" or not (is_path or before.endswith((":", "${", "$")))
        return joint if assigns else "", match.end()
    gap = _IDENTIFIED_BY if name.word == "identified" else r"[ \t]++"
    is_syntax = text[name.start] == "-" or name.word == "identified"
    match = compiled(gap).match(text, name.end)
    if match and (is_syntax or compiled(_BEFORE_SPACED_NAME).search(before)):
        return " ", match.end()
    return "", name.end


def _is_literal(text: str, name: Name, joint: str, value: Value) -> bool:
    """Return whether a non-random assigned value is a real secret, and not a label or code."""
    written = text[name.start : name.end]
    if name.word == "secret" and _names_a_resource(written, value.text):
        return False
    is_amount = name.word == "token" and compiled(r"[\d._,]{1,11}").fullmatch(value.text)
    # As in `EXPIRED_TOKEN = "expired_token"`.
    label, word = (part.lower().replace("-", "_") for part in (written, value.text))
    if is_amount or label == word or ("_" in word and label.endswith(word)):
        return False
    if name.word == "identified":
        return value.quoted and text[name.start : name.end + 3].isupper()
    if joint == " ":
        in_sql = value.quoted and written == "PASSWORD"
        return in_sql or secret_values.is_chosen_password(value.text)
    if joint == ">":
        return text.startswith("</", value.end)
    if value.quoted:
        in_shell = written.isupper() and joint == "="
        # Several words are a passphrase, unless they are a label or a message about one.
        is_label = name.word[:4] in word or word.endswith((" ", ".", ":"))
        return in_shell or " " not in word or (name.strength == Strength.PASSWORD and not is_label)
    return _is_bare_literal(text, name, joint, value)


def _names_a_resource(name: str, value: str) -> bool:
    """Return whether a value names a secret kept elsewhere, as Kubernetes' `secret: tls-2026`."""
    is_credential = name.isupper() or compiled(r"(?i:client|jwt|app|api|session)").search(name)
    is_compound = "-" in value and compiled(secret_values.COMPOUND_NAME).fullmatch(value)
    return bool(is_compound) and value.islower() and not is_credential


def _is_bare_literal(text: str, name: Name, joint: str, value: Value) -> bool:
    """Return whether an unquoted word is a literal, as in shell or YAML, and not a variable."""
    word, written = value.text, text[name.start : name.end]
    following = text[value.end : value.end + 1]
    ends_line = following in ("", "\n", "\r")
    in_shell = joint == "=" and following not in (",", ")")
    in_yaml = joint == ": " and ends_line and text.startswith(joint, name.end)
    # `token==other` and `token=>token.id` assign nothing.
    if word[0] in "=>" or (in_yaml and word.isalpha() and not _is_setting_name(text, name)):
        return False
    if written.isupper() and in_shell:
        return not compiled(r"[\w.]*+[(\[]").match(word)
    if compiled(r"[a-z][a-z0-9_]*+").fullmatch(word) and (in_shell or in_yaml):
        return not f"_{word}".endswith(f"_{name.word}")
    if secret_values.is_code(word):
        return False
    if word.isalpha():
        # `password = swordfish` is an INI file's line. In code, such a line is mostly indented.
        is_whole_line = ends_line and text[name.start - 1 : name.start] in ("", "\n")
        in_ini = joint == " = " and is_whole_line and name.strength == Strength.PASSWORD
        return word.isascii() and (in_shell or in_yaml or (in_ini and len(word) >= 6))
    return len(word) >= 4 and not (joint == ":" and word.replace("-", "").isdigit())


def _is_setting_name(text: str, name: Name) -> bool:
    """Return whether a name like `secret` is a config key, and not as in "The secret: care"."""
    is_compound = name.end - name.start > len(name.word)
    if is_compound or name.word in ("password", "passwd", "passphrase", "senha"):
        return True
    before = text[max(0, name.start - 40) : name.start].rpartition("\n")[2]
    return name.word in ("secret", "token", "pwd") and not before.strip(" \t-")


def _values_after(text: str, lowered: str, name: Name) -> Iterator[Value]:
    # A name whose secret is masked already has none further on. This keeps masking a fixed point.
    masked = text.find(MARKER, name.end, name.end + _NEAR_CHARACTERS + len(MARKER))
    limit = masked if masked >= 0 else name.end + _NEAR_CHARACTERS
    if not secret_values.may_hold_random(text[name.end : limit + 20]):
        return
    read_to = 0
    long_enough = compiled(r"\S{12}" if name.strength == Strength.HINT else r"\S{6}")
    for match in compiled(_VALUE_START).finditer(text, name.end, limit):
        start = match.start()
        if start < read_to or not long_enough.match(text, start):
            continue
        gap = lowered[name.end : start]
        if len(gap.split()) > _NEAR_WORDS[name.strength]:
            return
        value = _value_at(text, start)
        if value and secret_values.is_location(value.text):
            read_to = value.end
        elif value and _is_nearby_secret(text, name, gap, value):
            read_to = value.end
            yield value


def _value_before(text: str, name: Name) -> Iterator[Value]:
    line = text[max(0, name.start - _NEAR_CHARACTERS) : name.start].rpartition("\n")[2]
    if name.strength == Strength.HINT or MARKER in line or not secret_values.may_hold_random(line):
        return
    match = compiled(_VALUE_FIRST).search(line)
    if match is None or compiled(secret_values.OTHER_LABEL).search(line[: match.start()].lower()):
        return
    value = _value_at(text, name.start - len(line) + match.start())
    if value and is_generated(value.text) and not secret_values.is_prefixed_id(value.text):
        about_commit = compiled(_ABOUT_A_COMMIT).search(text, value.start, name.end + 20)
        if not (is_hexadecimal(value.text) and (len(value.text) < 32 or about_commit)):
            yield value


def _value_at(text: str, start: int) -> Value | None:
    value = secret_values.read_value(text, start)
    lead = compiled(_LEAD).match(text, start) if value and not value.quoted else None
    return None if lead and secret_values.is_word(lead["label"] or "") else value


def _is_nearby_secret(text: str, name: Name, gap: str, value: Value) -> bool:
    """Return whether a value after a name like `password` is a secret, given the text between."""
    word, generated = value.text, is_generated(value.text)
    may_be_chosen = name.strength >= Strength.SECRET or (name.word == "token" and len(word) >= 12)
    if not (generated or (may_be_chosen and secret_values.is_chosen_password(word))):
        return False
    if compiled(secret_values.OTHER_LABEL).search(gap) or not _is_in_reach(text, name, gap, value):
        return False
    introduced = compiled(_INTRODUCTION).search(gap) is not None and ". " not in gap
    if not generated:
        # With only a space between, `password field2` is two words of a sentence.
        is_tied = bool(gap.strip()) or len(word) >= 12
        return introduced and is_tied and len(gap.split()) <= 6
    if not _is_more_than_id(word, name):
        return False
    if is_hexadecimal(word):
        return _is_hexadecimal_secret(text, name, value, introduced)
    return introduced or (len(word) >= 10 and not secret_values.is_prefixed_id(word))


def _is_in_reach(text: str, name: Name, gap: str, value: Value) -> bool:
    """Return whether a value is on the line of a name like `token`, or alone on one just below."""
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
    words = text[name.end : value.start].lower().split()
    # A single word after "password" is most likely another language's "is".
    if value.quoted or (name.strength == Strength.PASSWORD and len(words) == 1 and words != ["in"]):
        return len(value.text) >= 32
    is_id = len(value.text) == _COMMIT_DIGITS or compiled(_BEFORE_AN_ID).search(" ".join(words))
    return len(value.text) >= 32 and name.strength > Strength.HINT and not is_id


def _is_more_than_id(generated: str, name: Name) -> bool:
    """Return whether a random string after a name like `key` is likelier a secret than an id."""
    # After a weak name it is most often an id, unless it is long.
    if name.strength >= Strength.SECRET:
        return True
    if is_hexadecimal(generated):
        if name.word.startswith("sess"):
            # Agents' sessions are known by a UUID, and notes cite them.
            return name.strength > Strength.HINT and "-" not in generated
        # A GPG key's id has 16 digits.
        return len(generated) >= (20 if name.word == "key" else 12)
    if name.strength > Strength.HINT:
        return True
    return len(generated) >= 12 and not compiled(secret_values.LOWERCASE_ID).fullmatch(generated)


def _column_spans(text: str, names: list[Name]) -> Iterator[Span]:
    """Yield the spans of the secrets under a heading such as `password`, in Markdown or CSV."""
    read_to = 0
    for name in names:
        if name.start < read_to or name.strength == Strength.HINT:
            continue
        before = text[max(0, name.start - 200) : name.start].rpartition("\n")[2]
        rest = compiled(_REST_OF_HEADING).match(text, name.end)
        if not rest or (delimiter := rest["delimiter"] or before[-1:]) not in _DELIMITERS:
            continue
        column, read_to = before.count(delimiter), rest.end()
        for row in compiled(r"[^\n]*+\n?").finditer(text, read_to):
            cells = row[0].split(delimiter)
            if len(cells) <= max(column, 1):
                break
            read_to, value = row.end(), cells[column].strip(' \r\n`"')
            is_chosen = name.strength == Strength.PASSWORD and secret_values.is_chosen_password(
                value
            )
            if is_chosen or is_generated(value):
                start = text.index(value, row.start() + len(delimiter.join(cells[:column])))
                yield start, start + len(value)
