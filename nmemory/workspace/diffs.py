"""Shows what one change did to some cited lines, in the manner of a unified diff."""

from difflib import SequenceMatcher, diff_bytes, unified_diff

from nmemory.safety.secrets.masking import mask

_CONTEXT = 2
_MOST_LINES = 40
_LONGEST_LINE = 300
# Comparing takes quadratic time at worst, so only this many lines of each version are compared.
_MOST_COMPARED = 4_000


def diff(old: list[bytes], new: list[bytes]) -> list[str]:
    """Return how some lines differ from others, each marked with a space, `-` or `+`."""
    first = max(0, _common_prefix_length(old, new) - _CONTEXT)
    old, new = old[first : first + _MOST_COMPARED], new[first : first + _MOST_COMPARED]
    # The first three lines are headers.
    return excerpt(list(diff_bytes(unified_diff, old, new, n=_CONTEXT, lineterm=b""))[3:])


def replacing_lines(old: list[bytes], new: list[bytes], cited: range) -> range | None:
    """Return the lines of `new` that some lines of `old` became, or None if too much changed."""
    head = min(_common_prefix_length(old, new), cited.start)
    tail = min(_common_prefix_length(old[::-1], new[head:][::-1]), len(old) - cited.stop)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MOST_COMPARED:
        return None
    became: list[int] = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        kept = range(max(start, cited.start - head), min(end, cited.stop - head))
        if end - start == new_end - new_start:
            became += (at - start + new_start for at in kept)
        elif kept:
            became += range(new_start, new_end)
    written = [head + at for at in became if new[at].strip()]
    return range(written[0], written[-1] + 1) if written else range(0)


def excerpt(shown: list[bytes]) -> list[str]:
    """Return source lines ready to show: with secrets masked, and cut to a screenful."""
    # Masked as a whole, since a private key has many lines.
    text = b"\n".join(shown).decode(errors="replace")
    lines = mask(text)[0].split("\n") if shown else []
    more = [f"… {len(lines) - _MOST_LINES} more lines"] * (len(lines) > _MOST_LINES)
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]] + more


def _common_prefix_length(old: list[bytes], new: list[bytes]) -> int:
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    return next(differing, min(len(old), len(new)))
