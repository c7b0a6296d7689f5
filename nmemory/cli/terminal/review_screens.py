"""Draws the review queue, a git scan, and what a mark such as `confirm` changed."""

from collections.abc import Iterator, Sequence

from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import display, joined, labelled, literal, phrase, spaced
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.replies import Reply, first_words
from nmemory.records.times import local_day, local_time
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
    "dropped": "it lacks parts of its last version",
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
_STYLES: dict[State, str] = {"moved": "good", "drifted": "warn", "missing": "bad"}
_DIFF_STYLES = {"+": "good", "-": "bad"}
_NEW_ANCHOR = {"renewed", "anchor_restored", "corrected"}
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
    heading = spaced(literal(reasons, "bold"), "{} {:,} of {:,}".format(*item.place))
    display("", heading, _side_by_side(_panel(item.note, now), others))
    if item.dropped:
        display(labelled(dropped=literal("; ".join(item.dropped))))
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
        screen.say("Nothing needs review.", "good")
    draw_retired(queue.retired)
    screen.warning(queue.warning)


def draw_retired(rows: list[Reply]) -> None:
    """Draw a line for each note that an agent has taken out of recall this week."""
    if rows:
        display("", literal("Taken out of recall by agents this week", "bold"))
    for row in rows:
        change = f"replaced by {row['superseded_by']}" if "superseded_by" in row else row["change"]
        details = literal(f"{change} ({row['by']}, {local_day(row['at'])})", "dim")
        display(spaced(screen.titled(row["id"], row.get("headline", "")), details))


def _side_by_side(subject: Panel, others: list[Panel]) -> RenderableType:
    """Return one note at the left and others at the right, or below on a narrow screen."""
    if not others or Console().width < _SIDE_BY_SIDE:
        return Group(subject, *others)
    columns = (Column(ratio=1, overflow="fold") for _ in range(2))
    table = Table.grid(*columns, expand=True, padding=(0, 1))
    table.add_row(subject, Group(*others))
    return table


def _panel(note: Evidence, now: int, relation: str | None = None) -> Panel:
    """Return a note's text and details inside a frame, which no line of the text can imitate."""
    capsule, attestation = note.stored, note.stored.attestation
    unseen = len(capsule.content) - _MOST_SHOWN
    rest = f"{unseen:,} more characters, which `nmemory get {capsule_id(capsule.id)}` shows"
    evidence_state = literal(note.label("evidence_state") or "", "warn")
    details = labelled(
        not_shown=literal(rest, "warn") if unseen > 0 else None,
        about=screen.about(capsule, now),
        source=joined([literal(attestation.source), literal(attestation.shown_anchor)]),
        stored=f"{local_day(capsule.created_at)} by {attestation.by}",
        trust=joined([f"{capsule.authority} {capsule.confidence:g}", evidence_state]),
        valid=attestation.valid_to and f"to {local_time(attestation.valid_to)}",
        **screen.labels(note),
        orders=literal(", ".join(note.taint_findings()), "warn"),
    )
    title = phrase(relation and literal(relation), literal(capsule_id(capsule.id), "id"))
    text = screen.multiline(capsule.content[:_MOST_SHOWN], "" if relation else "bold")
    body = Group(text, "", details)
    return Panel(body, title=title, title_align="left", border_style="dim" if relation else "")


def _renewal_lines(renewal: Renewal) -> Iterator[RenderableType]:
    """Yield how a note's cited lines changed, and the lines that confirming it would cite."""
    if renewal.found:
        yield from _change_lines(renewal.found)
    if not renewal.anchor:
        yield literal("  Nothing is left to cite.", "warn")
        return
    doubt = "git could not follow the lines, so these have the same numbers"
    warning = literal(doubt, "warn") if renewal.is_by_number else None
    cites = joined([literal(renewal.anchor), warning])
    yield labelled(would_cite=joined([cites, _source_lines(renewal.lines)], "\n"))


def draw_git_scan(scan: Scan, limit: int) -> None:
    """Draw up to `limit` notes each whose source moved, changed or is gone, and the totals."""
    for state, style in _STYLES.items():
        results = scan.having(state)
        for result in results[:limit]:
            name = literal(capsule_id(result.note.number), "id")
            anchors = " → ".join(filter(None, [result.note.attestation.anchor, result.anchor_now]))
            display(spaced(name, literal(state, style), literal(result.note.headline)))
            display(literal(f"  {anchors}", "dim"), *_change_lines(result), "")
        if results[limit:]:
            display(literal(f"{len(results) - limit} more {state}; raise --limit", "dim"), "")
    counts = [literal(f"{len(scan.having(state))} {state}") for state in _STYLES]
    display(joined([literal(f"{scan.unchanged} unchanged"), *counts]))


def _change_lines(result: ScanResult) -> Iterator[Text]:
    """Yield the commit that changed a note's cited lines, and the diff."""
    if (commit := result.changed_by) and commit.id:
        date, subject = local_day(commit.time * 1_000_000), mask(commit.subject)[0]
        yield literal(f"  changed by {commit.id[:10]} on {date}: {subject}")
    elif commit:
        yield literal("  changed in the working tree, not committed")
    for line in result.diff:
        yield literal(f"    {line.expandtabs(4)}", _DIFF_STYLES.get(line[:1], "dim"))


def draw_marks(marks: Marks) -> None:
    """Draw what a mark such as `confirm` or `archive` changed in each note."""
    for mark in marks.marked:
        capsule, changes = mark.capsule, ", ".join(mark.changes).replace("_", " ").capitalize()
        verb = literal(changes, "good") if changes else literal("No change to", "warn")
        states = screen.states(capsule, marks.now)
        other_states = joined(state for state in states if state.plain not in mark.changes)
        replaced = filter(None, map(marks.replaced.get, mark.superseded))
        details = labelled(
            supersedes=joined(map(_id_and_first_words, replaced), "\n"),
            cites=capsule.attestation.shown_anchor if _NEW_ANCHOR & {*mark.changes} else None,
            lines=_source_lines(mark.renewal.lines) if mark.renewal else None,
            warning=literal(mark.warning or "", "warn"),
        )
        display(spaced(phrase(verb, _id_and_first_words(capsule)), other_states), details)
    screen.warning(marks.warning)


def _source_lines(lines: Sequence[str]) -> Text:
    """Return lines of source code as dim text."""
    return Text("\n").join(literal(line.expandtabs(4), "dim") for line in lines)


def _id_and_first_words(capsule: Capsule) -> Text:
    return screen.titled(capsule_id(capsule.id), first_words(capsule.content))
