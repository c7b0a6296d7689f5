"""Chooses by the branch that is checked out: which handoff, and which version of a note."""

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
    """Return the handoff of this branch, or else of this linked worktree, or else the newest."""
    newest = next((capsule for capsule, _ in sessions.handoffs(tx, fence, now)), None)
    if newest is None:
        return None
    handoff, project = sessions.last_handoff_of(tx, newest.id), newest.project
    is_here = is_checkout_of(checkout.roots, project)
    if not is_here or (handoff.branch and handoff.branch == checkout.branch):
        return newest, handoff
    own = sessions.handoff_of_branch(tx, project, now, checkout.branch) if checkout.branch else None
    own = own or sessions.handoff_of_worktree(tx, project, now, linked_worktree(checkout.roots))
    capsule = capsules.get(tx, own.capsule) if own else None
    return (capsule, own) if own and capsule and not capsule.corrupt else (newest, handoff)


def standing_predecessor(
    tx: Transaction, checkout: Checkout, capsule: Capsule, now: int
) -> Capsule | None:
    """Return the latest superseded version of a capsule whose cited lines are in this checkout.

    This applies only if the capsule was written on another branch, whose change is not here yet.
    """
    attestation = capsule.attestation
    older_ids = edges.targets(tx, "supersedes", capsule.id) if attestation.branch else []
    if not older_ids or attestation.branch == checkout.branch:
        return None
    for _ in range(_VERSIONS_TRIED):
        former = capsules.get(tx, older_ids.pop(0)) if older_ids else None
        if former is None:
            continue
        # Time moves a superseded capsule to the archive, which says nothing against its lines.
        reasons = {state.reason for state in former.states(now)} - {"superseded", "archived"}
        is_usable = not reasons and former.project == capsule.project
        if is_usable and checkout.check(former).drift == "unchanged":
            return former
        older_ids += edges.targets(tx, "supersedes", former.id)
    return None
