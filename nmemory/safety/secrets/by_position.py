"""Finds secrets that are known by their place: in a URL, a command or a header."""

from collections.abc import Callable, Iterator

from nmemory.safety.secrets import secret_values
from nmemory.safety.secrets.secret_values import is_chosen_password, is_generated, is_placeholder
from nmemory.text.patterns import Span, compiled

_URL_PASSWORD = r"""
    :// [^\s:/?\#\["']{0,128}+ :            # the user
    (?P<password> (?:(?!://)\S){1,256} ) # up to the last `@`, since people do not escape it
    @ (?!sha\d++:) (?=[\w\[$<{/%])       # a host, and not an image's digest
"""
# What was taken for the password may hold the real host, or start with a port.
_HOST_AND_REST = r"""@ [\w.-]++ (?::\d++)? (?P<rest> [/?,"'<)] (?: .*= | .{12} ) .* )"""
_PORT_AND_REST = r"""(?: \d{1,5} | [$<{%][^@/]{0,64}+ ) (?: [/?,"] | \#(?=/) ) (?P<rest>.*)"""
# A token in the user's place, as Git hosts accept it.
_URL_TOKEN = r":// (?P<token>[\w-]{20,}+) (?::(?:x-oauth-basic)?)? @"
# `user:password@host` with no scheme, as Go's MySQL driver and, with `/`, Oracle's tools have it.
_BARE_LOGIN = r"""
    (?<![^\s"'=(:]) [\w-]{1,64}+ [:/] (?!//) (?P<password>\S{10,128})
    @ (?!sha\d++:|v\d|latest) [a-z/]{2} [\w./-]*+ (?![\w=@]) # a host, and not a version
"""

# Only a known program shows that an argument is a password if that is a plain word.
_PROGRAMS = {
    "curl": r"""(?:-[A-Za-z]{0,4}[uU]|--(?:proxy-)?user) [\ =]? ["']? [^\s:"']{0,128}+ :""",
    "mysql": r"-p (?!\d++:)",  # but not Docker's `-p3306:3306`
    "mariadb": r"-p (?!\d++:)",
    "sshpass": r"-p\ ?",
    "redis": r"-a\ ",
    "smbclient": r"""-U\ ? ["']? [^\s%]{1,128}+ %""",
}
_OTHER_ARGUMENTS = r"""
    (?:-cli|dump|admin|\.exe)?              # the rest of the program's name
    (?!\ [a-z]++\ [a-z]++\ )             # a sentence about the program is no command
    (?: (?>(?:[\ \t]|\\\r?\n)+)             # a space, or a continued line
        (?![|;&]|(?:and|or|ssh|then)\ )  # another command ends the search
        [^\s\\]{1,200}+ ){0,20}?
    (?>(?:[\ \t]|\\\r?\n)+)
"""
# In these places even hexadecimal digits are a password. Git's `-p` takes a commit.
_PASSWORD_OPTION = r"""
    (?<!\ log)(?<!show)(?<!diff)(?<!-file)(?<!grep)(?<!logs) \ -[pPw]\ ?
  | \ -[auU]\ ["']? [a-z][a-z0-9_.@-]{1,64}+ [:,%]      # after a user
  | (?:net\ |_)user \ [\w.@-]{1,64}+ \ (?=\S)
"""
_PIPED = r"""
    (?:echo|printf)\ (?:-n\ )?
    (?= [^\n]{1,300}? \| [^\n|]{0,100}? (?:passwd|sudo\ -S|login|secret) )  # what reads a password
    ["']? (?:[a-z][a-z0-9_-]{2,30}+:)?                                      # chpasswd's `user:`
"""
# A line of PostgreSQL's password file is `host:port:database:user:password`.
_PGPASS = r"(?<!\S) [\w.*-]++ : (?:\d{4,5}|\*) : [A-Za-z*][\w-]*+ : [A-Za-z*][\w.-]*+ :"
# The third argument of `mysqli_connect`, `new PDO` and JDBC's `getConnection`.
_CONNECT = r"""
    (?:[Cc]onnect(?:ion)?|PDO|mysqli) \( [^\n()]{1,200}? ,\ ? ["'][\w.@-]{1,64}+["'] ,\ ? (?=["'])
"""

# Where an argument or a field starts that is long enough to be a secret.
_ARGUMENT_START = r"""
    (?: (?<=\ ) (?!/>|[-/]{1,2}+[A-Za-z][a-z-]{0,30}+[=:]) | (?<=\ -[A-Za-z]) | (?<=[\w"'][=:,|%]) )
    (?=(?P<word>\S{12,40}+))
"""
# A setting's name, a user or a host, which only leads up to a value in the same argument.
_LEADING_FIELD = r"""["']? ( [A-Za-z][a-z_.-]{1,60}+ | [A-Z_]{3,60}+ | [\d.]{4,15}+ ) [=:,|%]"""
# No command has a word of prose among its arguments, nor one that ends a clause or assigns.
_PROSE = r"""
    the|an?|is|are|was|were|be|has|have|of|in|on|at|to|for|from|by|with|and|or|as|that|it|not|see
"""
_ARGUMENT = rf"(?! (?:{_PROSE})\  | \S*[.,:;?=]\  ) [!-~]++ \ ++"
# How the text before an argument ends: with an option, or with a program and more arguments.
_COMMAND = rf"""
    \S\ ++ (?: --?[A-Za-z][\w-]*+ | /[A-Za-z]++(?=:) ) \S*+ (?: \ ++ (?:{_ARGUMENT})* \S*+ )? $
  | (?: ^\W*? | [`$:;&|]\ ? | \b(?i:run|use|with)\  ) (?! (?:{_PROSE})\  )
    (?:[a-z][\w.-]*+\ ++ {_ARGUMENT} | \.?/\S++\ ++) (?:{_ARGUMENT})* \S*+ $
"""
# How the text before a field of a connection string ends: with other settings, or with a host.
_CONNECTION = r"""
    \w=[^;=]{1,200}+ ; \ ? [\w\ ]{1,30}+ = $ | \b(?i:host|server|user) = .* [,\ ] [\w.-]++ = $
  | (?: [\w-]\.[\w-]++\.\w++ | :\d{2,5}+ | jdbc ) [:,|;] \S* (?<=[=:,|]) $
  | \b (?!https?:) [a-z][a-z\d+]++ :// \S* = $
"""
_MINIFIED = r"\)\{ | [;{}](?:var|let|const|return|function)\b | \\u\{ | && \( | [!=]=="

# `Bearer` anywhere, and any other scheme after the header's name.
_HTTP_SCHEME = r"""(?i:
    \bbearer\ ++ | authorization \\?["']?\]? \ ?[:=,]>? \ ? \\?["']? [a-z][\w-]{1,20}+ \ ++
) (?![a-z]++=["'])"""
_COOKIE_LINE = r"""(?i:cookie) s?["']? [:=\ ] [^\n]++"""
_COOKIE_VALUE = r"""\w = ([^\s;"',]{12,}+)"""

_LONGEST_COMMAND = 200


def login_spans(text: str) -> Iterator[Span]:
    """Yield the spans of any passwords in URLs, and in the options of programs such as `mysql`."""
    if "@" in text and "://" in text:
        for match in compiled(_URL_PASSWORD).finditer(text):
            password, start = match["password"], match.start("password")
            host = compiled(_HOST_AND_REST).search(password)
            if host and not secret_values.looks_random(host["rest"]):
                password = password[: host.start()]
            port = compiled(_PORT_AND_REST).match(password)
            if not is_placeholder(password) and (port is None or is_generated(port["rest"])):
                yield start, start + len(password)
        tokens = compiled(_URL_TOKEN).finditer(text)
        yield from (token.span(1) for token in tokens if is_generated(token[1]))
    for program, option in _PROGRAMS.items() if "-" in text else ():
        if program in text:
            command = rf"\b{program} {_OTHER_ARGUMENTS} {option}"
            yield from _values_after(text, command, _is_literal_argument)


def placed_spans(text: str, lowered: str) -> Iterator[Span]:
    """Yield the spans of password-like values in headers, logins, options, pipes and calls."""
    if "bearer" in lowered or "authorization" in lowered:
        yield from _values_after(text, _HTTP_SCHEME, _is_http_credential)
    if "cookie" in lowered:
        for line in compiled(_COOKIE_LINE).finditer(text):
            values = compiled(_COOKIE_VALUE).finditer(text, *line.span())
            yield from (value.span(1) for value in values if is_generated(value[1]))
    if "@" in text:
        logins = compiled(_BARE_LOGIN).finditer(text)
        yield from (login.span(1) for login in logins if is_generated(login[1]))
    if " -" in text or "user " in text:
        yield from _values_after(text, _PASSWORD_OPTION, _is_long_and_generated)
    if "|" in text:
        yield from _values_after(text, _PIPED, is_generated)
    if text.count(":") >= 4:
        yield from _values_after(text, _PGPASS, _is_password)
    if "(" in text and ("'" in text or '"' in text):
        yield from _values_after(text, _CONNECT, _is_password)


def argument_spans(text: str) -> Iterator[Span]:
    """Yield the spans of the random words in any command's arguments or any connection string."""
    read_to = 0
    for match in compiled(_ARGUMENT_START).finditer(text):
        start = match.start()
        before = text[max(0, start - _LONGEST_COMMAND) : start]
        # A very long word is data, and reading each of its fields would be slow.
        is_data = len(before) == _LONGEST_COMMAND and " " not in before and "\n" not in before
        if start < read_to or is_data or not secret_values.may_hold_random(match["word"]):
            continue
        field = compiled(_LEADING_FIELD).match(text, start)
        value = (
            None
            if field and secret_values.is_word(field[1])
            else secret_values.read_value(text, start)
        )
        if not (value and secret_values.is_surely_random(value.text)):
            continue
        line = compiled(r"\\\r?\n").sub(" ", before).rpartition("\n")[2]
        is_placed = compiled(_COMMAND).search(line) or compiled(_CONNECTION).search(line)
        is_minified = compiled(_MINIFIED).search(line + value.text)
        if is_placed and not (
            is_minified or compiled(secret_values.OTHER_LABEL).search(line.lower())
        ):
            yield (span := value.span(text))
            read_to = span[1]


def _values_after(text: str, pattern: str, is_secret: Callable[[str], bool]) -> Iterator[Span]:
    """Yield the span of the value after each match of a pattern, if `is_secret` accepts it."""
    position = 0
    while match := compiled(pattern).search(text, position):
        position = match.end()
        if (value := secret_values.read_value(text, position)) and is_secret(value.text):
            yield (span := value.span(text))
            position = span[1]


def _is_literal_argument(value: str) -> bool:
    # `--user 1000:1000` is Docker's.
    return len(value) >= (6 if value.isdigit() else 3) and not is_placeholder(value)


def _is_http_credential(value: str) -> bool:
    is_token = compiled(r"(?=.*\d) [\w+/~.-]{12,}+ =*+").fullmatch(value)
    return is_generated(value) or bool(is_token and not is_placeholder(value))


def _is_long_and_generated(value: str) -> bool:
    return len(value) >= (32 if secret_values.is_hexadecimal(value) else 10) and is_generated(value)


def _is_password(value: str) -> bool:
    return is_generated(value) or is_chosen_password(value)
