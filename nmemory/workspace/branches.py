"""What depends on the branch that is checked out: the handoff, and whether a correction is here."""

from nmemory.records.definitions import Capsule
from nmemory.records.fences import Fence
from nmemory.store import capsules, edges, sessions
from nmemory.store.sessions import Handoff
from nmemory.store.transaction import Transaction
from nmemory.workspace.drift import Checkout, is_checkout_of
from nmemory.workspace.repositories import linked_worktree

_VERSIONS_TRIED = 8


def own_handoff(
    tx: Transaction, checkout: Checkout, fence: Fence, now: int
) -> tuple[Capsule, Handoff] | None:
    """That of this branch, or else of this linked worktree, or else the newest."""
    newest = next((capsule for capsule, _ in sessions.handoffs(tx, fence, now)), None)
    if newest is None:
        return None
    left, project = sessions.of(tx, newest.id), newest.project
    if not is_checkout_of(checkout.roots, project) or (
        left.branch and left.branch == checkout.branch
    ):
        return newest, left
    own = sessions.of_branch(tx, project, now, checkout.branch) if checkout.branch else None
    own = own or sessions.of_worktree(tx, project, now, linked_worktree(checkout.roots))
    capsule = capsules.get(tx, own.capsule) if own else None
    return (capsule, own) if own and capsule and not capsule.corrupt else (newest, left)


def standing_predecessor(
    tx: Transaction, checkout: Checkout, capsule: Capsule, now: int
) -> Capsule | None:
    """For a capsule whose cited lines are not here, and that was written on another branch:
    the latest of those that it superseded whose lines are."""
    said = capsule.attestation
    waiting = edges.targets(tx, "supersedes", capsule.id) if said.branch else []
    if not waiting or said.branch == checkout.branch:
        return None
    for _ in range(_VERSIONS_TRIED):
        former = capsules.get(tx, waiting.pop(0)) if waiting else None
        if former is None:
            continue
        # Time moves a superseded capsule to the archive, which says nothing against its lines.
        reasons = {state.reason for state in former.states(now)} - {"superseded", "archived"}
        is_sound = not reasons and former.project == capsule.project
        if is_sound and checkout.check(former).drift == "unchanged":
            return former
        waiting += edges.targets(tx, "supersedes", former.id)
    return None
