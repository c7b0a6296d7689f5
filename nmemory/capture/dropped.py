"""Names the sections and list items that a new version of a topic no longer has."""

import re

from nmemory.records.definitions import Capsule
from nmemory.store import capsules, edges, labels
from nmemory.store.transaction import Transaction
from nmemory.text.words import fold

# A Markdown heading or list item, without its mark, number or check box.
_PART = re.compile(r"(?m)^[ \t]{0,40}(?:#{1,6}|[-*+]|[0-9]{1,9}[.)]) (?:\[.\] )?(.{1,120})")
_MOST_NAMED = 20
# Comparing texts is slow, so only this many of the new parts may be taken for rewordings.
_MOST_COMPARED = 50


def dropped(tx: Transaction, note: Capsule) -> list[str]:
    """Return the parts of a topic's last version that this one neither keeps nor rewords."""
    if "topic" not in labels.of_capsule(tx, note.id):
        return []
    # Most writes have no topic, and should not wait for this.
    from difflib import get_close_matches

    earlier = capsules.load(tx, edges.targets(tx, "supersedes", note.id)[:1])
    before, after = _parts(earlier[0].content) if earlier else {}, _parts(note.content)
    added = [key for key in after if key not in before][:_MOST_COMPARED]
    gone = [key for key in before if key not in after][:_MOST_COMPARED]
    return [before[key] for key in gone if not get_close_matches(key, added, 1)][:_MOST_NAMED]


def _parts(text: str) -> dict[str, str]:
    """Return a text's headings and items, by a key in which case and spacing do not count."""
    return {" ".join(fold(part).split()): part.strip() for part in _PART.findall(text)}
