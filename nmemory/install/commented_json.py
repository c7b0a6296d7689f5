"""Reads and edits JSON that has comments and trailing commas, touching only what changed."""

import json
import re
from typing import Any, NamedTuple

# Each matches a string first, to pass over what only looks like a comment or a comma inside it.
_STRING = r'("(?>(?:[^"\\\n]|\\.)*)"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = _STRING + r"|,(?=\s*+[]}])"


class _Member(NamedTuple):
    """A member of an object or of a list. `start` is that of its key, if it has one."""

    # In a list, its place.
    key: str | int
    value: Any
    start: int
    value_start: int
    end: int


def as_strict_json(text: str) -> str:
    """Blank out comments and trailing commas, so that an error's line and column still hold."""
    return _blanked(_TRAILING_COMMA, _blanked(_COMMENT, text))


def comments(text: str) -> list[str]:
    return [match[0].strip() for match in re.finditer(_COMMENT, text) if not match[1]]


def edited(text: str, data: dict[str, Any], indent: str) -> str:
    """Return the JSON text, changed to say `data`. Comments stay, even inside a removed value."""
    if not as_strict_json(text).strip():
        text = text.rstrip() + "\n{}\n"
    # One change at a time, since each moves all that follows it.
    while _differ((editor := _JsonEditor(text, indent)).root.value, data):
        text = editor.first_change(editor.root, data)
    return text


class _JsonEditor:
    def __init__(self, text: str, indent: str) -> None:
        self._text, self._indent = text, indent
        self._bare, self._strict = _blanked(_COMMENT, text), as_strict_json(text)
        value, end = self._decode(start := self._skip(0))
        self.root = _Member("", value, start, start, end)

    def first_change(self, old: _Member, new: Any) -> str:
        """Return the text with a member's first difference from `new` put right."""
        if type(old.value) is not type(new) or not isinstance(new, dict | list):
            return self._cut(old.value_start, old.end, self._written(new, self._margin(old.start)))
        items, is_list = self._items(old), isinstance(new, list)
        wanted: dict[Any, Any] = dict(enumerate(new) if is_list else new)
        for place, item in enumerate(items):
            if item.key not in wanted:
                return self._removed(items, place)
            if _differ(item.value, value := wanted.pop(item.key)):
                is_too_long = is_list and len(items) > len(new)
                return (
                    self._removed(items, place) if is_too_long else self.first_change(item, value)
                )
        key, value = next(iter(wanted.items()))
        return self._appended(old, items, "" if is_list else f"{json.dumps(key)}: ", value)

    def _removed(self, items: list[_Member], place: int) -> str:
        item = items[place]
        comma = self._comma_after(item)
        text = self._cut(item.start, item.end if comma is None else comma + 1, "")
        if comma is None and place and (before := self._comma_after(items[place - 1])):
            text = text[:before] + text[before + 1 :]
        return text

    def _appended(self, container: _Member, items: list[_Member], label: str, value: Any) -> str:
        text, closing, outer = self._text, container.end - 1, self._margin(container.start)
        margin = outer + self._indent
        # After any comment that follows the last item.
        at = len(text[:closing].rstrip())
        ending = text[at:closing] if "\n" in text[at:closing] else f"\n{outer}"
        new = f"\n{margin}{label}{self._written(value, margin)}"
        if items and self._comma_after(items[-1]) is None:
            last = items[-1].end
            return f"{text[:last]},{text[last:at]}{new}{ending}{text[closing:]}"
        return f"{text[:at]}{new}{',' if items else ''}{ending}{text[closing:]}"

    def _cut(self, start: int, end: int, new: str) -> str:
        """Return the text with a span replaced, but its comments kept. A line left blank goes."""
        kept = "".join(
            f"{comment}\n{self._margin(start)}" for comment in comments(self._text[start:end])
        )
        before, after = self._text[:start], self._text[end:]
        if not (kept or new) and after.lstrip(" \t").startswith(("\n", "\r\n")):
            before = before.rstrip(" \t")
            after = after.partition("\n")[2] if before.endswith("\n") else after
        return before + kept + new + after

    def _items(self, container: _Member) -> list[_Member]:
        items: list[_Member] = []
        at, is_list = self._skip(container.value_start + 1), isinstance(container.value, list)
        while at < container.end - 1:
            key, key_end = (len(items), at) if is_list else self._decode(at)
            value, end = self._decode(value_start := self._skip(key_end))
            items.append(_Member(key, value, at, value_start, end))
            at = self._skip(end)
        return items

    def _comma_after(self, item: _Member) -> int | None:
        at = len(self._bare) - len(self._bare[item.end :].lstrip())
        return at if self._bare[at] == "," else None

    def _margin(self, at: int) -> str:
        """Return the indentation of the line that holds an offset."""
        line = self._text[self._text.rfind("\n", 0, at) + 1 : at]
        return line[: len(line) - len(line.lstrip())]

    def _written(self, value: Any, margin: str) -> str:
        text = json.dumps(value, indent=self._indent, ensure_ascii=False)
        return text.replace("\n", f"\n{margin}")

    def _skip(self, at: int) -> int:
        return len(self._strict) - len(self._strict[at:].lstrip(" \t\r\n,:"))

    def _decode(self, at: int) -> tuple[Any, int]:
        return json.JSONDecoder().raw_decode(self._strict, at)


def _differ(old: Any, new: Any) -> bool:
    """Compare values as JSON. Unlike `!=`, this tells 1 from true and matches NaN."""
    return json.dumps(old, sort_keys=True) != json.dumps(new, sort_keys=True)


def _blanked(pattern: str, text: str) -> str:
    """Replace a pattern's matches outside strings with spaces."""
    return re.sub(pattern, lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
