"""Checks the size of each text that is about to be stored, and masks its secrets."""

import json
from typing import Any

import orjson

from nmemory.records import limits
from nmemory.records.definitions import LABELS, NO_LABEL, LabelName
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.limits import Limit
from nmemory.safety.private_blocks import is_all_private
from nmemory.safety.secrets.masking import mask
from nmemory.system.slash_paths import slashed
from nmemory.text.words import fold


def all_private_error(name: str) -> NMemoryError:
    """Return the error for an argument that is all inside `<private>` tags, so cannot be stored."""
    message = f"{name} holds nothing but <private> text, which is never stored."
    hint = "Leave it out, or put the tags around only the private part."
    return invalid(message, hint)


class Fields:
    """Validates the texts of one record and masks their secrets, counting those in `masked`."""

    def __init__(self) -> None:
        self.masked = 0

    def text(self, name: str, value: str, *, merged: bool = False) -> str:
        """Return a text with its secrets masked, or raise if it is too large or all private.

        In a `merged` text a private block leaves a marker, so that the record keeps its key.
        """
        try:
            size = len(value) if value.isascii() else len(value.encode())
        except UnicodeEncodeError:
            raise invalid(f"{name} is not valid Unicode text.", "Send it as UTF-8.") from None
        limits.TEXT.check(name, size)
        value, count = mask(value, mark_private=merged)
        if count and not value:
            raise all_private_error(name)
        self.masked += count
        return value

    def required(self, name: str, value: str, hint: str = "Give it a value.") -> str:
        """Return a text with its secrets masked, or raise if it is blank or too large."""
        if not value or value.isspace():
            raise invalid(f"{name} is blank.", hint)
        return self.text(name, value)

    def optional(self, name: str, value: str | None, limit: Limit | None = None) -> str | None:
        """Return a text with its secrets masked, or None if it is blank. Raise if too large."""
        if limit and value:
            limit.check(name, len(value))
        return self.text(name, value) if value and not value.isspace() else None

    def name(self, name: str, value: str) -> str:
        """Return a name, such as a project's, with secrets masked. Raise if blank or too long."""
        limits.NAME.check(name, len(value))
        return self.required(name, value)

    def labels(self, request: object, top: str | None = None) -> dict[LabelName, str]:
        """Return the labels that a request sets, such as kind and tags, validated and masked."""
        given = {
            name: value for name in LABELS if (value := getattr(request, name, None)) is not None
        }
        if "applies_to" in given:
            given["applies_to"] = [_from_top(glob.strip(), top) for glob in given["applies_to"]]
        for trigger in given.get("when", ()):
            _check_trigger(trigger.strip())
        stored = ((name, self._label(name, value)) for name, value in given.items())
        return {name: value for name, value in stored if value is not None}

    def stored_label(self, name: LabelName, value: str) -> str:
        """Validate a note's attribute, such as its tags, from another store, and mask secrets."""
        if value == NO_LABEL:
            return value
        if LABELS[name].items:
            return self._label(name, json.loads(value)) or value
        value = self.text(name, value, merged=True)
        return self._label(name, value) or value

    def _label(self, name: LabelName, value: Any) -> str | None:
        """Validate a note's attribute, such as tags, mask its secrets, and return it as text."""
        rule = LABELS[name]
        if rule.choices:
            return str(value).lower()
        if not rule.items:
            return self.optional(name, value, rule.length)
        rule.items.check(name, len(value))
        distinct: dict[str, str] = {}
        for item in map(str.strip, value):
            if is_all_private(item):
                self.masked += 1
            elif admitted := self.optional(f"One of {name}", item, rule.length):
                distinct.setdefault(fold(admitted), admitted)
        return orjson.dumps(list(distinct.values())).decode()


def _check_trigger(text: str) -> None:
    """Raise if a phrase meant to bring up a note is too short or long, multiline or a secret."""
    limits.TRIGGER.check("One of when", len(text))
    if sum(map(str.isalnum, text)) < 2 or not text.isprintable():
        problem = "must be one line, with two letters or digits at least"
    elif mask(text)[1]:
        problem = "holds a secret or <private> text, which is never stored"
    else:
        return
    message = f"One of when {problem}."
    hint = "Give the very words of a command or an error, as in `npm install`, and no pattern."
    raise invalid(message, hint)


def _from_top(glob: str, top: str | None) -> str:
    """Return a glob relative to the repository's top, or raise if it can match no file there."""
    sign, path = "!" * glob.startswith("!"), slashed(glob.removeprefix("!"))
    if top and f"{path}/".startswith(f"{top}/"):
        path = path.removeprefix(top) or "/"
    if ".." in path.split("/") or path.startswith("~/") or not glob.isprintable() or glob == "!":
        message = f"applies_to {quoted(glob)} can match no file of the repository."
        hint = "Give each glob by itself and from the repository's top, as in src/api/**."
        raise invalid(message, hint)
    return sign + path
