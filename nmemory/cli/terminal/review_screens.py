"""Draws the review queue and its keys, a git scan, and what a mark such as `confirm` changed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import (
    display,
    joined,
    labelled,
    literal,
    multiline,
    say,
    states,
    titled,
    utc_minute,
    warning,
)
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.replies import first_words
from nmemory.records.times import timestamp
from nmemory.review.git_scan import Scan, ScanResult, State
from nmemory.review.owner_verbs import Marks
from nmemory.review.renewals import Renewal
from nmemory.review.review_queue import QueueListing, Reason, ReviewItem
from nmemory.safety.secrets.masking import mask
from nmemory.workspace.evidence import Evidence

_REASONS: dict[Reason, str] = {
    "proposal": "proposed",
    "drifted": "its source has changed",
    "missing": "its source is gone",
    "moved": "its source has moved",
    "conflict": "in conflict",
    "duplicate": "a near-duplicate",
    "guess": "a guess",
    "order": "reads like an order",
    "new": "stored by an agent this week",
}
_RELATIONS = {
    "conflict": "conflicts with",
    "duplicate": "nearly repeats",
    "supersedes": "would supersede",
    "falsifies": "would falsify",
    "corrects": "would correct",
    "witnesses": "would finish",
    "blocks": "would block",
}
# A screen with fewer columns has one note under the other.
_SIDE_BY_SIDE = 72
# More characters than a terminal's history keeps, and seconds to draw.
_MOST_SHOWN = 50_000


def draw_item(item: ReviewItem, now: int) -> None:
    """Draw an item of the queue: why it is there, its note, and the notes that it affects."""
    reasons = ", ".join(_REASONS[reason] for reason in item.reasons).capitalize()
    others = [
        _panel(note, now, _RELATIONS[relation]) for relation, note in (*item.effects, *item.rivals)
    ]
    heading = joined([literal(reasons, "bold"), "{} {:,} of {:,}".format(*item.place)], "  ")
    display("", heading, _SideBySide(_panel(item.note, now), others))
    if item.renewal and item.renewal.state in item.reasons:
        display(*_renewal_lines(item.renewal))


def draw_review(queue: QueueListing) -> None:
    """Draw the queue's items one after another, where no key can be read."""
    for item in queue.items:
        draw_item(item, queue.now)
    if queue.has_more:
        display("", literal("There are more; raise --limit.", "dim"))
    if queue.items:
        display("", literal("Keys need a terminal as stdin. `nmemory confirm ID` does not.", "dim"))
    elif not queue.has_more:
        draw_end_of_queue(False)
    warning(queue.warning)


def keys_for(item: ReviewItem) -> list[dict[str, str]]:
    """Return the keys that an item takes, each with what it does, grouped into lines."""
    name, renewal = capsule_id(item.capsule.id), item.renewal
    confirm = "approve" if item.capsule.proposed else "confirm"
    if renewal and not renewal.anchor:
        confirm += " on your word"
    others = {"a": "archive", "f": "forget", "s": "skip", "q": "quit"}
    if not item.rivals:
        return [{"c": confirm, "e": "edit", **others}]
    both = "both" if len(item.rivals) == 1 else "all"
    of_the_pair = {"c": f"{confirm}: {both} hold", "k": f"keep only {name}"}
    if not item.capsule.proposed:
        of_the_pair["o"] = "turn to the other"
    return [of_the_pair, {"e": f"edit {name}", **others}]


def draw_keys(lines: list[dict[str, str]]) -> None:
    """Draw the lines of keys to choose from."""
    for line in lines:
        choices = [
            joined([literal(key, "id"), literal(action)], " ") for key, action in line.items()
        ]
        display(Columns(choices, padding=(0, 3)))


def ask_to_forget(name: str) -> None:
    say(f"Forget {name} for good, here and wherever this store syncs? [y/N]", "bad")


def draw_unchanged(why: str) -> None:
    """Say why a key changed nothing."""
    say(f"{why} Nothing was changed.", "warn")


def draw_unstored_text(text: str) -> None:
    """Print an edited text that could not be stored, so that it is not lost."""
    say("The note is no longer in the queue, and your text was not stored:", "warn")
    display(multiline(text))


def draw_end_of_queue(had_any: bool) -> None:
    """Say that the queue is at its end, or was empty."""
    display(Text("\nThat is all." if had_any else "Nothing needs review.", "good"))


def draw_summary(tally: Counter[str], caution: str | None) -> None:
    """Draw how many items ended in each way, and the queue's warning."""
    if tally:
        display(joined(literal(f"{number:,} {outcome}") for outcome, number in tally.items()))
    warning(caution)


class _SideBySide:
    """A layout with one note at the left and others at the right, or below on a narrow screen."""

    def __init__(self, subject: RenderableType, others: list[Panel]) -> None:
        self._subject, self._others = subject, others

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self._others or options.max_width < _SIDE_BY_SIDE:
            yield from (self._subject, *self._others)
            return
        table = Table.grid(expand=True, padding=(0, 1))
        for _ in range(2):
            table.add_column(ratio=1, overflow="fold")
        table.add_row(self._subject, Group(*self._others))
        yield table


def _panel(note: Evidence, now: int, relation: str | None = None) -> Panel:
    """Return a note's text and details inside a frame, which no line of the text can imitate."""
    capsule, attestation = note.stored, note.stored.attestation
    marks = [
        screen.kind(capsule),
        capsule.project,
        *screen.flags(capsule),
        *screen.states(capsule, now),
    ]
    unseen = len(capsule.content) - _MOST_SHOWN
    rest = f"{unseen:,} more characters, which `nmemory get {capsule_id(capsule.id)}` shows"
    details = labelled(
        not_shown=literal(rest, "warn") if unseen > 0 else None,
        about=joined(marks),
        source=joined([literal(attestation.source), literal(attestation.shown_anchor)]),
        stored=f"{screen.utc_day(capsule.created_at)} by {attestation.by}",
        trust=joined(
            [
                f"{capsule.authority} {capsule.confidence:g}",
                literal(note.label("evidence_state") or "", "warn"),
            ]
        ),
        valid=attestation.valid_to and f"to {utc_minute(attestation.valid_to)}",
        topic=note.label("topic"),
        tags=", ".join(note.label_items("tags")),
        applies_to=", ".join(note.label_items("applies_to")),
        asked_as=Text("\n").join(map(literal, note.label_items("asked_as"))),
        check_by=note.label("proof_hint"),
        stale_if=note.label("stale_if"),
        orders=literal(", ".join(note.taint_findings()), "warn"),
    )
    title = joined([relation and literal(relation), literal(capsule_id(capsule.id), "id")], " ")
    body = Group(multiline(capsule.content[:_MOST_SHOWN], "" if relation else "bold"), "", details)
    return Panel(body, title=title, title_align="left", border_style="dim" if relation else "")


def _renewal_lines(renewal: Renewal) -> Iterator[RenderableType]:
    """Yield how a note's cited lines changed, and the lines that confirming it would cite."""
    if renewal.found:
        yield from _change_lines(renewal.found)
    if not renewal.anchor:
        yield literal("  Nothing is left to cite.", "warn")
        return
    doubt = "git could not follow the lines, so these have the same numbers"
    cites = joined(
        [literal(renewal.anchor), literal(doubt, "warn") if renewal.is_by_number else None]
    )
    yield labelled(would_cite=joined([cites, _source_lines(renewal.lines)], "\n"))


_STYLES: dict[State, str] = {"moved": "good", "drifted": "warn", "missing": "bad"}
_DIFF_STYLES = {"+": "good", "-": "bad"}


def draw_git_scan(scan: Scan, limit: int) -> None:
    """Draw up to `limit` notes each whose source moved, changed or is gone, and the totals."""
    parts: list[Text] = []
    for state, style in _STYLES.items():
        results = scan.having(state)
        for result in results[:limit]:
            parts += [*_scanned_note(result, style), literal("")]
        if results[limit:]:
            parts += [
                literal(f"{len(results) - limit} more {state}; raise --limit", "dim"),
                literal(""),
            ]
    counts = [literal(f"{len(scan.having(state))} {state}") for state in _STYLES]
    display(*parts, joined([literal(f"{scan.unchanged} unchanged"), *counts]))


def _scanned_note(result: ScanResult, style: str) -> Iterator[Text]:
    """Yield a scanned note's headline, its old and new anchor, and the change."""
    note = result.note
    name = literal(capsule_id(note.number), "id")
    yield joined([name, literal(result.state, style), literal(note.headline)], "  ")
    anchors = filter(None, [note.attestation.anchor, result.anchor_now])
    yield literal("  " + " → ".join(anchors), "dim")
    yield from _change_lines(result)


def _change_lines(result: ScanResult) -> Iterator[Text]:
    """Yield the commit that changed a note's cited lines, and the diff."""
    if (commit := result.changed_by) and commit.id:
        date, subject = timestamp(commit.time * 1_000_000)[:10], mask(commit.subject)[0]
        yield literal(f"  changed by {commit.id[:10]} on {date}: {subject}")
    elif commit:
        yield literal("  changed in the working tree, not committed")
    for line in result.diff:
        yield literal(f"    {line.expandtabs(4)}", _DIFF_STYLES.get(line[:1], "dim"))


_NEW_ANCHOR = {"renewed", "anchor_restored", "corrected"}


def draw_marks(marks: Marks) -> None:
    """Draw what a mark such as `confirm` or `archive` changed in each note."""
    for mark in marks.marked:
        capsule, changes = mark.capsule, ", ".join(mark.changes).replace("_", " ").capitalize()
        verb = literal(changes, "good") if changes else literal("No change to", "warn")
        other_states = [
            state for state in states(capsule, marks.now) if state.plain not in mark.changes
        ]
        display(
            joined([joined([verb, _id_and_first_words(capsule)], " "), joined(other_states)], "  ")
        )
        replaced = (
            _id_and_first_words(marks.replaced[number])
            for number in mark.superseded
            if number in marks.replaced
        )
        display(
            labelled(
                supersedes=joined(replaced, "\n"),
                cites=capsule.attestation.shown_anchor if _NEW_ANCHOR & {*mark.changes} else None,
                lines=_source_lines(mark.renewal.lines) if mark.renewal else None,
                note=literal(mark.warning or "", "warn"),
            )
        )
    warning(marks.warning)


def _source_lines(lines: Sequence[str]) -> Text:
    """Return lines of source code as dim text."""
    return Text("\n").join(literal(line.expandtabs(4), "dim") for line in lines)


def _id_and_first_words(capsule: Capsule) -> Text:
    return titled(capsule_id(capsule.id), first_words(capsule.content))
