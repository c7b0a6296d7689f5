"""Escapes stored text, so that it stays text in Markdown, in Mermaid and in a page's script."""

import re

from nmemory.records.replies import to_text

# Controls, line separators, and characters that reorder or hide text.
_UNSEEN = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
# Between two letters or digits, an underscore starts no emphasis, so `max_retries` stays plain.
_LOOSE_UNDERSCORE = r"(?<![^\W_])_|_(?![^\W_])"

_MARKDOWN = re.compile(rf'([\\`*\[\]<~$"]|{_LOOSE_UNDERSCORE}|&(?=#?\w+;)|#(?= *\Z))|·|{_UNSEEN}')
# Mermaid acts on some text even between quotes: `fa:fa-x` is an icon, and a line that holds
# `direction TB` is a statement. So all but plain punctuation becomes an entity.
_MERMAID = re.compile(
    rf"""["#$%&*;<>@\[\\\]`{{|}}~]|{_LOOSE_UNDERSCORE}|:(?! )|(?<=www)\.|(?<=direction)[\s\ufeff]"""
)


def markdown(text: str) -> str:
    """Escape a text as one line of Markdown, and any `·` too, which parts an entry's fields."""
    return _MARKDOWN.sub(_markdown_escape, text)


def visible(text: str) -> str:
    """Spell out controls and characters that hide or reorder text. Keep newlines and tabs."""
    if text.isprintable():
        return text
    return re.sub(rf"(?![\n\t]){_UNSEEN}", _spelled, text.replace("\r\n", "\n"))


def code_block(text: str) -> list[str]:
    """Return the lines of a Markdown code block whose fence is longer than any in the text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return [f"{fence}text", *visible(text).split("\n"), fence]


def mermaid(text: str) -> str:
    """Escape a text to stand between the quotes of a Mermaid label."""
    return _MERMAID.sub(lambda match: f"#{ord(match[0])};", re.sub(_UNSEEN, _spelled, text))


def script_json(value: object) -> str:
    """Return a value as JSON that cannot end the `<script>` element that holds it."""
    return to_text(value).replace("<", "\\u003c")


def _markdown_escape(match: re.Match[str]) -> str:
    if match[1]:
        return "\\" + match[1]
    return "&middot;" if match[0] == "·" else _spelled(match)


def _spelled(match: re.Match[str]) -> str:
    """Return a matched character as its Python escape."""
    return ascii(match[0])[1:-1]
