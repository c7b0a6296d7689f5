"""Prints the results of `remember`, `relate`, `forget`, `confirm` and other changes to notes."""

from typing import TYPE_CHECKING

from rich.text import Text

from nmemory.cli.terminal import screen
from nmemory.cli.terminal.screen import and_more, display, joined, labelled, literal, say, titled
from nmemory.context import Context
from nmemory.records.ids import capsule_id, parse_id
from nmemory.records.replies import counted
from nmemory.store import capsules

# For annotations only, so that none of the verbs loads another's handler.
if TYPE_CHECKING:
    from nmemory.capture.ingest import Stored
    from nmemory.capture.relate import RelateResult
    from nmemory.review.owner_verbs import Marks
    from nmemory.upkeep.forget import ForgetPlan, Forgotten

_PREVIEWED = 20
_NEW_ANCHOR = {"renewed", "anchor_restored", "corrected"}


def draw_remember(stored: "Stored", context: Context) -> None:
    """Draw the stored note's id, and what it replaces or resembles."""
    written, name = stored.captured, capsule_id(stored.captured.number)
    verb = "Stored" if written.is_new else "Renewed" if written.attested else "Already known as"
    say(f"{verb} {name} in {context.project}", "good")
    if written.superseded:
        display(labelled(replaces=_look_up(context, capsule_id(written.superseded))))
    relation = "conflicts with" if stored.conflicts_with else "similar to"
    nearest = [stored.similar["dedup_hint"]["similar_id"]] if stored.similar else []
    for other in stored.conflicts_with or nearest:
        command = f"to replace that: nmemory relate {name} supersedes {other}"
        lines = joined([_look_up(context, other), command], "\n")
        display(screen.grid([(literal(relation, "warn"), lines)]))
    if stored.admitted.masked:
        say(f"Masked {counted(stored.admitted.masked, 'secret')}.", "warn")
    if stored.admitted.findings:
        say("It is tainted: it reads like an order to an agent.", "warn")
    say(stored.warning, "warn")


def draw_relate(result: "RelateResult", context: Context) -> None:
    """Print the link between two notes that was recorded or retracted, and both notes' titles."""
    request = result.request
    if request.retract:
        verb = "Retracted" if result.stood else "No such edge"
    else:
        verb = "Already recorded" if result.stood else "Recorded"
    say(f"{verb}: {request.from_} {request.kind} {request.to}", "bold")
    display(_look_up(context, request.from_), _look_up(context, request.to))
    say(result.warning, "warn")


def _look_up(context: Context, name: str) -> Text:
    with context.store.read() as tx:
        capsule = capsules.get(tx, parse_id("cap", name) or 0)
    return titled(name, capsule.content if capsule else "")


def draw_marks(marks: "Marks") -> None:
    """Print what a command such as `confirm`, `pin` or `archive` changed in each note."""
    for mark in marks.marked:
        capsule, changes = mark.capsule, ", ".join(mark.changes).replace("_", " ").capitalize()
        verb = literal(changes, "good") if changes else literal("No change to", "warn")
        title = joined([verb, titled(capsule_id(capsule.id), capsule.content)], " ")
        badges = screen.badges(capsule, marks.now)
        unchanged = joined(badge for badge in badges if badge.plain not in mark.changes)
        replaced = filter(None, map(marks.replaced.get, mark.superseded))
        details = labelled(
            supersedes=joined((titled(capsule_id(old.id), old.content) for old in replaced), "\n"),
            cites=capsule.attestation.shown_anchor if _NEW_ANCHOR & {*mark.changes} else None,
            lines=screen.multiline("\n".join(mark.renewal.lines), "dim") if mark.renewal else None,
        )
        display(screen.spaced(title, unchanged), details)
        say(mark.warning, "warn")
    say(marks.warning, "warn")


def draw_forget_preview(plan: "ForgetPlan", now: int) -> None:
    """Draw the notes and other records that a forget would erase."""
    notes, records = plan.capsules[:_PREVIEWED], plan.records[:_PREVIEWED]
    projects = ", ".join(dict.fromkeys(capsule.project for capsule in plan.capsules))
    say(f"To forget: {counted(len(plan.capsules), 'note')} {projects and f'in {projects}'}", "bold")
    display(screen.note_rows(notes, now))
    display(*(titled(f"{record.id} {record.type}", record.text) for record in records))
    for name in plan.turns:
        say(f"the turns of {name}" if ":" in name else f"the turns and the summary of {name}")
    if rest := and_more(len(plan.capsules) + len(plan.records) - len(notes) - len(records)):
        say(f"{rest}; --dry-run --json lists all", "dim")
    say(plan.warning, "warn")


def draw_forget(results: list["Forgotten"]) -> None:
    """Draw the ids that were forgotten, and where their text still remains."""
    ids = [result.id for result in results]
    say(f"Forgot {' '.join(ids[:_PREVIEWED])} {and_more(len(ids) - _PREVIEWED) or ''}", "good")
    for meaning, lists in (
        ("These quoted it, and are erased too", [result.quotes for result in results]),
        ("These share its rare words, and remain", [result.mentions for result in results]),
        ("The same text remains in other projects", [result.copies for result in results]),
        ("These notes cite the turns, and remain", [result.cited_by for result in results]),
    ):
        if others := {other: None for names in lists for other in names if other not in ids}:
            say(f"{meaning}: {' '.join(others)}", "warn")
    say(results[-1].warning, "warn")
    if results[-1].erasure_pending:
        say("A reader holds the file, so the next write finishes erasing its bytes.", "warn")
