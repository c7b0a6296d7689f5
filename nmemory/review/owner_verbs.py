"""The owner's verbs: `confirm`, `done`, `archive`, `pin` and `mute`, each with its reverse.

Each call is one transaction, so one id that is refused leaves all the others as they were.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmemory.context import Context
from nmemory.gate import verdicts
from nmemory.gate.fields import Fields
from nmemory.gate.items import admit_anchor
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import NO_LABEL, Capsule
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, listing_row, one_warning, optional
from nmemory.review import renewals
from nmemory.review.renewals import Renewal
from nmemory.review.review_queue import rivals_of
from nmemory.store import (
    capsules,
    derived,
    edges,
    hook_history,
    labels,
    proposals,
    references,
    task_graph,
)
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files
from nmemory.team.serving import top_here
from nmemory.workspace.drift import Checkout, is_checkout_of


class Marked(NamedTuple):
    """What one of the owner's verbs did to one note."""

    capsule: Capsule
    # Empty if it was so already.
    changes: Sequence[str] = ()
    superseded: Sequence[int] = ()
    renewal: Renewal | None = None
    warning: str | None = None

    def reply(self, now: int) -> Reply:
        return {
            **listing_row(self.capsule, now),
            "changes": list(self.changes),
            "anchor": self.capsule.attestation.shown_anchor,
            **optional(
                supersedes=list(map(capsule_id, self.superseded)),
                lines_now=self.renewal and "\n".join(self.renewal.lines),
                warning=self.warning,
            ),
        }


class Marks(NamedTuple):
    """What one of the owner's verbs did to all the notes that it was given."""

    marked: list[Marked]
    now: int
    # Those that any of them superseded, by number.
    replaced: dict[int, Capsule]
    warning: str | None = None

    def reply(self) -> Reply:
        entries = [marked.reply(self.now) for marked in self.marked]
        return {**FRAMED, "entries": entries, **optional(warning=self.warning)}


def confirm_one(
    writer: Writer, capsule: Capsule, anchor: str | None = None, source: str | None = None
) -> Marked:
    """Confirm one capsule inside a write: approve it if it waits, and renew it to `anchor`."""
    changes, replaced = list[str](), list[int]()
    if proposals.waits(writer.tx, capsule.id):
        changes, replaced = ["approved"], verdicts.approve(writer, capsule)
    renewed = renew_one(writer, capsule, anchor, source)
    verdicts.confirm(writer, capsule.id)
    changes += renewed.changes
    return renewed._replace(changes=changes or ["confirmed"], superseded=replaced)


def renew_one(
    writer: Writer, capsule: Capsule, anchor: str | None, source: str | None = None
) -> Marked:
    """Attest one capsule again inside a write, if there is an anchor to renew it to."""
    if not anchor:
        return Marked(capsule)
    source = source or capsule.attestation.source
    warning = verdicts.renew(writer, capsule, source, admit_anchor(anchor, Fields()))
    return Marked(capsule, ["renewed"], warning=warning)


def confirm(
    context: Context,
    ids: Sequence[str],
    anchor: str | None = None,
    settle: Callable[[Writer, Capsule, str | None], Marked] = confirm_one,
    action: str = "confirm",
) -> Marks:
    """Approve proposals, renew changed sources, and record that the owner vouches for notes.

    `settle` makes the write for each note, given the anchor that its lines have now.
    Git is asked before the lock is taken, so that no writer waits for it.
    """
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        checks = {note: checkout.check(note) for note in _load_named(tx, ids)}
    argument = "--anchor" if action == "confirm" else "`anchor`"
    lost = [] if anchor else [note for note, check in checks.items() if check.warning]
    scanned = renewals.ask_git(context, lost, len(lost))
    changed = {
        note.id: renewals.plan_renewal(context, note, check, scanned.get(note.id))
        for note, check in checks.items()
        if not anchor
    }

    def mark(writer: Writer, capsule: Capsule) -> Marked:
        name, renewal, warning = capsule_id(capsule.id), changed.get(capsule.id), None
        if renewal and renewal.state != "moved" and proposals.waits(writer.tx, capsule.id):
            # Approving a text does not say that its owner has seen the change.
            renewal, warning = None, "What it cites has changed. Confirm it again to renew that."
        elif renewal and not renewal.anchor:
            raise invalid(
                f"What {name} cites, {quoted(capsule.attestation.shown_anchor)}, is gone.",
                f"If it still holds, say where with {argument}. If not, archive it.",
            )
        elif renewal and renewal.is_by_number:
            if top_here(context):
                problem = f"Git could not follow the lines that {name} cites, which have changed."
                raise invalid(problem, f"Say where they are now with {argument}.")
            warning = (
                f"Git could not follow the lines. If they are the wrong ones, give {argument}."
            )
        elif capsule.attestation.fingerprint and not is_checkout_of(context.roots, capsule.project):
            project = quoted(capsule.project)
            if anchor:
                raise invalid(
                    f"{name} cites the files of project {project}.",
                    "Run this in its checkout, with --project if need be.",
                )
            warning = f"Its source was not checked: run this in the checkout of project {project}."
        marked = settle(writer, capsule, anchor or (renewal.anchor if renewal else None))
        return marked._replace(renewal=renewal, warning=warning or marked.warning)

    result = mark_all(context, action, ids, mark)
    with context.read() as tx:
        return result._replace(marked=[_with_rivals(tx, one, result.now) for one in result.marked])


def _with_rivals(tx: Transaction, marked: Marked, now: int) -> Marked:
    """Add a warning if a note stays in the review queue for a conflict or a duplicate."""
    rivals = [] if marked.capsule.exclusion(now) else rivals_of(tx, marked.capsule, None, now)
    names = " ".join(capsule_id(rival.stored.id) for _, rival in rivals)
    warning = names and f"It conflicts with or repeats {names}. Confirm that too, or archive one."
    return marked._replace(warning=one_warning(marked.warning, warning))


def unconfirm(context: Context, ids: Sequence[str]) -> Marks:
    """Take back the owner's confirmation or approval of these notes."""
    return mark_all(
        context, "confirm", ids, lambda writer, note: Marked(note, verdicts.take_back(writer, note))
    )


def done(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Mark tasks as done, or with `undo` reopen them."""
    return mark_all(context, "done", ids, lambda writer, note: done_one(writer, note, undo))


def done_one(writer: Writer, capsule: Capsule, undo: bool = False) -> Marked:
    """Mark one task as done inside a write, or reopen it."""
    tx, name = writer.tx, capsule_id(capsule.id)
    if not task_graph.is_node(tx, capsule.id) or proposals.waits(tx, capsule.id):
        state = next((state.label for state in capsule.states(writer.now)), "not a task")
        raise invalid(f"{name} is {state}.", "`nmemory list --kind task` shows the tasks.")
    if not undo:
        return _set_label(writer, capsule, "marked_done", "true", "done")
    marked = _set_label(writer, capsule, "marked_done", "false", "reopened")
    if not reload(writer, capsule.id).is_done(writer.now):
        return marked
    witnesses = map(capsule_id, edges.sources(tx, "witnesses", capsule.id))
    ways = (f"`nmemory relate {witness} witnesses {name} --retract`" for witness in witnesses)
    return Marked(capsule, warning=f"A witness shows it done. To reopen: {', '.join(ways)}.")


def archive(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Archive notes, or with `undo` restore them."""
    return mark_all(context, "archive", ids, lambda writer, note: archive_one(writer, note, undo))


def archive_one(writer: Writer, capsule: Capsule, undo: bool = False) -> Marked:
    """Archive or restore one capsule inside a write. A quarantined one stays as it is."""
    if capsule.tier != ("archived" if undo else "active"):
        return Marked(capsule)
    writer.label(capsule.id, {"tier": "active" if undo else "archived"})
    return Marked(capsule, ["restored" if undo else "archived"])


def pin(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Pin notes, or with `undo` unpin them."""
    value, change = (NO_LABEL, "unpinned") if undo else ("true", "pinned")
    return mark_all(
        context, "pin", ids, lambda writer, note: _set_label(writer, note, "pinned", value, change)
    )


def guard(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Have the host ask its user before the commands that notes name, or with `undo` no longer."""

    def mark(writer: Writer, capsule: Capsule) -> Marked:
        if not (undo or labels.list_value(labels.of_capsule(writer.tx, capsule.id), "when")):
            raise invalid(
                f"{capsule_id(capsule.id)} names no command to ask about.",
                "Store its text again with `nmemory remember --when COMMAND`.",
            )
        is_change = bool(hook_history.guarded(writer.tx, [capsule.id])) == undo
        writer.label(capsule.id, {"guarded": "false" if undo else "true"})
        return Marked(capsule, ["unguarded" if undo else "guarded"] if is_change else [])

    return mark_all(context, "guard", ids, mark)


def mute(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Keep notes from coming unasked, or with `undo` let them come again."""

    def mark(writer: Writer, capsule: Capsule) -> Marked:
        is_change = (capsule.id in hook_history.muted(writer.tx)) == undo
        writer.label(capsule.id, {"muted": "false" if undo else "true"})
        return Marked(capsule, ["unmuted" if undo else "muted"] if is_change else [])

    return mark_all(context, "mute", ids, mark)


def collect_marks(writer: Writer, marked: list[Marked]) -> Marks:
    """Collect the results of a write, with each capsule reloaded as the write has left it."""
    marked = [mark._replace(capsule=reload(writer, mark.capsule.id)) for mark in marked]
    replaced = capsules.load(writer.tx, (number for mark in marked for number in mark.superseded))
    return Marks(marked, writer.now, {capsule.id: capsule for capsule in replaced})


def with_shared_files(context: Context, result: Marks) -> Marks:
    """Add a warning that names the files which still share a note that was just retired."""
    changed = {*result.replaced, *(mark.capsule.id for mark in result.marked)}
    return result._replace(warning=stale_files.warning(context, changed))


def mark_all(
    context: Context, verb: str, ids: Sequence[str], mark: Callable[[Writer, Capsule], Marked]
) -> Marks:
    """Apply `mark` to each named note, in one transaction."""
    # Read first, so that a mistyped id or store makes no file and takes no lock.
    with context.store.read() as tx:
        _load_named(tx, ids)
    with writing(context, verb) as writer:
        result = collect_marks(writer, [mark(writer, note) for note in _load_named(writer.tx, ids)])
    return with_shared_files(context, result)


def _load_named(tx: Transaction, ids: Sequence[str]) -> list[Capsule]:
    return capsules.load(tx, dict.fromkeys(references.live_capsule(tx, given) for given in ids))


def _set_label(writer: Writer, capsule: Capsule, name: str, value: str, change: str) -> Marked:
    """Set a label, and report `change` if that altered the capsule.

    The label is written even if it stands, so that it outranks the opposite in another store.
    """
    writer.label(capsule.id, {name: value})
    after = reload(writer, capsule.id)
    is_same = (after.pinned, after.done_during) == (capsule.pinned, capsule.done_during)
    return Marked(capsule, [] if is_same else [change])


def reload(writer: Writer, number: int) -> Capsule:
    """Return a capsule as the write has left it so far."""
    derived.settle(writer.tx)
    return capsules.load(writer.tx, [number])[0]
