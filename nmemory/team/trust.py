"""Decides which shared files may be served: a trusted branch's, wherever they turn up.

So a stranger's pull request cannot supply a note by being checked out.
"""

from collections.abc import Iterable
from functools import cached_property

from nmemory.context import Context
from nmemory.records.errors import NMemoryError
from nmemory.store import clones
from nmemory.store.transaction import Transaction, text_hash
from nmemory.system import debug
from nmemory.team.shared_folder import FOLDER, path_of
from nmemory.workspace.repositories import Repository, default_branch, read_head, working_tree


def file_hash(name: str, saved: int | None) -> int:
    """Return what a file is remembered by, given its name and the hash of all that it holds."""
    return text_hash(f"{name} {saved}")


class Trust:
    """What a trusted clone may serve on the branch that is checked out."""

    def __init__(self, context: Context, tx: Transaction, here: Repository, project: str) -> None:
        self._context, self._here, self._project = context, here, project
        self.branch = read_head(here.root, context.git).branch or ""
        self.branches = clones.trusted_branches(tx, here.clone)
        if not self.branches and (tree := working_tree(here.root)):
            # Trust was given on no branch, or by a release that named none.
            self.branches = list(filter(None, [default_branch(tree)]))
        self.covers_branch = self.branch in self.branches
        self._known = set() if self.covers_branch else clones.trusted_hashes(tx, here.clone)
        # Changes whenever other files may be served.
        self.signature = f"{self.branch} {self.covers_branch} {len(self._known)}"

    def admits(self, name: str, saved: int | None) -> bool:
        """Return whether a file may be served, given its name and the hash of its contents."""
        is_known = self.covers_branch or file_hash(name, saved) in self._known
        return is_known or path_of(name) in self._as_on_trusted_branches

    def remember(self, tx: Transaction, files: dict[int, str], texts: Iterable[str] | None) -> None:
        """Let any branch serve these files. `texts` has the digests of all that this one shares."""
        clones.add_trusted_files(tx, self._here.clone, self.branch, self._project, files)
        clones.record_checkout(tx, self._here.root)
        if texts is not None:
            clones.mark_unshared(tx, self._here.clone, self.branch, texts, self._context.clock())

    @cached_property
    def _as_on_trusted_branches(self) -> set[str]:
        """Ask git for the files that a trusted branch has too, as after a pull that no call saw."""
        from nmemory.workspace.git import Git  # Loads subprocess.

        git, paths = Git(self._here.root, self._context.environ), set()
        for branch in self.branches:
            for ref in (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}"):
                with debug.ignoring(NMemoryError):
                    paths |= git.unchanged_files(ref, FOLDER)
        return paths
