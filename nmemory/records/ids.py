"""Local ids (`cap-7`) as callers see them, and the keys that identify a capsule in any store."""

from hashlib import sha256
from typing import Literal

Series = Literal["cap", "out", "pref", "sess"]

# A key opens with this much of the content hash, so copies in other projects sort beside it.
KEY_PREFIX = 32


def parse_id(series: Series, text: str) -> int | None:
    """The number in an id of this series. Ids match exactly: `cap-07` names nothing."""
    head, _, digits = text.partition("-")
    if head == series and digits.isascii() and digits.isdigit() and len(digits) < 19:
        return None if digits[0] == "0" else int(digits)
    return None


def capsule_id(number: int) -> str:
    return f"cap-{number}"


def session_id(number: int) -> str:
    return f"sess-{number}"


def alias_id(term: str) -> str:
    """How the journal, which holds no text, names an alias."""
    return f"alias-{content_hash(term)[:16]}"


def node_id(node: int) -> str:
    """The id at one end of an edge. An outcome stands there as its number negated."""
    return capsule_id(node) if node > 0 else f"out-{-node}"


def writer_of(stamp: str) -> str:
    """The id of the process, or of the import, that made a change."""
    return stamp.partition("-")[2]


def content_hash(content: str) -> str:
    return sha256(content.encode()).hexdigest()


def capsule_key(project: str, source_hash: str) -> str:
    return source_hash[:KEY_PREFIX] + content_hash(project)[:16]
