"""How a note that a team shares through git is told from the user's own capsules."""

from nmemory.records.ids import content_hash, parse_id

# Labels that only the index of shared notes has: the author, and the file from the top.
SHARED_BY, SHARED_IN = "shared_by", "shared_in"
# Set if the text read like an order when it was indexed, so that no hook need scan it again.
READS_LIKE_AN_ORDER = "reads_like_an_order"
# A text is known by this many digits of its hash, with which a capsule's key opens too.
DIGEST = 12
# No store counts this far, so the numbers from here on are those of shared notes.
FIRST_SHARED = 10**11
_DIGITS_IN_NUMBER = 9


def is_shared(number: int) -> bool:
    return number >= FIRST_SHARED


def shared_number(given: str) -> int | None:
    """The number in an id, if it is a shared note's."""
    number = parse_id("cap", given)
    return number if number and is_shared(number) else None


def number_for(source_hash: str) -> int:
    """A note has the same id in every clone, for as long as its text stays."""
    return FIRST_SHARED + int(source_hash[:_DIGITS_IN_NUMBER], 16)


def start_of_hash(number: int) -> str:
    return f"{number - FIRST_SHARED:0{_DIGITS_IN_NUMBER}x}"


def digest(text: str) -> str:
    return content_hash(text)[:DIGEST]


def file_text(content: str) -> str:
    """A capsule's text as it is read back from a file."""
    return content.replace("\r\n", "\n").replace("\r", "\n").strip()


def digests(content: str) -> set[str]:
    """Of a capsule's text as it is stored, and as it is read back."""
    return {digest(content), digest(file_text(content))}
