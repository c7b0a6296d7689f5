"""Regular expressions that are compiled on first use, so that a short command starts fast."""

import re
from functools import cache

# The start and end of a piece of a text.
Span = tuple[int, int]


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern once. White space and comments are ignored, and `\\w` is ASCII only."""
    return re.compile(pattern, re.ASCII | re.VERBOSE)
