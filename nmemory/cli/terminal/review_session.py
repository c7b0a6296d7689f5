"""Runs `nmemory review` interactively. No transaction is open while it waits for a key."""

import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.table import Column, Table

from nmemory.cli.output import warn_of
from nmemory.cli.terminal import screen
from nmemory.cli.terminal.audit_screens import change_lines
from nmemory.cli.terminal.change_screens import draw_forget, draw_marks
from nmemory.cli.terminal.screen import display, joined, labelled, literal, multiline, say, spaced
from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.times import local_day
from nmemory.review import review_queue
from nmemory.review.owner_verbs import with_shared_files
from nmemory.review.review_queue import Reason, ReviewItem, ReviewQueue
from nmemory.system import debug, os_calls, scratch
from nmemory.upkeep.forget import forget_all, plan_forget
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
_RIVALRIES = {"conflict": "conflicts with", "duplicate": "nearly repeats"}
# A screen with fewer columns has one note under the other.
_SIDE_BY_SIDE = 72
# More characters than a terminal's history keeps, and seconds to draw.
_MOST_SHOWN = 50_000
# The keys that only write.
_MARKING_KEYS = {"c": review_queue.confirm, "k": review_queue.keep_only, "a": review_queue.archive}


def go_through(queue: ReviewQueue) -> None:
    """Show each note that needs review, act on the key that the user presses, and print totals."""
    tally: Counter[str] = Counter()
    try:
        for item in queue:
            if (outcome := _ItemReview(queue, item).run()) is None:
                break
            tally[outcome] += 1
        else:
            say("That is all." if tally else "Nothing needs review.", "good")
    finally:
        say(" · ".join(f"{number:,} {outcome}" for outcome, number in tally.items()))
    retired = []
    for row in queue.retired():
        change = f"replaced by {row['superseded_by']}" if "superseded_by" in row else row["change"]
        title = screen.titled(row["id"], row.get("headline", ""))
        retired.append(spaced(title, f"{change} ({row['by']}, {local_day(row['at'])})"))
    if retired:
        screen.section("Taken out of recall by agents this week", Group(*retired))
    say(queue.warning(), "warn")


class _ItemReview:
    """The interactive review of one note, and of any notes that conflict with it or repeat it."""

    def __init__(self, queue: ReviewQueue, item: ReviewItem) -> None:
        self._queue, self._context, self._first = queue, queue.context, item
        # By capsule, an edit that could not be stored. The editor opens with it again.
        self._drafts: dict[int, str] = {}

    def run(self) -> str | None:
        """Show the note and act on keys. Return an outcome such as "skipped", or None to quit."""
        first, outcome = self._first.capsule.id, "skipped"
        item: ReviewItem | None = self._first
        while item:
            number = item.capsule.id
            _draw_item(item._replace(place=self._first.place), self._context.clock())
            key = _wait_for_key(item)
            if key in ("q", "s"):
                return None if key == "q" else outcome
            if key == "o":
                item = self._queue.item(item.rivals[0][1].stored.id, beside=number)
            elif done := self._act(key, item):
                if number == first:
                    return done
                # That settled the other note. The first may still have a reason of its own.
                outcome, item = done, None
            else:
                item = self._queue.item(number, beside=None if number == first else first)
            item = item or self._queue.item(first)
        for draft in self._drafts.values():
            say("The note is no longer in the queue, and your text was not stored:", "warn")
            display(multiline(draft))
        return outcome

    def _act(self, key: str, item: ReviewItem) -> str | None:
        """Edit, forget, confirm or archive a note by key. Return a word for what was done."""
        try:
            if key == "e":
                return self._correct(item)
            if key == "f":
                return self._forget(item)
            draw_marks(with_shared_files(self._context, _MARKING_KEYS[key](self._context, item)))
        except NMemoryError as error:
            debug.log_exception(error)
            warn_of(error)
            return None
        return "archived" if key == "a" else "confirmed"

    def _correct(self, item: ReviewItem) -> str | None:
        number, content = item.capsule.id, item.capsule.content
        text = _edit_text(self._context, self._drafts.get(number, content), item.note.id)
        if text is None or text.splitlines() == content.rstrip().splitlines():
            say("The text is the same or empty, or the editor failed. Nothing was changed.", "warn")
            return None
        self._drafts[number] = text
        marks = review_queue.correct(self._context, item, text)
        draw_marks(with_shared_files(self._context, marks))
        del self._drafts[number]
        return "corrected"

    def _forget(self, item: ReviewItem) -> str | None:
        name = item.note.id
        say(f"Forget {name} for good, here and wherever this store syncs? [y/N]", "bad")
        if os_calls.read_key(sys.stdin.fileno()) != "y":
            say("It stays. Nothing was changed.", "warn")
            return None
        plan = plan_forget(self._context, [name])
        draw_forget(forget_all(self._context, plan, "purged", "rejected in review"))
        return "forgotten"


def _draw_item(item: ReviewItem, now: int) -> None:
    reasons = ", ".join(_REASONS[reason] for reason in item.reasons).capitalize()
    subject = _panel(item.note, now)
    others = [_panel(note, now, f"once approved, {kind}") for kind, note in item.effects]
    others += (_panel(note, now, _RIVALRIES[reason]) for reason, note in item.rivals)
    panels: RenderableType = Group(subject, *others)
    if others and Console().width >= _SIDE_BY_SIDE:
        panels = Table.grid(Column(ratio=1), Column(ratio=1), expand=True, padding=(0, 1))
        panels.add_row(subject, Group(*others))
    screen.section(reasons, panels, "{} {:,} of {:,}".format(*item.place))
    display(labelled(dropped="; ".join(item.dropped)))
    if (renewal := item.renewal) and renewal.state in item.reasons:
        display(*change_lines(renewal.found) if renewal.found else ())
        anchor = literal(renewal.anchor or "nothing, as the lines are gone")
        lines = multiline("\n".join(renewal.lines), "dim")
        display(labelled(would_cite=joined([anchor, lines], "\n")))
        if renewal.anchor and renewal.is_by_number:
            say("Git could not follow the lines, so these have the same numbers.", "warn")


def _panel(note: Evidence, now: int, relation: str = "") -> Panel:
    """Return a note's text and details inside a frame, which no line of the text can imitate."""
    unseen = len(note.text) - _MOST_SHOWN
    rest = literal(f"{unseen:,} more characters, which `nmemory get {note.id}` shows", "warn")
    details = labelled(
        not_shown=rest if unseen > 0 else None,
        **screen.details(note, now),
        orders=literal(", ".join(note.taint_findings()), "warn"),
    )
    body = Group(multiline(note.text[:_MOST_SHOWN], "" if relation else "bold"), "", details)
    title = joined([relation, literal(note.id, "id")], " ")
    return Panel(body, title=title, title_align="left", border_style="dim" if relation else "")


def _wait_for_key(item: ReviewItem) -> str:
    """Show a note's review keys, and return the first valid one pressed, or `q` if input ends."""
    name, renewal = item.note.id, item.renewal
    keys = {"c": "approve" if item.capsule.proposed else "confirm"}
    if renewal and not renewal.anchor:
        keys["c"] += " on your word"
    if item.rivals:
        keys["c"] += ": both hold" if len(item.rivals) == 1 else ": all hold"
        keys["k"] = f"keep only {name}"
    if item.rivals and not item.capsule.proposed:
        keys["o"] = "turn to the other"
    keys |= {"e": f"edit {name}", "a": "archive", "f": "forget", "s": "skip", "q": "quit"}
    choices = [joined([literal(key, "id"), literal(action)], " ") for key, action in keys.items()]
    display(Columns(choices, padding=(0, 3)))
    while (key := os_calls.read_key(sys.stdin.fileno())) not in keys:
        if key is None:
            return "q"
    return key


def _edit_text(context: Context, text: str, name: str) -> str | None:
    """Return a text as edited in the user's editor, or None if that failed or left it empty."""
    editor = context.variable("VISUAL") or context.variable("EDITOR") or os_calls.EDITOR
    with scratch.folder(context.store.path) as folder:
        path = Path(folder, f"{name}.md")
        path.write_bytes(f"{text}\n".encode(errors="surrogateescape"))
        # Ctrl-C belongs to the editor. Unlike SIG_IGN, a handler is not passed on to it.
        before = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            status = subprocess.call([*os_calls.split_command(editor), path])
        except (OSError, ValueError) as error:
            problem = f"The editor {quoted(editor)} cannot be run ({error})."
            raise NMemoryError("invalid_setting", problem, "Set $VISUAL or $EDITOR.") from None
        finally:
            signal.signal(signal.SIGINT, before)
        if status != 0 or not path.is_file():
            return None
        limits.MESSAGE.check("The file", path.stat().st_size)
        # The gate refuses what is not UTF-8, and the person can then go on with the same bytes.
        return path.read_text("utf-8-sig", errors="surrogateescape").rstrip() or None
