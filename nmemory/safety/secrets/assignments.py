"""Finds the value that is assigned to a secret's name: `DB_PASSWORD=...`, `"api_key": "..."`.

A generated value is a secret after any such name. After a strong name any literal is, and the
work is telling it from what else stands there: a variable, a type or the rest of a sentence.
"""

from collections.abc import Iterator

from nmemory.safety.secrets.near_a_name import nearby_values
from nmemory.safety.secrets.randomness import is_compound_name
from nmemory.safety.secrets.secret_names import Name, Strength
from nmemory.safety.secrets.secret_values import (
    MARKER,
    is_chosen_password,
    is_code,
    is_generated,
    is_more_than_id,
    is_placeholder,
)
from nmemory.safety.secrets.value_bounds import Value, read_value
from nmemory.text.patterns import Span, compiled

__all__ = ["MARKER", "setting_spans"]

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


def setting_spans(text: str, lowered: str, names: list[Name]) -> Iterator[Span]:
    """The secret that each name has, assigned to it or else near it."""
    masked_to = 0
    for name in names:
        if name.end < masked_to:
            continue
        if assigned := _assigned(text, name):
            values = [assigned]
        else:
            # Outside SQL's `IDENTIFIED BY`, this word is an ordinary one.
            values = [] if name.word == "identified" else nearby_values(text, lowered, name)
        for value in values:
            span = value.span(text)
            masked_to = max(masked_to, span[1])
            yield span


def _assigned(text: str, name: Name) -> Value | None:
    before = text[max(0, name.start - 80) : name.start]
    joint, start = _joint(text, name, before)
    value = read_value(text, start) if joint else None
    if value is None or len(value.text) < 3 or is_placeholder(value.text):
        return None
    if is_generated(value.text):
        return value if is_more_than_id(value.text, name) else None
    if name.strength < Strength.SECRET:
        # `pass` is a password if it is quoted, assigned as in a shell, or comes after a user.
        is_login = value.quoted or joint == "=" or "user" in before.lower()
        is_password = name.word.startswith(("pass", "pw")) and (is_login or name.word != "pass")
        return value if is_password and is_chosen_password(value.text) else None
    return value if _is_literal(text, name, joint, value) else None


def _joint(text: str, name: Name, before: str) -> tuple[str, int]:
    """What assigns a value to the name, if anything does, and where that value starts."""
    if found := compiled(_ASSIGNMENT).match(text, name.end):
        joint = found["joint"]
        if joint.strip() == ">":
            return joint if before.endswith("<") else "", found.end()
        if joint == " =" and is_generated(text[found.end() : found.end() + 16]):
            # With a space on one side only, the sign may be the secret's first character.
            return " ", found.end() - 1
        # `${TOKEN:-x}`, a path with a line number and an ARN assign nothing.
        is_path = before.endswith("/") and text[name.start] != "_"
        assigns = joint.strip() != ":" or not (is_path or before.endswith((":", "${", "$")))
        return joint if assigns else "", found.end()
    gap = _IDENTIFIED_BY if name.word == "identified" else r"[ \t]++"
    if (found := compiled(gap).match(text, name.end)) and (
        text[name.start] == "-"
        or name.word == "identified"
        or compiled(_BEFORE_SPACED_NAME).search(before)
    ):
        return " ", found.end()
    return "", name.end


def _is_literal(text: str, name: Name, joint: str, value: Value) -> bool:
    """Whether a value that does not look random is still the secret itself."""
    written = text[name.start : name.end]
    if name.word == "secret" and _names_a_resource(written, value.text):
        return False
    is_amount = name.word == "token" and compiled(r"[\d._,]{1,11}").fullmatch(value.text)
    if is_amount or _repeats_name(written, value.text):
        return False
    if name.word == "identified":
        return value.quoted and text[name.start : name.end + 3].isupper()
    if joint == " ":
        in_sql = value.quoted and written == "PASSWORD"
        return in_sql or is_chosen_password(value.text)
    if joint == ">":
        return text.startswith("</", value.end)
    if value.quoted:
        in_shell = written.isupper() and joint == "="
        return in_shell or " " not in value.text or _is_passphrase(name, value.text)
    return _is_bare_literal(text, name, joint, value)


def _names_a_resource(name: str, value: str) -> bool:
    """In Kubernetes and Compose, `secret: tls-2026` names a secret that is kept elsewhere."""
    is_credential = name.isupper() or compiled(r"(?i:client|jwt|app|api|session)").search(name)
    return not is_credential and "-" in value and value.islower() and is_compound_name(value)


def _repeats_name(name: str, value: str) -> bool:
    """As a constant does: `EXPIRED_TOKEN = "expired_token"`."""
    name, value = (each.lower().replace("-", "_") for each in (name, value))
    return name == value or ("_" in value and name.endswith(value))


def _is_passphrase(name: Name, words: str) -> bool:
    """Whether quoted words are a passphrase, and not a label or a message about one."""
    is_label = name.word[:4] in words.lower() or words.endswith((" ", ".", ":"))
    return name.strength == Strength.PASSWORD and not is_label


def _is_bare_literal(text: str, name: Name, joint: str, value: Value) -> bool:
    """In a shell or YAML file a bare word is a literal. In code, it is a variable."""
    word, written = value.text, text[name.start : name.end]
    following = text[value.end : value.end + 1]
    ends_line = following in ("", "\n", "\r")
    in_shell = joint == "=" and following not in (",", ")")
    in_yaml = joint == ": " and ends_line and text.startswith(joint, name.end)
    if in_yaml and word.isalpha() and not _is_setting_name(text, name):
        return False
    if word[0] in "=>":  # `token==other`, `token=>token.id`
        return False
    if written.isupper() and in_shell:
        return not compiled(r"[\w.]*+[(\[]").match(word)
    if compiled(r"[a-z][a-z0-9_]*+").fullmatch(word) and (in_shell or in_yaml):
        return not f"_{word}".endswith(f"_{name.word}")
    if is_code(word):
        return False
    if word.isalpha():
        # `password = swordfish` is an INI file's line. In code, such a line is mostly indented.
        is_whole_line = ends_line and text[name.start - 1 : name.start] in ("", "\n")
        in_ini = joint == " = " and is_whole_line and name.strength == Strength.PASSWORD
        return word.isascii() and (in_shell or in_yaml or (in_ini and len(word) >= 6))
    return len(word) >= 4 and not (joint == ":" and word.replace("-", "").isdigit())


def _is_setting_name(text: str, name: Name) -> bool:
    """Unlike the labels in "The secret: patience" and "Passwort: erforderlich"."""
    is_compound = name.end - name.start > len(name.word)
    if is_compound or name.word in ("password", "passwd", "passphrase", "senha"):
        return True
    before = text[max(0, name.start - 40) : name.start].rpartition("\n")[2]
    return name.word in ("secret", "token", "pwd") and not before.strip(" \t-")
