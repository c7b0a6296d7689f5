"""Reads and edits JSON that has comments and trailing commas, touching only what changed."""

import json
import re
from difflib import SequenceMatcher
from typing import Any, NamedTuple

# Each matches a string first, to pass over what only looks like a comment or a comma inside it.
_STRING = r'("(?>(?:[^"\\\n]|\\.)*)"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = _STRING + r"|,(?=\s*+[]}])"
_GAP = re.compile(r"[\s,:]*")


class _Member(NamedTuple):
    """A member of an object or of a list. `start` is that of its key, if it has one."""

    key: str | None
    value: Any
    start: int
    value_start: int
    end: int


def without_comments(text: str) -> str:
    return _blanked(_COMMENT, text)


def as_strict_json(text: str) -> str:
    """Blank out comments and trailing commas, so that an error's line and column still hold."""
    return _blanked(_TRAILING_COMMA, without_comments(text))


def comments(text: str) -> list[str]:
    return [match[0].strip() for match in re.finditer(_COMMENT, text) if not match[1]]


def edited(text: str, data: dict[str, Any], indent: str) -> str:
    """Return the JSON text, changed to say `data`. Comments stay, even inside a removed value."""
    if not as_strict_json(text).strip():
        text = text.rstrip() + "\n{}\n"
    # One change at a time, since each moves all that follows it.
    while (changed := _JsonEditor(text, indent).first_change(data)) is not None:
        text = changed
    return text


class _JsonEditor:
    def __init__(self, text: str, indent: str) -> None:
        self._text, self._indent = text, indent
        self._bare = without_comments(text)
        self._strict = as_strict_json(text)

    def first_change(self, data: dict[str, Any]) -> str | None:
        """Return the text with its first difference from `data` put right; None if it has none."""
        start = self._skip(0)
        old, end = self._decode(start)
        return self._change(_Member(None, old, start, start, end), data)

    def _change(self, old: _Member, new: Any) -> str | None:
        """Return the text with one member a step nearer to `new`; None if they are equal."""
        if _canonical(old.value) == _canonical(new):
            return None
        if isinstance(old.value, dict) and isinstance(new, dict):
            return self._change_object(old, new)
        if isinstance(old.value, list) and isinstance(new, list):
            return self._change_list(old, new)
        value = self._written(new, self._margin(old.start))
        return self._cut(old.value_start, old.end, value)

    def _change_object(self, old: _Member, new: dict[str, Any]) -> str | None:
        items = self._items(old)
        for place, item in enumerate(items):
            if item.key not in new:
                return self._removed(items, place)
            if changed := self._change(item, new[str(item.key)]):
                return changed
        key = next(key for key in new if key not in old.value)
        return self._appended(old, items, f"{json.dumps(key)}: ", new[key])

    def _change_list(self, old: _Member, new: list[Any]) -> str | None:
        items = self._items(old)
        before, after = (list(map(_canonical, values)) for values in (old.value, new))
        steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        place = next(step[1] for step in steps if step[0] != "equal")
        if len(before) > len(after):
            return self._removed(items, place)
        if place == len(items):
            return self._appended(old, items, "", new[place])
        place = next(
            n for n, pair in enumerate(zip(before, after, strict=False)) if len({*pair}) > 1
        )
        return self._change(items[place], new[place])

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
        items, at = [], self._skip(container.value_start + 1)
        while at < container.end - 1:
            key, key_end = self._decode(at) if isinstance(container.value, dict) else (None, at)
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
        gap = _GAP.match(self._strict, at)
        return gap.end() if gap else at

    def _decode(self, at: int) -> tuple[Any, int]:
        return json.JSONDecoder().raw_decode(self._strict, at)


def _canonical(value: Any) -> str:
    """Return a text to compare values by. Unlike `==`, it tells 1 from true and matches NaN."""
    return json.dumps(value, sort_keys=True)


def _blanked(pattern: str, text: str) -> str:
    """Replace a pattern's matches outside strings with spaces."""
    return re.sub(pattern, lambda match: match[1] or re.sub(r"[^\n]", " ", match[0]), text)
