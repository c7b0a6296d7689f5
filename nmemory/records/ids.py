"""Spells and parses local ids (`cap-7`), and makes the keys that name a capsule in any store."""

from hashlib import sha256
from typing import Literal

Series = Literal["cap", "out", "pref", "sess"]

# A key opens with this much of the content hash, so copies in other projects sort beside it.
KEY_PREFIX = 32


def parse_id(series: Series, text: str) -> int | None:
    """Return the number in an id of this series, or None. Ids are exact: `cap-07` names nothing."""
    head, _, digits = text.partition("-")
    if head == series and digits.isascii() and digits.isdigit() and len(digits) < 19:
        return None if digits[0] == "0" else int(digits)
    return None


def capsule_id(number: int) -> str:
    return f"cap-{number}"


def session_id(number: int) -> str:
    return f"sess-{number}"


def alias_id(term: str) -> str:
    """Return an alias's name in the journal, which is a hash since the journal holds no text."""
    return f"alias-{content_hash(term)[:16]}"


def node_id(node: int) -> str:
    """Return the id at one end of an edge. An outcome stands there as its number negated."""
    return capsule_id(node) if node > 0 else f"out-{-node}"


def writer_of(stamp: str) -> str:
    """Return the id of the process, or of the import, that made the change with this stamp."""
    return stamp.partition("-")[2]


def content_hash(content: str) -> str:
    return sha256(content.encode()).hexdigest()


def capsule_key(project: str, source_hash: str) -> str:
    """Return the key that a text in a project has in every store."""
    return source_hash[:KEY_PREFIX] + content_hash(project)[:16]
