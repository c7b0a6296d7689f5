"""Finds the secrets that need no name: by a known prefix, or by their place in a URL or command.

The keys' prefixes and lengths are their issuers' own, most as gitleaks' rule set lists them.
"""

from collections.abc import Callable, Iterator

from nmemory.safety.secrets import secret_values
from nmemory.safety.secrets.secret_values import is_generated, is_placeholder, looks_random
from nmemory.text.patterns import Span, compiled

# Every format holds a run of 20 letters, digits, underscores or hyphens. This marks them with 1.
_IN_RUN = bytes(chr(byte).isalnum() or byte in b"_-" for byte in range(256))
_RUN = b"\1" * 20

# A length is the least that counts: the match goes on to the end of the word.
_FORMATS = r"""
    (?:AKIA|ASIA|ABIA|ACCA) [A-Z0-9]{16} (?![A-Za-z0-9])             # AWS
  | gh[pousr]_ [A-Za-z0-9]{20} | github_pat_ \w{22}                     # GitHub
  | gl(?:pat|dt|rt|ptt|cbt|soat|oas|ft|imt|ffct|agent)- [\w-]{20} (?:[\w.-]*[\w-])?   # GitLab
  | sk-(?:ant|proj|svcacct|admin|or-v1|live|test)- [\w-]{16}            # Anthropic, OpenAI
  | sk- [A-Za-z0-9]{20} | sk- (?=[\w-]{0,40}\d) (?=[\w-]{0,40}[A-Z]) [\w-]{32}
  | [sr]k_(?:live|test|prod)_ [A-Za-z0-9]{16} | whsec_ [A-Za-z0-9+/=]{24,}+     # Stripe
  | (?:xox[abeoprs]|xapp)- \d[\w-]{14}                                  # Slack
  | AIza [\w-]{30} | GOCSPX- [\w-]{20} | ya29\. [\w-]{20} (?:[\w.-]*[\w-])?     # Google
  | npm_ [A-Za-z0-9]{30} | pypi-Ag [\w-]{40} | rubygems_ [0-9a-f]{40}   # package registries
  | dckr_pat_ [\w-]{20}                                                 # Docker
  | hf_ [A-Za-z0-9]{30}                                                 # Hugging Face
  | gsk_ [A-Za-z0-9]{40} | r8_ [A-Za-z0-9]{35}                          # Groq, Replicate
  | (?:xai|pplx)- [A-Za-z0-9]{40}                                       # xAI, Perplexity
  | SG\. [\w-]{20,24} \. [\w-]{39}                                      # SendGrid
  | do[opr]_v1_ [0-9a-f]{60} | dapi [0-9a-f]{32}                        # DigitalOcean, Databricks
  | shp(?:at|ca|pa|ss)_ [0-9a-fA-F]{32}                                 # Shopify
  | hv[sb]\. [\w-]{24} | [A-Za-z0-9]{14} \.atlasv1\. [\w=-]{60,}+       # Vault, Terraform
  | lin_api_ [A-Za-z0-9]{32} | ntn_ [A-Za-z0-9]{40}                     # Linear, Notion
  | tskey- [a-z]{3,8} - [\w-]{20} | AGE-SECRET-KEY-1 [A-Z0-9]{50}       # Tailscale, age
  | sbp_ [0-9a-f]{40} | sb_secret_ [\w-]{20}                            # Supabase
  | glsa_ \w{32} | ATATT3 [\w=-]{40,}+                                  # Grafana, Atlassian
  | (?:bot)? \d{8,10} :AA [\w-]{33}                                     # Telegram
  | [\w~.]{3} \dQ~ [\w~.-]{31,34}                                       # Microsoft Entra
  | SK [0-9a-f]{32} | key- [0-9a-f]{32} | [0-9a-f]{32} -us\d            # Twilio, Mailgun, Mailchimp
  | eyJ [\w-]{8,2000}+ \. [\w-]*+ (?:\.[\w-]++){1,3}                    # JWT and JWE
"""
# These could also start an ordinary name, so what follows must look random.
_PREFIXES = r"""
    ops_ | LTAI | dp\.(?:pt|st|ct|sa)\.                     # 1Password, Alibaba, Doppler
  | dt0c01\. | fo1_ | fm2_ | glc_ | GR1348941               # Dynatrace, Fly.io, Grafana, GitLab
  | api_org_ | NRAK- | NRII- | sha256~                      # Hugging Face, New Relic, OpenShift
  | pscale_(?:tkn|pw|oauth)_ | PMAK- | pnu_ | pul-          # PlanetScale, Postman, Prefect, Pulumi
  | xkeysib- | sntry[su]_ | sgp_ | sq0(?:atp|csp)-          # Brevo, Sentry, Sourcegraph, Square
"""
# A key starts a word, or follows an escape as in a JSON string or a URL.
_START = r"(?: (?<![A-Za-z0-9-]) | (?<=[^\w-]-) | (?<=^-) | (?<=\\[nrt]) | (?<=%[23][0-9A-F]) )"
_KEY = rf"""{_START} (?:
    (?:{_FORMATS}) [\w-]*+ | (?:{_PREFIXES}) (?P<random> [\w+/=-]{{20,}}+ (?>(?:\.[\w-]{{20,}}+)*) )
)"""
# Whoever knows such an address can post to it.
_WEBHOOK = r"""
    (?: hooks\.slack\.com/(?:services|triggers)/\w++/\w++ | discord(?:app)?\.com/api/webhooks/\d++
    | /IncomingWebhook ) / ([\w-]{20,}+)
"""

# What stands between the lines of a key pasted into JSON, source code, a comment or a quote.
_GAP = r"""(?>(?: [\s"'+,>\#] | \\[nr] )*)"""
_PRIVATE_KEY = rf"""
    -----BEGIN\ [A-Z0-9\ ]{{0,20}} PRIVATE\ KEY (?:\ BLOCK)? -----
    (?>(?: {_GAP} (?:Proc-Type|DEK-Info|Version|Comment):\ [^\n\\]{{0,100}}+ ){{0,4}})
    (?= {_GAP} [A-Za-z0-9+/]{{8}} )
    (?: (?>(?: {_GAP} (?>(?:[A-Za-z0-9/=.…]|\\/)+) )+) {_GAP} -----END\ [A-Z0-9\ ]{{1,40}} -----
      | (?>(?: {_GAP} [A-Za-z0-9+/=]{{16,}}+ )+)        # cut short: up to the prose that follows
    )
"""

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


def key_spans(text: str) -> list[Span]:
    """Return the spans of the known API keys, webhook secrets and private keys in a text."""
    spans: list[Span] = []
    if "PRIVATE KEY" in text:
        spans += (block.span() for block in compiled(_PRIVATE_KEY).finditer(text))
    classes = text.encode("ascii", "replace").translate(_IN_RUN)
    if (first := classes.find(_RUN)) < 0:
        return spans
    # The pattern is slow, so it reads only from the first word with such a run to the last.
    start, end = text.rfind(" ", 0, first) + 1, f"{text} ".find(" ", classes.rfind(_RUN))
    for match in compiled(_KEY).finditer(text, start, end):
        if match["random"] is None or looks_random(match["random"]):
            spans.append(match.span())
    if "hook" in text:
        spans += (match.span(1) for match in compiled(_WEBHOOK).finditer(text))
    return spans


def login_spans(text: str) -> Iterator[Span]:
    """Yield the spans of any passwords in URLs, and in the options of programs such as `mysql`."""
    if "@" in text and "://" in text:
        for match in compiled(_URL_PASSWORD).finditer(text):
            password, start = match["password"], match.start("password")
            host = compiled(_HOST_AND_REST).search(password)
            if host and not looks_random(host["rest"]):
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
    """Yield the spans of secrets in HTTP headers, logins, command lines and `connect()` calls."""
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
    """Yield the spans of random-looking secrets in command arguments and connection strings."""
    read_to = 0
    for match in compiled(_ARGUMENT_START).finditer(text):
        start = match.start()
        before = text[max(0, start - _LONGEST_COMMAND) : start]
        # A very long word is data, and reading each of its fields would be slow.
        is_data = len(before) == _LONGEST_COMMAND and " " not in before and "\n" not in before
        if start < read_to or is_data or not secret_values.may_hold_random(match["word"]):
            continue
        field = compiled(_LEADING_FIELD).match(text, start)
        is_label = field and secret_values.is_word(field[1])
        value = None if is_label else secret_values.read_value(text, start)
        if not (value and secret_values.is_surely_random(value.text)):
            continue
        line = compiled(r"\\\r?\n").sub(" ", before).rpartition("\n")[2]
        is_placed = compiled(_COMMAND).search(line) or compiled(_CONNECTION).search(line)
        is_minified = len(line) == _LONGEST_COMMAND and compiled(_MINIFIED).search(line)
        is_other = compiled(secret_values.OTHER_LABEL).search(line.lower())
        if is_placed and not (is_minified or is_other):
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
    return is_generated(value) or secret_values.is_chosen_password(value)
