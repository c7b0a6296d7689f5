"""Numbers and hashes the notes that a team shares through git, apart from the user's own."""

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
    """Return whether a number is that of a shared note, and not of one in the user's store."""
    return number >= FIRST_SHARED


def shared_number(given: str) -> int | None:
    """Return the number in an id such as `cap-7` if it is a shared note's, or else None."""
    number = parse_id("cap", given)
    return number if number and is_shared(number) else None


def number_for(source_hash: str) -> int:
    """Return a shared note's number, made from its text's hash so that all clones agree on it."""
    return FIRST_SHARED + int(source_hash[:_DIGITS_IN_NUMBER], 16)


def start_of_hash(number: int) -> str:
    """Return the first digits of the hash that a shared note's number was made from."""
    return f"{number - FIRST_SHARED:0{_DIGITS_IN_NUMBER}x}"


def digest(text: str) -> str:
    """Return the short hash by which shared notes refer to a text."""
    return content_hash(text)[:DIGEST]


def file_text(content: str) -> str:
    """Return a capsule's text as it would be read back from a shared file."""
    return content.replace("\r\n", "\n").replace("\r", "\n").strip()


def digests(content: str) -> set[str]:
    """Return the short hashes of a text as it is stored, and as it is read back from a file."""
    return {digest(content), digest(file_text(content))}
