"""Redacts secrets in notes' text, and escapes it for Markdown, Mermaid and HTML exports."""

import re

from nmemory.records.replies import Reply
from nmemory.safety.secrets.masking import mask

# Controls, line separators, and characters that reorder or hide text.
_UNSEEN = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
_UNSEEN_IN_LINES = re.compile(rf"(?![\n\t]){_UNSEEN}")
# Between two letters or digits, an underscore starts no emphasis, so `max_retries` stays plain.
_LOOSE_UNDERSCORE = r"(?<![^\W_])_|_(?![^\W_])"

_MARKDOWN = re.compile(rf'[\\`*\[\]<~$"]|{_LOOSE_UNDERSCORE}|&(?=#?\w+;)|#(?= *\Z)')
# Mermaid acts on some text even between quotes: `fa:fa-x` is an icon, and a line that holds
# `direction TB` is a statement. So all but plain punctuation becomes an entity.
_MERMAID = re.compile(
    rf"""["#$%&*;<>@\[\\\]`{{|}}~]|{_LOOSE_UNDERSCORE}|:(?! )|(?<=www)\.|(?<=direction)[\s\ufeff]"""
)


def markdown(text: str) -> str:
    """Mask a text's secrets and escape it as one line of Markdown, including the separator `·`."""
    escaped = _MARKDOWN.sub(r"\\\g<0>", mask(text)[0]).replace("·", "&middot;")
    return re.sub(_UNSEEN, _spelled, escaped)


def shown(**fields: object) -> Reply:
    """Return the non-empty fields, with secrets masked and invisible characters escaped."""
    return {name: _visible(value) for name, value in fields.items() if value}


def _visible(value: object) -> object:
    if isinstance(value, str):
        return _UNSEEN_IN_LINES.sub(_spelled, mask(value)[0].replace("\r\n", "\n"))
    if isinstance(value, dict):
        return shown(**value)
    return list(map(_visible, value)) if isinstance(value, list | tuple) else value


def mermaid(text: str) -> str:
    """Escape a text to stand between the quotes of a Mermaid label."""
    return _MERMAID.sub(lambda match: f"#{ord(match[0])};", re.sub(_UNSEEN, _spelled, text))


def _spelled(match: re.Match[str]) -> str:
    """Return a matched character as its Python escape."""
    return ascii(match[0])[1:-1]
