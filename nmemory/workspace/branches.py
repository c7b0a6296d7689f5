"""Picks the end-of-session summary, or the version of a note, that fits the current git branch."""

import re

from nmemory.records.definitions import Capsule
from nmemory.records.errors import NMemoryError
from nmemory.records.fences import Fence
from nmemory.records.times import instant
from nmemory.store import capsules, edges, sessions
from nmemory.store.sessions import Handoff
from nmemory.store.transaction import Transaction
from nmemory.system import debug
from nmemory.workspace.drift import Checkout, is_checkout_of
from nmemory.workspace.git_config import Answer, read_git_file
from nmemory.workspace.repositories import default_branch, linked_worktree, working_tree

_VERSIONS_TRIED = 8
_BRANCHES_TRIED = 5
# The commit before a merge or pull, its time in seconds, and its message.
_MERGE_IN_REFLOG = r"(?m)^([0-9a-f]+) .* ([0-9]+) [+-][0-9]+\t((?:merge |pull|commit \(merge).*)"


def own_handoff(
    tx: Transaction, checkout: Checkout, fence: Fence, now: int
) -> tuple[Capsule, Handoff] | None:
    """Return the last session summary left on this branch, else in this worktree, else anywhere."""
    newest = next((capsule for capsule, _ in sessions.handoffs(tx, fence, now)), None)
    if newest is None:
        return None
    handoff, project = sessions.last_handoff_of(tx, newest.id), newest.project
    is_here = is_checkout_of(checkout.roots, project)
    if not is_here or (handoff.branch and handoff.branch == checkout.branch):
        return newest, handoff
    own = _handoff_of_branch(checkout, sessions.handoffs_of_branches(tx, project, now))
    own = own or sessions.handoff_of_worktree(tx, project, now, linked_worktree(checkout.roots))
    capsule = capsules.get(tx, own.capsule) if own else None
    return (capsule, own) if own and capsule and not capsule.corrupt else (newest, handoff)


def _handoff_of_branch(checkout: Checkout, latest: list[Handoff]) -> Handoff | None:
    """Return the newest session summary left on this branch, or on one since merged into it."""
    for place, handoff in enumerate(latest if checkout.branch else ()):
        is_own = handoff.branch == checkout.branch
        if is_own or (place < _BRANCHES_TRIED and _was_merged(checkout, handoff)):
            return handoff._replace(branch=checkout.branch)
    return None


def _was_merged(checkout: Checkout, handoff: Handoff) -> bool:
    """Return whether the branch where a session left its summary was since merged into this one."""
    # A pull counts only on the default branch: elsewhere it brings in other people's work.
    tree, git = working_tree(checkout.roots.top or "."), checkout.roots.git
    if not tree or handoff.branch == (default := default_branch(tree)):
        return False
    reflog = f"{tree.shared_folder}/logs/refs/heads/{checkout.branch}"
    merges = re.findall(_MERGE_IN_REFLOG, read_git_file(reflog))
    since = [(old, what) for old, at, what in merges if int(at) >= instant(handoff.at) // 10**6]
    if any(what.startswith(f"merge {handoff.branch}:") for _, what in since):
        return True
    if not since or checkout.branch != default:
        return False

    def ask() -> tuple[Answer, list[str]]:
        arrived = git.run(tree.git_folder, "log", "--format=%H %s", f"{since[0][0]}..HEAD", "--")
        named = rf"{handoff.commit}|\w+ Merge .*[/']{re.escape(handoff.branch or '')}(?:'|$)"
        return {"merged": "yes"} if re.search(f"(?m)^(?:{named})", arrived) else {}, []

    with debug.ignoring(NMemoryError):
        return bool(git.answer(f"merged {tree.git_folder} {handoff}", [reflog], ask))
    return False


def standing_predecessor(
    tx: Transaction, checkout: Checkout, capsule: Capsule, now: int
) -> Capsule | None:
    """Return an older version of a note whose cited lines are unchanged here, or None.

    This applies only if the note was written on another branch, whose change is not here yet.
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
