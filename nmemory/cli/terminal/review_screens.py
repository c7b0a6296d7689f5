"""Draws the review queue and its keys, a git scan, and what a mark such as `confirm` changed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import facts, joined, moment, passage, plain, put, states, warning
from nmemory.records.definitions import Capsule
from nmemory.records.ids import capsule_id
from nmemory.records.replies import first_words
from nmemory.records.times import timestamp
from nmemory.review.git_scan import Scan, ScanResult, State
from nmemory.review.owner_verbs import Marks
from nmemory.review.renewals import Renewal
from nmemory.review.review_queue import Listed, Reason, ReviewItem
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
    reasons = ", ".join(_REASONS[it] for it in item.reasons).capitalize()
    others = [
        _panel(note, now, _RELATIONS[relation]) for relation, note in (*item.effects, *item.rivals)
    ]
    heading = joined([plain(reasons, "bold"), "{} {:,} of {:,}".format(*item.place)], "  ")
    put("", heading, _Beside(_panel(item.note, now), others))
    if item.renewal and item.renewal.state in item.reasons:
        put(*_change(item.renewal))


def draw_review(queue: Listed) -> None:
    for item in queue.items:
        draw_item(item, queue.now)
    if queue.has_more:
        put("", plain("There are more; raise --limit.", "dim"))
    if queue.items:
        put("", plain("Keys need a terminal as stdin. `nmemory confirm ID` does not.", "dim"))
    elif not queue.has_more:
        finished(False)
    warning(queue.warning)


def keys(item: ReviewItem) -> list[dict[str, str]]:
    """Line by line, each key that the item takes and what it does."""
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


def offer(lines: list[dict[str, str]]) -> None:
    for line in lines:
        choices = [joined([plain(key, "id"), plain(it)], " ") for key, it in line.items()]
        put(Columns(choices, padding=(0, 3)))


def ask_to_forget(name: str) -> None:
    put(plain(f"Forget {name} for good, here and wherever this store syncs? [y/N]", "bad"))


def unchanged(why: str) -> None:
    put(plain(f"{why} Nothing was changed.", "warn"))


def not_stored(text: str) -> None:
    put(plain("The note is no longer in the queue, and your text was not stored:", "warn"))
    put(passage(text))


def finished(had_any: bool) -> None:
    put(Text("\nThat is all." if had_any else "Nothing needs review.", "good"))


def summary(tally: Counter[str], caution: str | None) -> None:
    if tally:
        put(joined(plain(f"{number:,} {outcome}") for outcome, number in tally.items()))
    warning(caution)


class _Beside:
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
    """The text, inside a frame that no line of it can pass for."""
    it, said = note.stored, note.stored.attestation
    marks = [
        screen.kind(it),
        it.project,
        *screen.flags(it),
        *screen.states(it, now),
    ]
    unseen = len(it.content) - _MOST_SHOWN
    rest = f"{unseen:,} more characters, which `nmemory get {capsule_id(it.id)}` shows"
    details = facts(
        not_shown=plain(rest, "warn") if unseen > 0 else None,
        about=joined(marks),
        source=joined([plain(said.source), plain(said.shown_anchor)]),
        stored=f"{screen.day(it.created_at)} by {said.by}",
        trust=joined(
            [f"{it.authority} {it.confidence:g}", plain(note.label("evidence_state") or "", "warn")]
        ),
        valid=said.valid_to and f"to {moment(said.valid_to)}",
        topic=note.label("topic"),
        tags=", ".join(note.label_items("tags")),
        applies_to=", ".join(note.label_items("applies_to")),
        asked_as=Text("\n").join(map(plain, note.label_items("asked_as"))),
        check_by=note.label("proof_hint"),
        stale_if=note.label("stale_if"),
        orders=plain(", ".join(note.taint_findings()), "warn"),
    )
    title = joined([relation and plain(relation), plain(capsule_id(it.id), "id")], " ")
    body = Group(passage(it.content[:_MOST_SHOWN], "" if relation else "bold"), "", details)
    return Panel(body, title=title, title_align="left", border_style="dim" if relation else "")


def _change(renewal: Renewal) -> Iterator[RenderableType]:
    if renewal.found:
        yield from change_lines(renewal.found)
    if not renewal.anchor:
        yield plain("  Nothing is left to cite.", "warn")
        return
    doubt = "git could not follow the lines, so these have the same numbers"
    cites = joined([plain(renewal.anchor), plain(doubt, "warn") if renewal.is_by_number else None])
    yield facts(would_cite=joined([cites, source_lines(renewal.lines)], "\n"))


_STYLES: dict[State, str] = {"moved": "good", "drifted": "warn", "missing": "bad"}
_DIFF_STYLES = {"+": "good", "-": "bad"}


def draw_git_scan(scan: Scan, limit: int) -> None:
    parts: list[Text] = []
    for state, style in _STYLES.items():
        found = scan.having(state)
        for each in found[:limit]:
            parts += [*_note(each, style), plain("")]
        if found[limit:]:
            parts += [plain(f"{len(found) - limit} more {state}; raise --limit", "dim"), plain("")]
    counts = [plain(f"{len(scan.having(state))} {state}") for state in _STYLES]
    put(*parts, joined([plain(f"{scan.unchanged} unchanged"), *counts]))


def _note(result: ScanResult, style: str) -> Iterator[Text]:
    note = result.note
    name = plain(capsule_id(note.number), "id")
    yield joined([name, plain(result.state, style), plain(note.headline)], "  ")
    anchors = filter(None, [note.attestation.anchor, result.anchor_now])
    yield plain("  " + " → ".join(anchors), "dim")
    yield from change_lines(result)


def change_lines(result: ScanResult) -> Iterator[Text]:
    if (commit := result.changed_by) and commit.id:
        date, subject = timestamp(commit.time * 1_000_000)[:10], mask(commit.subject)[0]
        yield plain(f"  changed by {commit.id[:10]} on {date}: {subject}")
    elif commit:
        yield plain("  changed in the working tree, not committed")
    for line in result.diff:
        yield plain(f"    {line.expandtabs(4)}", _DIFF_STYLES.get(line[:1], "dim"))


_NEW_ANCHOR = {"renewed", "anchor_restored", "corrected"}


def draw_marks(marks: Marks) -> None:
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
