"""Changes notes' states for shell commands such as `confirm` and `archive`, and for memory_mark.

Each call is one transaction, so one id that is refused leaves all the others as they were.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

from nmemory.context import Context
from nmemory.gate import verdicts
from nmemory.gate.fields import Fields
from nmemory.gate.items import admit_anchor
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import NO_LABEL, Capsule
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, listing_row, optional
from nmemory.records.requests import request
from nmemory.review.git_scan import ask_git
from nmemory.store import capsules, derived, edges, labels, proposals, references, task_graph
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files
from nmemory.workspace.drift import Checkout, is_checkout_of
from nmemory.workspace.line_history import Renewal, plan_renewal


class Marked(NamedTuple):
    """The changes that a command such as `confirm`, `pin` or `archive` made to one note."""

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
    """The changes that a command such as `confirm` or `archive` made to all the notes given."""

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
    """Mark a note as confirmed by its owner, approving it if proposed and setting any `anchor`."""
    changes, replaced = list[str](), list[int]()
    if proposals.waits(writer.tx, capsule.id):
        changes, replaced = ["approved"], verdicts.approve(writer, capsule)
    renewed = _renew_one(writer, capsule, anchor, source)
    verdicts.confirm(writer, capsule.id)
    changes += renewed.changes
    return renewed._replace(changes=changes or ["confirmed"], superseded=replaced)


def _renew_one(
    writer: Writer, capsule: Capsule, anchor: str | None, source: str | None = None
) -> Marked:
    if not anchor:
        return Marked(capsule)
    source = source or capsule.attestation.source
    warning = verdicts.renew(writer, capsule, source, admit_anchor(anchor, Fields()))
    return Marked(capsule, ["renewed"], warning=warning)


def confirm(
    context: Context, ids: Sequence[str], anchor: str | None = None, *, by_agent: bool = False
) -> Marks:
    """Mark notes as vouched for by the user, approving pending ones and re-hashing cited lines."""
    # An agent only renews. Git is asked before the lock is taken, so that no writer waits for it.
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        checks = {} if anchor else {note: checkout.check(note) for note in _load_named(tx, ids)}
    traces = ask_git(context, [note for note in checks if checks[note].warning], len(checks))
    renewals = {
        note.id: plan_renewal(context.roots, note.attestation, check, traces.get(note.id))
        for note, check in checks.items()
    }
    say_where = f"If it still holds, say where with {'`anchor`' if by_agent else '--anchor'}."

    def mark_one(writer: Writer, capsule: Capsule) -> Marked:
        name, renewal, warning = capsule_id(capsule.id), renewals.get(capsule.id), None
        if by_agent and (reason := capsule.exclusion(writer.now)):
            hint = "Only a current note can be renewed, and only the owner approves a proposal."
            raise invalid(f"{name} is {reason}.", hint)
        if renewal and renewal.state != "moved" and proposals.waits(writer.tx, capsule.id):
            # Approving a text does not say that its owner has seen the change.
            renewal, warning = None, "What it cites has changed. Confirm it again to renew that."
        elif renewal and (renewal.is_by_number or not renewal.anchor):
            cause = "has changed, and git could not follow it" if renewal.anchor else "is gone"
            problem = f"What {name} cites, {quoted(capsule.attestation.shown_anchor)}, {cause}."
            raise invalid(problem, f"{say_where} If not, archive it.")
        elif capsule.attestation.fingerprint and not is_checkout_of(context.roots, capsule.project):
            hint = f"Run this in the checkout of project {quoted(capsule.project)}."
            if anchor:
                raise invalid(f"{name} cites another project's files.", hint)
            warning = f"Its source was not checked. {hint}"
        settle = _renew_one if by_agent else confirm_one
        marked = settle(writer, capsule, renewal.anchor if renewal else anchor)
        return marked._replace(renewal=renewal, warning=warning or marked.warning)

    return _mark_all(context, "memory_mark" if by_agent else "confirm", ids, mark_one)


def unconfirm(context: Context, ids: Sequence[str]) -> Marks:
    """Take back the owner's confirmation or approval of these notes."""
    return _mark_all(
        context, "confirm", ids, lambda writer, note: Marked(note, verdicts.take_back(writer, note))
    )


def done(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Mark tasks as done, or with `undo` reopen them."""
    return _mark_all(context, "done", ids, partial(_done_one, undo=undo))


def _done_one(writer: Writer, capsule: Capsule, undo: bool = False) -> Marked:
    tx, name = writer.tx, capsule_id(capsule.id)
    if not task_graph.is_node(tx, capsule.id) or proposals.waits(tx, capsule.id):
        state = next((state.label for state in capsule.states(writer.now)), "not a task")
        raise invalid(f"{name} is {state}.", "`nmemory list --kind task` shows the tasks.")
    writer.label(capsule.id, {"marked_done": "false" if undo else "true"})
    if not (undo and reload(writer, capsule.id).is_done(writer.now)):
        is_change = capsule.is_done(writer.now) == undo
        return Marked(capsule, ["reopened" if undo else "done"] if is_change else [])
    witnesses = map(capsule_id, edges.sources(tx, "witnesses", capsule.id))
    ways = (f"`nmemory relate {witness} witnesses {name} --retract`" for witness in witnesses)
    return Marked(capsule, warning=f"A witness shows it done. To reopen: {', '.join(ways)}.")


def archive(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Archive notes, or with `undo` restore them."""
    return _mark_all(context, "archive", ids, partial(archive_one, undo=undo))


def archive_one(writer: Writer, capsule: Capsule, undo: bool = False) -> Marked:
    """Archive or restore one note inside a write. A quarantined one stays as it is."""
    if capsule.tier != ("archived" if undo else "active"):
        return Marked(capsule)
    writer.label(capsule.id, {"tier": "active" if undo else "archived"})
    return Marked(capsule, ["restored" if undo else "archived"])


def pin(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Pin notes, or with `undo` unpin them."""
    return _mark_all(context, "pin", ids, partial(_switch, "pinned", undo))


def guard(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Make the agent ask permission before shell commands that these notes name, or `undo` that."""
    return _mark_all(context, "guard", ids, partial(_switch, "guarded", undo))


def mute(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    """Stop hooks from showing these notes unasked, or with `undo` allow that again."""
    return _mark_all(context, "mute", ids, partial(_switch, "muted", undo))


def _switch(label: str, undo: bool, writer: Writer, capsule: Capsule) -> Marked:
    """Set or clear a note's pinned, guarded or muted flag, writing even if it is unchanged."""
    before = labels.of_capsule(writer.tx, capsule.id)
    if label == "guarded" and not (undo or labels.list_value(before, "when")):
        hint = "Store its text again with `nmemory remember --when COMMAND`."
        raise invalid(f"{capsule_id(capsule.id)} names no command to ask about.", hint)
    off = NO_LABEL if label == "pinned" else "false"
    writer.label(capsule.id, {label: off if undo else "true"})
    was_on = label in before and before[label].value == "true"
    return Marked(capsule, [f"un{label}" if undo else label] if was_on == undo else [])


@request
class MarkRequest:
    id: str
    verdict: Literal["still_true", "done", "obsolete"]
    anchor: Annotated[str | None, "If its lines moved"] = None


def mark(context: Context, request: MarkRequest) -> Reply:
    """Apply an agent's verdict to a note: refresh its anchor, mark it done, or archive it."""
    if request.verdict == "still_true":
        marks = confirm(context, [request.id], request.anchor, by_agent=True)
    elif request.anchor:
        raise invalid("anchor goes only with the verdict still_true.", "Leave it out.")
    else:
        settle = _done_one if request.verdict == "done" else _archive_for_agent
        marks = _mark_all(context, "memory_mark", [request.id], settle)
    return {**FRAMED, **marks.marked[0].reply(marks.now), **optional(warning=marks.warning)}


def _archive_for_agent(writer: Writer, capsule: Capsule) -> Marked:
    if capsule.pinned or capsule.proposed:
        name, state = capsule_id(capsule.id), "pinned" if capsule.pinned else "a proposal"
        raise invalid(f"{name} is {state}.", f"Ask the owner to run `nmemory archive {name}`.")
    return archive_one(writer, capsule)


def collect_marks(writer: Writer, marked: list[Marked]) -> Marks:
    """Return the result of a command like `archive`: its notes, reloaded, and any it replaced."""
    marked = [mark._replace(capsule=reload(writer, mark.capsule.id)) for mark in marked]
    replaced = capsules.load(writer.tx, (number for mark in marked for number in mark.superseded))
    return Marks(marked, writer.now, {capsule.id: capsule for capsule in replaced})


def with_shared_files(context: Context, result: Marks) -> Marks:
    """Add a warning naming the team's files that still hold a note just archived or superseded."""
    changed = {*result.replaced, *(mark.capsule.id for mark in result.marked)}
    return result._replace(warning=stale_files.warning(context, changed))


def _mark_all(
    context: Context, verb: str, ids: Sequence[str], mark_one: Callable[[Writer, Capsule], Marked]
) -> Marks:
    # Read first, so that a mistyped id or store makes no file and takes no lock.
    with context.store.read() as tx:
        _load_named(tx, ids)
    with writing(context, verb) as writer:
        marked = [mark_one(writer, note) for note in _load_named(writer.tx, ids)]
        result = collect_marks(writer, marked)
    return with_shared_files(context, result)


def _load_named(tx: Transaction, ids: Sequence[str]) -> list[Capsule]:
    return capsules.load(tx, dict.fromkeys(references.live_capsule(tx, given) for given in ids))


def reload(writer: Writer, number: int) -> Capsule:
    """Read a note again inside a write, with the changes made so far applied."""
    derived.settle(writer.tx)
    return capsules.load(writer.tx, [number])[0]
