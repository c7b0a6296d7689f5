"""Reads and edits JSON that has comments and trailing commas, touching only what changed."""

import json
import re
from typing import Any

# Each matches a string first, to pass over what only looks like a comment or a comma inside it.
_STRING = r'("(?>(?:[^"\\\n]|\\.)*)"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = _STRING + r"|,(?=\s*+[]}])"


def as_strict_json(text: str) -> str:
    """Blank out comments and trailing commas, so that an error's line and column still hold."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def comments(text: str) -> list[str]:
    return [match[0].strip() for match in re.finditer(_COMMENT, text) if not match[1]]


def edited(text: str, data: dict[str, Any]) -> str:
    """Return the JSON text, changed to say `data`. Comments stay, even inside a removed value."""
    if not as_strict_json(text).strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    editor = _JsonEditor(text)
    old, start, end = editor.value_from(0)
    return text[:start] + editor.rewritten(old, data, start, end) + text[end:]


class _JsonEditor:
    def __init__(self, text: str) -> None:
        self._text, self._bare, self._strict = text, _blanked(_COMMENT, text), as_strict_json(text)
        indented = re.search(r'(?m)^([ \t]++)"', text)
        self._indent = indented[1] if indented else "  "

    def value_from(self, offset: int) -> tuple[Any, int, int]:
        """Return the next value or key from an offset on, with its start and its end."""
        while self._strict[offset] in " \t\r\n,:":
            offset += 1
        value, end = json.JSONDecoder().raw_decode(self._strict, offset)
        return value, offset, end

    def rewritten(self, old: Any, new: Any, start: int, end: int) -> str:
        """Return a span's JSON text, changed from `old` to `new` with its comments kept."""
        if not _differ(old, new):
            return self._text[start:end]
        margin = re.sub(r"\S.*", "", self._text[:start].rpartition("\n")[2])
        if type(old) is not type(new) or not isinstance(new, dict | list):
            return self._comments_in(start, end, margin) + self._written(new, margin)
        is_list, inner = isinstance(new, list), margin + self._indent
        wanted: dict[Any, Any] = dict(enumerate(new) if is_list else new)
        members: list[str] = []
        # The spaces and comments since the last member that stays.
        gap, position = "", start + 1
        for place in range(len(old)):
            key, key_start, key_end = self.value_from(position)
            value, value_start, value_end = self.value_from(key_start if is_list else key_end)
            gap, position = self._extended(gap, position, key_start), value_end
            key = len(members) if is_list else key
            is_surplus = is_list and len(old) - place > len(wanted)
            if key not in wanted or (is_surplus and _differ(value, wanted[key])):
                gap += self._comments_in(key_start, value_end, inner)
            else:
                text = self.rewritten(value, wanted.pop(key), value_start, value_end)
                members.append(gap + self._text[key_start:value_start] + text)
                gap = ""
        gap = self._extended(gap, position, end - 1)
        for key, value in wanted.items():
            label = "" if is_list else f"{json.dumps(key)}: "
            members.append(f"{gap.rstrip()}\n{inner}{label}{self._written(value, inner)}")
            gap = f"\n{margin}"
        return self._text[start] + ",".join(members) + gap + self._text[end - 1]

    def _extended(self, gap: str, start: int, end: int) -> str:
        """Append to `gap` the spaces and comments between two JSON members, without their comma."""
        text, comma = self._text, self._bare.find(",", start, end)
        more = text[start:end] if comma < 0 else text[start:comma] + text[comma + 1 : end]
        return (gap.rstrip() if more.startswith(("\n", "\r\n")) else gap) + more

    def _comments_in(self, start: int, end: int, margin: str) -> str:
        return "".join(f"{comment}\n{margin}" for comment in comments(self._text[start:end]))

    def _written(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", f"\n{margin}")


def _differ(old: Any, new: Any) -> bool:
    """Compare values as JSON. Unlike `!=`, this tells 1 from true and matches NaN."""
    return json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)


def _blanked(pattern: str, text: str) -> str:
    """Replace a pattern's matches outside strings with spaces."""
    return re.sub(pattern, lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
