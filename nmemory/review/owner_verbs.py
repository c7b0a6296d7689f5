"""The owner's verbs: `confirm`, `done`, `archive` and `pin`, each with its reverse.

Each call is one transaction, so one id that is refused leaves all the others as they were.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from nmemory.context import Context
from nmemory.gate import verdicts
from nmemory.gate.fields import Fields
from nmemory.gate.items import admit_anchor
from nmemory.gate.writer import Writer, writing
from nmemory.records.definitions import Capsule
from nmemory.records.errors import invalid, quoted
from nmemory.records.ids import capsule_id
from nmemory.records.replies import FRAMED, Reply, one_warning, optional, row
from nmemory.review import renewals
from nmemory.review.renewals import Renewal
from nmemory.review.review_queue import rivals_of
from nmemory.store import capsules, derived, edges, proposals, references, task_graph
from nmemory.store.transaction import Transaction
from nmemory.team import stale_files
from nmemory.workspace.drift import Checkout, is_checkout_of


class Marked(NamedTuple):
    capsule: Capsule
    # Empty if it was so already.
    changes: Sequence[str] = ()
    superseded: Sequence[int] = ()
    renewal: Renewal | None = None
    warning: str | None = None

    def reply(self, now: int) -> Reply:
        return {
            **row(self.capsule, now),
            "changes": list(self.changes),
            "anchor": self.capsule.attestation.shown_anchor,
            **optional(
                supersedes=list(map(capsule_id, self.superseded)),
                lines_now=self.renewal and "\n".join(self.renewal.lines),
                warning=self.warning,
            ),
        }


class Marks(NamedTuple):
    marked: list[Marked]
    now: int
    # Those that any of them superseded, by number.
    replaced: dict[int, Capsule]
    warning: str | None = None

    def reply(self) -> Reply:
        entries = [it.reply(self.now) for it in self.marked]
        return {**FRAMED, "entries": entries, **optional(warning=self.warning)}


def confirm(context: Context, ids: Sequence[str], anchor: str | None = None) -> Marks:
    """Git is asked before the lock is taken, so that no writer waits for it."""
    with context.store.read() as tx:
        checkout = Checkout(context.roots, tx)
        checks = {it: checkout.check(it) for it in _named(tx, ids)}
    lost = [] if anchor else [it for it, check in checks.items() if check.warning]
    found = renewals.ask_git(context, lost, len(lost))
    changed = {
        it.id: None if anchor else renewals.renewal(context, it, check, found.get(it.id))
        for it, check in checks.items()
    }

    def mark(writer: Writer, capsule: Capsule) -> Marked:
        name, renewal, warning = capsule_id(capsule.id), changed[capsule.id], None
        if renewal and renewal.state != "moved" and proposals.waits(writer.tx, capsule.id):
            # Approving a text does not say that its owner has seen the change.
            renewal, warning = None, "What it cites has changed. Confirm it again to renew that."
        elif renewal and not renewal.anchor:
            raise invalid(
                f"What {name} cites, {quoted(capsule.attestation.shown_anchor)}, is gone.",
                "If it still holds, say where with --anchor. If not, archive it.",
            )
        elif renewal and renewal.is_by_number:
            warning = "Git could not follow the lines. If these are the wrong ones, give --anchor."
        elif capsule.attestation.fingerprint and not is_checkout_of(context.roots, capsule.project):
            project = quoted(capsule.project)
            if anchor:
                raise invalid(
                    f"{name} cites the files of project {project}.",
                    "Run this in its checkout, with --project if need be.",
                )
            warning = f"Its source was not checked: run this in the checkout of project {project}."
        done = confirmed(writer, capsule, anchor or (renewal.anchor if renewal else None))
        return done._replace(renewal=renewal, warning=warning or done.warning)

    result = _each(context, "confirm", ids, mark)
    with context.store.read() as tx:
        return result._replace(marked=[_with_rivals(tx, it, result.now) for it in result.marked])


def _with_rivals(tx: Transaction, marked: Marked, now: int) -> Marked:
    """Says why it stays in the review queue, if it does."""
    rivals = [] if marked.capsule.exclusion(now) else rivals_of(tx, marked.capsule, None, now)
    names = " ".join(capsule_id(it.capsule.id) for _, it in rivals)
    said = names and f"It conflicts with or repeats {names}. Confirm that too, or archive one."
    return marked._replace(warning=one_warning(marked.warning, said))


def confirmed(
    writer: Writer, capsule: Capsule, anchor: str | None = None, source: str | None = None
) -> Marked:
    """Approves it if it waits, has it cite `anchor` if there is one, and vouches for it."""
    changes, replaced, warning = list[str](), list[int](), None
    if proposals.waits(writer.tx, capsule.id):
        changes, replaced = ["approved"], verdicts.approve(writer, capsule)
    if anchor:
        source = source or capsule.attestation.source
        warning = verdicts.renew(writer, capsule, source, admit_anchor(anchor, Fields()))
        changes.append("renewed")
    verdicts.confirm(writer, capsule.id)
    return Marked(capsule, changes or ["confirmed"], replaced, warning=warning)


def unconfirm(context: Context, ids: Sequence[str]) -> Marks:
    return _each(context, "confirm", ids, lambda w, it: Marked(it, verdicts.take_back(w, it)))


def done(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    def mark(writer: Writer, capsule: Capsule) -> Marked:
        tx, name = writer.tx, capsule_id(capsule.id)
        if not task_graph.is_node(tx, capsule.id) or proposals.waits(tx, capsule.id):
            state = next((it.label for it in capsule.states(writer.now)), "not a task")
            raise invalid(f"{name} is {state}.", "`nmemory list --kind task` shows the tasks.")
        if not undo:
            return _labelled(writer, capsule, "marked_done", "true", "done")
        marked = _labelled(writer, capsule, "marked_done", "false", "reopened")
        if not _as_it_is(writer, capsule).is_done(writer.now):
            return marked
        witnesses = edges.sources(tx, "witnesses", capsule.id)
        ways = (f"`nmemory relate {capsule_id(it)} witnesses {name} --retract`" for it in witnesses)
        return Marked(capsule, warning=f"A witness shows it done. To reopen: {', '.join(ways)}.")

    return _each(context, "done", ids, mark)


def archive(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    return _each(context, "archive", ids, lambda writer, it: archived(writer, it, undo))


def archived(writer: Writer, capsule: Capsule, undo: bool = False) -> Marked:
    """Quarantine is neither entered nor left this way."""
    if capsule.tier != ("archived" if undo else "active"):
        return Marked(capsule)
    writer.label(capsule.id, {"tier": "active" if undo else "archived"})
    return Marked(capsule, ["restored" if undo else "archived"])


def pin(context: Context, ids: Sequence[str], undo: bool) -> Marks:
    value, change = ("false", "unpinned") if undo else ("true", "pinned")
    return _each(context, "pin", ids, lambda w, it: _labelled(w, it, "pinned", value, change))


def settled(writer: Writer, marked: list[Marked]) -> Marks:
    """With each capsule as the write has left it."""
    marked = [it._replace(capsule=_as_it_is(writer, it.capsule)) for it in marked]
    replaced = capsules.load(writer.tx, (number for it in marked for number in it.superseded))
    return Marks(marked, writer.now, {it.id: it for it in replaced})


def with_shared_files(context: Context, result: Marks) -> Marks:
    """After the commit: names the files that still share a note that it ended."""
    changed = {*result.replaced, *(it.capsule.id for it in result.marked)}
    return result._replace(warning=stale_files.warning(context, changed))


def _each(
    context: Context, verb: str, ids: Sequence[str], mark: Callable[[Writer, Capsule], Marked]
) -> Marks:
    # Read first, so that a mistyped id or store makes no file and takes no lock.
    with context.store.read() as tx:
        _named(tx, ids)
    with writing(context, verb) as writer:
        result = settled(writer, [mark(writer, it) for it in _named(writer.tx, ids)])
    return with_shared_files(context, result)


def _named(tx: Transaction, ids: Sequence[str]) -> list[Capsule]:
    return capsules.load(tx, dict.fromkeys(references.live_capsule(tx, it) for it in ids))


def _labelled(writer: Writer, capsule: Capsule, name: str, value: str, change: str) -> Marked:
    """The label is written even if it stands, so that it outranks the opposite in another store."""
    writer.label(capsule.id, {name: value})
    after = _as_it_is(writer, capsule)
    is_same = (after.pinned, after.done_during) == (capsule.pinned, capsule.done_during)
    return Marked(capsule, [] if is_same else [change])


def _as_it_is(writer: Writer, capsule: Capsule) -> Capsule:
    derived.settle(writer.tx)
    return capsules.load(writer.tx, [capsule.id])[0]
