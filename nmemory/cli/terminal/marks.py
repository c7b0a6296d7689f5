"""What `confirm`, `done`, `archive`, `pin` or a key of `review` did."""

from collections.abc import Sequence

from rich.text import Text

from nmemory.cli.terminal.screen import facts, joined, plain, put, states, warning
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.replies import first_words
from nmemory.review.owner_verbs import Marks

_NEW_ANCHOR = {"renewed", "anchor_restored", "corrected"}


def draw(marks: Marks) -> None:
    for it in marks.marked:
        capsule, said = it.capsule, ", ".join(it.changes).replace("_", " ").capitalize()
        verb = plain(said, "good") if said else plain("No change to", "warn")
        held = [each for each in states(capsule, marks.now) if each.plain not in it.changes]
        put(joined([joined([verb, _titled(capsule)], " "), joined(held)], "  "))
        replaced = (_titled(marks.replaced[n]) for n in it.superseded if n in marks.replaced)
        put(
            facts(
                supersedes=joined(replaced, "\n"),
                cites=capsule.attestation.shown_anchor if _NEW_ANCHOR & {*it.changes} else None,
                lines=source_lines(it.renewal.lines) if it.renewal else None,
                note=plain(it.warning or "", "warn"),
            )
        )
    warning(marks.warning)


def source_lines(lines: Sequence[str]) -> Text:
    return Text("\n").join(plain(line.expandtabs(4), "dim") for line in lines)


def _titled(capsule: Capsule) -> Text:
    return joined([plain(capsule_id(capsule.id), "id"), plain(first_words(capsule.content))], "  ")
