"""How a note that a team shares through git is told from the user's own capsules."""

from nmemory.model.ids import content_hash

# Labels that only the index of shared notes has: the author, and the file from the top.
SHARED_BY, SHARED_IN = "shared_by", "shared_in"
# A text is known by this many digits of its hash, with which a capsule's key opens too.
DIGEST = 12
# No store counts this far, so the numbers from here on are those of shared notes.
FIRST_SHARED = 10**11


def is_shared(number: int) -> bool:
    return number >= FIRST_SHARED


def digest(text: str) -> str:
    return content_hash(text)[:DIGEST]


def file_text(content: str) -> str:
    """A capsule's text as it is read back from a file."""
    return content.replace("\r\n", "\n").replace("\r", "\n").strip()
