"""Tells when a text only repeats another. The rule is narrow: a wrong yes hides a correction."""

_FILLER = frozenset({"a", "an", "the", "is", "are", "also", "again", "still", "please"})
# Quotes and sentence punctuation, at the ends of a word. Signs such as - < and % say something.
_OPENERS = "\"'`“‘("
_CLOSERS = "\"'`”’).,;:!。"


def only_repeats(new: str, old: str) -> bool:
    """The same words in the same order, but for filler, spacing, punctuation and capitals."""
    return _telling(new) == _telling(old)


def _telling(text: str) -> list[str]:
    words = (word.lstrip(_OPENERS).rstrip(_CLOSERS) or word for word in text.split())
    # In a path or an identifier, letter case is part of the value.
    levelled = (word.lower() if word.isalpha() and word.istitle() else word for word in words)
    return [word for word in levelled if word not in _FILLER]
