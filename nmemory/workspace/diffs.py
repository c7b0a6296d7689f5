"""Shows what one change did to some cited lines, in the manner of a unified diff."""

from difflib import SequenceMatcher

from nmemory.text.secrets import mask

_CONTEXT = 2
_MOST_LINES = 40
_LONGEST_LINE = 300
# Comparing takes quadratic time at worst, so only this many lines of each version are compared.
_MOST_COMPARED = 4_000


def hunk(old: list[bytes], new: list[bytes], cited: range | None) -> list[str]:
    """Lines marked ` `, `-` or `+`. `cited` counts lines of `old` from 0; None is all of them."""
    differing = (at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now)
    same = next(differing, min(len(old), len(new)))
    first = max(0, same - _CONTEXT, cited.start - _MOST_COMPARED // 2 if cited else 0)
    if cited:
        first = min(first, max(0, cited.start - _CONTEXT))
    old, new = old[first : first + _MOST_COMPARED], new[first : first + _MOST_COMPARED]
    low, high = (cited.start - first, cited.stop - first) if cited else (0, len(old) + 1)
    shown: list[bytes] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        near = old[max(start, low - _CONTEXT) : min(end, high + _CONTEXT)]
        if tag == "equal":
            shown += (b" " + line for line in (near if cited else ()))
        elif near or low <= start < high:
            shown += (b"-" + line for line in near)
            shown += (b"+" + line for line in new[new_start:new_end])
    # Masked as a whole, since a private key has many lines.
    text = "\n".join(f"{it[:1].decode()}{it[1:].decode(errors='replace')}" for it in shown)
    lines = mask(text)[0].split("\n") if shown else []
    more = [f"… {len(lines) - _MOST_LINES} more lines"] * (len(lines) > _MOST_LINES)
    return [line[:_LONGEST_LINE] for line in lines[:_MOST_LINES]] + more
