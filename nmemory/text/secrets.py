"""Finds secrets in text and replaces each with a marker.

Every stored field passes through here, so ordinary text is let go after a few substring tests
and a pattern is compiled only once some text needs it. Quantifiers are possessive or bounded,
which keeps the time linear in the text.
"""

import re
from collections.abc import Iterator
from functools import cache

from nmemory.text.secret_settings import MARKER, Span, is_placeholder, setting_spans

# Formats that their issuers made recognisable. Each holds a run of 20 key characters or more.
_KEY_FORMATS = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}(?![A-Za-z0-9])",  # AWS
    r"gh[pousr]_[A-Za-z0-9]{20}|github_pat_\w{22}",
    r"gl(?:pat|dt|rt|ptt|cbt|soat)-[\w-]{20}(?:[\w.-]*[\w-])?",  # GitLab
    r"sk-(?:ant|proj|svcacct|admin|or-v1|live|test)-[\w-]{16}|sk-[A-Za-z0-9]{20}",
    r"sk-(?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Z])[\w-]{32}",
    r"[sr]k_(?:live|test|prod)_[A-Za-z0-9]{16}|whsec_[A-Za-z0-9+/=]{24,}+",  # Stripe
    r"(?:xox[abeprs]|xapp)-\d[\w-]{14}",  # Slack
    r"AIza[\w-]{30}|GOCSPX-[\w-]{20}|ya29\.[\w-]{20}(?:[\w.-]*[\w-])?",  # Google
    r"npm_[A-Za-z0-9]{30}|pypi-Ag[\w-]{40}|rubygems_[0-9a-f]{40}|dckr_pat_[\w-]{20}",
    r"hf_[A-Za-z0-9]{30}|gsk_[A-Za-z0-9]{40}|r8_[A-Za-z0-9]{35}|(?:xai|pplx)-[A-Za-z0-9]{40}",
    r"SG\.[\w-]{20,24}\.[\w-]{39}",  # SendGrid
    r"do[opr]_v1_[0-9a-f]{60}|shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}|dapi[0-9a-f]{32}",
    r"hv[sb]\.[\w-]{24}|lin_api_[A-Za-z0-9]{32}|ntn_[A-Za-z0-9]{40}|tskey-[a-z]{3,8}-[\w-]{20}",
    r"sbp_[0-9a-f]{40}|sb_secret_[\w-]{20}|glsa_\w{32}|ATATT3[\w=-]{40,}+",
    r"AGE-SECRET-KEY-1[A-Z0-9]{50}",
    r"\d{8,10}:AA[\w-]{33}",  # Telegram
    r"eyJ[\w-]{8,2000}+\.[\w-]*+(?:\.[\w-]++){1,3}",  # JWT and JWE
)
# A key starts a word, or follows an escape as in a JSON string or a URL.
_KEY_START = r"(?:(?<![A-Za-z0-9-])|(?<=[^\w-]-)|(?<=^-)|(?<=\\[nrt])|(?<=%[23][0-9A-F]))"
_KEY = rf"{_KEY_START}((?:{'|'.join(_KEY_FORMATS)})[\w-]*+)"
_WEBHOOK = (
    r"(?:hooks\.slack\.com/services/\w++/\w++|discord(?:app)?\.com/api/webhooks/\d++)"
    r"/([\w-]{20,}+)"
)
# What stands between the lines of a key pasted into JSON, source code, a comment or a quote.
_KEY_GAP = r"(?:[\s\"'+,>#]|\\[nr])*+"
_PRIVATE_KEY = (
    r"(-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}+"
    rf"(?={_KEY_GAP}[A-Za-z0-9+/]{{8}})"
    rf"(?:(?:{_KEY_GAP}(?:[A-Za-z0-9/=.…]|\\/)++)++{_KEY_GAP}-----END [A-Z0-9 ]{{1,40}}-----"
    rf"|(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}}+)++))"
)
# The password runs to the last `@`. Digits and a slash after the colon are a port and a path.
_URL_PASSWORD = (
    r"://[^\s:/?#\[\"']{0,128}+:(?!\d{1,5}[/?#,]|[$<{%][^\s@/]{0,64}+/)"
    r"(?!<)((?:(?!://)[^\s\"<>@]){1,256}+(?:@[^\s\"'<>@/,]{1,64}+(?=@)){0,4}+)@(?=[\w\[$<{/%])"
)
_URL_TOKEN = r"://([A-Za-z0-9]{32,}+):?@"
_CURL_PASSWORD = r"curl [^\n]{0,200}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:\"']{1,128}+:([^\s\"'`]++)"
_MYSQL_PASSWORD = (
    r"\bmysql(?:dump|admin)? (?:[^\s|;&]{1,60}+ ){0,12}?-p(?!\d++:)[\"']?([^\s\"'`]{3,}+)"
)
_HTTP_CREDENTIAL = (
    r"(?i:bearer|authorization[\"']?[:=] ?[\"']?(?:basic|token)) "
    r"(?![a-z_/-]++(?![\w+~]))([\w+/~-]{12,}+(?:\.[\w+/~-]++)*+=*+)"
)

_KEY_CHARACTERS = b"abcdefghijklmnopqrstuvwxyz0123456789_-"
_SHAPE = bytes(ord("k" if byte in _KEY_CHARACTERS else " ") for byte in range(256))
_LONG_RUN = b"k" * 20
_SHORTEST_SECRET = len("pwd=123")
# Masking one secret can bring another to light. The bound keeps such a chain from being slow.
_MOST_PASSES = 8


def mask(text: str) -> tuple[str, int]:
    """The text with each secret replaced by `[masked]`, and how many there were."""
    count = 0
    # Looking again makes the result a fixed point, so a masked text keeps its hash in a merge.
    for _ in range(_MOST_PASSES if len(text) >= _SHORTEST_SECRET else 0):
        if not (spans := sorted(_secret_spans(text))):
            break
        kept: list[str] = []
        position = 0
        for start, end in spans:
            if start >= position:
                kept.append(text[position:start])
            position = max(position, end)
        count += len(kept)
        text = MARKER.join([*kept, text[position:]])
    return text, count


def _secret_spans(text: str) -> list[Span]:
    # One byte a character, so that offsets in this copy are offsets in the text.
    lowered_bytes = text.encode("ascii", "replace").lower()
    lowered = lowered_bytes.decode()
    spans = setting_spans(text, lowered)
    if lowered_bytes.translate(_SHAPE).find(_LONG_RUN) >= 0 or "eyJ" in text:
        spans += _spans(_KEY, text)
        if "hooks" in text:
            spans += _spans(_WEBHOOK, text)
    if "PRIVATE KEY" in text:
        spans += (found.span() for found in _compiled(_PRIVATE_KEY).finditer(text))
    if "@" in text and "://" in text:
        spans += (*_spans(_URL_PASSWORD, text), *_spans(_URL_TOKEN, text))
    if "curl " in text:
        spans += _spans(_CURL_PASSWORD, text)
    if "mysql" in text:
        spans += _spans(_MYSQL_PASSWORD, text)
    if "bearer " in lowered or "authorization" in lowered:
        spans += _spans(_HTTP_CREDENTIAL, text)
    return spans


def _spans(pattern: str, text: str) -> Iterator[Span]:
    for found in _compiled(pattern).finditer(text):
        if pattern is _KEY or not is_placeholder(found[1]):
            yield found.span(1)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)
