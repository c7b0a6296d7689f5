"""What every text goes through before it is stored: a size check, and the masking of secrets."""

from collections.abc import Sequence

import orjson

from nmemory.model import limits
from nmemory.model.errors import invalid
from nmemory.text.secrets import mask
from nmemory.text.words import fold


class Fields:
    """Admits the texts of one record, and counts the secrets that it masked in them."""

    def __init__(self) -> None:
        self.masked = 0

    def text(self, name: str, value: str) -> str:
        try:
            size = len(value) if value.isascii() else len(value.encode())
        except UnicodeEncodeError:
            raise invalid(f"{name} is not valid Unicode text.", "Send it as UTF-8.") from None
        limits.TEXT.check(name, size)
        value, found = mask(value)
        self.masked += found
        return value

    def required(self, name: str, value: str, hint: str = "Give it a value.") -> str:
        if not value or value.isspace():
            raise invalid(f"{name} is blank.", hint)
        return self.text(name, value)

    def optional(self, name: str, value: str | None) -> str | None:
        """A blank text counts as absent."""
        return self.text(name, value) if value and not value.isspace() else None

    def name(self, name: str, value: str) -> str:
        limits.NAME.check(name, len(value))
        return self.required(name, value)

    def tags(self, given: Sequence[str]) -> str:
        """The value of a `tags` label: trimmed, with blanks and repeats in any case dropped."""
        limits.TAGS.check("tags", len(given))
        distinct: dict[str, str] = {}
        for tag in filter(None, map(str.strip, given)):
            admitted = self.name("A tag", tag)
            distinct.setdefault(fold(admitted), admitted)
        return orjson.dumps(list(distinct.values())).decode()
