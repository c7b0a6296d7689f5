"""Finds the literal values of secret-named settings: `DB_PASSWORD=...`, `"api_key": "..."`.

The name says that a secret may follow; the work is telling a literal from what else stands
there in code and prose: a variable, a type, a path, a placeholder or the rest of a sentence.
"""

import re
from functools import cache

MARKER = "[masked]"
Span = tuple[int, int]

_NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

# A name counts by its ending, so `password_file` and `max_tokens` name no secret.
_NAME = (
    r"(?P<name>pass(?:word|wd|phrase|(?<=[_.-]pass))|pwd|senha|secret(?:_key_base)?|token"
    r"|key(?:(?<=api.key)|(?<=apikey)|(?<=access.key)|(?<=accesskey)|(?<=secret.key)"
    r"|(?<=secretkey)|(?<=private.key)|(?<=privatekey)|(?<=signing.key)|(?<=encryption.key)"
    r"|(?<=accountkey)|(?<=master.key)|(?<=auth.key)|(?<=hmac.key)|(?<=license.key)|(?<=app_key))"
    r"|(?P<any_key>(?<=_)key))"
    r"(?:\\?[\"'`]\]?|\*\*)?"
    r"(?P<joint>(?:: ?str(?:ing)?)?[ \t]{0,40}+(?::=|=>|=(?!=)|:(?![:/]))(?:\*\* )?[ \t]{0,40}+"
    r"|(?: (?:for|of)(?: [\w.-]{1,30}+){1,3}?)? is:? | |>)"
)
_VALUE = (
    r"[bru]?(?P<quote>\\?[\"'`])(?P<quoted>(?![\s,)\]}])(?:(?!(?P=quote))(?:\\.|[^\n]))++)"
    r"(?P=quote)(?!\w|\[masked)"
    r"|(?P<bare>(?:[^\s\"'`,;&<\\)]++|&(?![\w.-]{1,40}=|[&\s])|\)(?=\w))++)"
)
_PLACEHOLDER = (
    r"\$[{(]|\$(?:[A-Z_][A-Z0-9_]*+|[a-z_]++|\d|env:\w++)(?![\w$!@#])|[<{\[]|[%#][({]|\W?%s\W?$|%\w++%$"
    r"|[A-Z]++(?:_[A-Z]++\d?)++$|(?:~|\.\.?)/|/[a-z_.-]{2,}+(?:/|$)|[A-Za-z]:\\|[a-z]{2,10}://"
    r"|(?:env|file|vault|arn|ssm):|[\w./-]{1,200}\.(?:pem|key|json|txt|ya?ml|env|p12|py|md)$"
    r"|(?i:(?:your|insert|replace|enter)[ _-]|\W*+$|[x*.…_-]++$|.{0,12}(?:\.\.\.|…|xxxx|\*\*\*)$"
    r"|(?:pass(?:word|wd|phrase)?|pwd?|token|api.?key|key|senha|redacted|masked)$)"
)
# Words that describe a secret, and are not one.
_DESCRIPTION = (
    r"(?i:none|null|nil|true|false|yes|no|on|off|undefined|empty|unset|required|optional|hidden"
    r"|str|string\??|text|bytes|int|bool|boolean|any|object|secretstr|read|write|inherit|unknown"
    r"|default|missing|invalid|expired|rotated|revoked|changed|unchanged|hashed|encrypted|tbd|todo"
    r"|n/a|bearer|basic|bcrypt|(?:base|sha|md|utf|aes|argon|pbkdf|oauth|[rhe]s|ed|rsa|u?int|x)"
    r"-?\d++(?:id|url)?(?:-[a-z]++)?|\d++-?(?:bytes?|bits?|chars?|characters?|digits?)"
    r"|[a-z]++-(?:[a-z]++ed|only|specific|side|time|use))"
)
_CODE = (
    r"\(|[*&@:!_-]*+(?:[A-Za-z][\w.:]*+(?:[(\[]|->|\?\.)"  # a call or a subscript
    r"|[A-Za-z_]++\d?(?:\.[A-Za-z_]\w*+)++!?$"  # an attribute
    r"|[A-Za-z]++\d?(?:_++[A-Za-z]*+\d?)++$"  # a snake_case name
    r"|[\w.]{0,60}?(?:Password|Token|Secret|Key|pass|token|secret|key)[A-Za-z]*+\d?$)"
)
# `token` alone is also a lexer's, a pager's and a language model's word.
_CREDENTIAL_TOKEN = (
    r"(?:api|auth|access|refresh|bearer|bot|session|secret|private|deploy|admin|github|slack).?$"
)
_PLAIN_TOKEN = r"(?:EOS|BOS|PAD|UNK|SEP|CLS|MASK|START|END|STOP)_$"
_PLAIN_KEY = r"PUB|CACHE|IDEMPOTENCY|PARTITION|SORT|PRIMARY|OBJECT|STORAGE|GPG"
# A value that is no secret may hold another setting. Searching all of it would be quadratic.
_SEARCHED_AGAIN = 100
_LINE_ENDS = ("", "\n", "\r")


def setting_spans(text: str, lowered: str) -> list[Span]:
    """Where the secret values are. `lowered` is the text in lower case, offset for offset."""
    if not (
        "key" in lowered
        or "pass" in lowered
        or "token" in lowered
        or "secret" in lowered
        or "pwd" in lowered
        or "senha" in lowered
    ):
        return []
    spans: list[Span] = []
    position = 0
    while setting := _compiled(_NAME).search(lowered, position):
        position = setting.end()
        found = _compiled(_VALUE).match(text, position)
        if found and (span := _secret_value(text, setting, found)):
            spans.append(span)
            position = span[1]
        elif found and found["bare"]:
            position = max(position, found.end() - _SEARCHED_AGAIN)
    return spans


def is_placeholder(value: str) -> bool:
    """Whether a value only points to a secret or stands in for one."""
    return MARKER[:-1] in value or _compiled(_PLACEHOLDER).match(value) is not None


def _secret_value(text: str, setting: re.Match[str], found: re.Match[str]) -> Span | None:
    before = text[max(0, setting.start() - 60) : setting.start()]
    prefix = before[len(before.rstrip(_NAME_CHARACTERS)) :]
    joint = "is" if " is" in setting["joint"] else setting["joint"].strip(" \t*")
    if not _introduces_value(joint, prefix, before.removesuffix(prefix)[-1:]):
        return None
    group = "quoted" if found["quoted"] else "bare"
    value = found["quoted"] or found["bare"].rstrip(".:]}")
    if len(value) < 3 or is_placeholder(value) or _compiled(_DESCRIPTION).fullmatch(value):
        return None
    start, end = found.start(group), found.start(group) + len(value)
    shouted = text[setting.start() : setting.end("name")].isupper()
    if setting["any_key"]:
        guarded = shouted and not _compiled(_PLAIN_KEY).search(prefix)
        secret = guarded and len(value) >= 20 and _looks_random(value) and not _is_code(value)
    elif setting["name"] == "token" and not _is_credential_token(prefix, shouted):
        secret = len(value) >= 8 and _looks_random(value) and not _is_code(value)
    elif joint in ("", "is"):
        secret = _looks_random(value) and not _is_code(value)
    elif joint == ">":
        secret = text.startswith("</", end)
    elif found["quoted"]:
        in_shell = shouted and setting["joint"] == "="
        secret = in_shell or " " not in value or _is_passphrase(setting["name"], value)
    else:
        following = text[end : end + 1]
        is_whole_line = before.removesuffix(prefix)[-1:] in ("", "\n") and following in _LINE_ENDS
        secret = _is_bare_literal(value, setting, shouted, following) or (
            is_whole_line and _is_ini_password(setting, value)
        )
    return (start, end) if secret else None


def _introduces_value(joint: str, prefix: str, mark: str) -> bool:
    """`mark` is the character before the name, and `prefix` the name without its ending."""
    if joint == "":
        return prefix.startswith("--")
    if joint == ">":
        return mark == "<"
    # `${TOKEN:-x}`, a path with a line number, an ARN and `:param token:` assign nothing.
    return joint != ":" or mark not in ("/", ":", "{", "$") or (mark == "/" and prefix[:1] == "_")


def _is_credential_token(prefix: str, shouted: bool) -> bool:
    if shouted:
        return not _compiled(_PLAIN_TOKEN).search(prefix)
    return _compiled(_CREDENTIAL_TOKEN).search(prefix.lower()) is not None


def _is_bare_literal(value: str, setting: re.Match[str], shouted: bool, following: str) -> bool:
    joint = setting["joint"]
    # As a shell or a YAML file would have it. Beside ` = ` or in a call, a word is a variable.
    in_shell = joint == "=" and following not in (",", ")")
    in_yaml = joint == ": " and following in _LINE_ENDS and setting[0] == setting["name"] + joint
    if shouted and in_shell:
        return "(" not in value and "[" not in value
    if _compiled(r"[a-z][a-z0-9_]*+").fullmatch(value) and (in_shell or in_yaml):
        return not f"_{value}".endswith(f"_{setting['name']}")
    if _is_code(value):
        return False
    if value.isalpha():
        return value.isascii() and (in_shell or in_yaml)
    return len(value) >= 4 and not (joint == ":" and value.replace("-", "").isdigit())


def _is_ini_password(setting: re.Match[str], value: str) -> bool:
    """`password = swordfish`. In code, such a line is mostly indented."""
    is_password = setting["name"].startswith(("pass", "pwd", "senha")) and setting["joint"] == " = "
    return is_password and len(value) >= 6 and value.isalpha() and not _is_code(value)


def _is_passphrase(name: str, value: str) -> bool:
    """Whether quoted words are a passphrase, and not a label or a message about one."""
    return name.startswith(("pass", "senha")) and "pass" not in value.lower() and value[-1] != " "


def _looks_random(value: str) -> bool:
    return (
        len(value) >= 6
        and " " not in value
        and any(map(str.isdigit, value))
        and any(map(str.isalpha, value))
    )


def _is_code(value: str) -> bool:
    return _compiled(_CODE).match(value) is not None


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
