"""Finds the git repository around a folder by reading `.git`: a `git` process is too slow here."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from nmemory.store import clones
from nmemory.store.transaction import Transaction
from nmemory.workspace import project_names
from nmemory.workspace.git_config import remotes, text_of
from nmemory.workspace.project_names import hashed


class Repository(NamedTuple):
    # The top of the working tree.
    root: str
    # A hash that this clone and its worktrees share, and keep when they are moved.
    clone: str
    # A hash that all clones of one remote share.
    remote: str | None
    # Its project until the store says otherwise. With a remote, every machine derives the same.
    name: str
    # The git folder that its worktrees share.
    shared_folder: str = ""
    # Its further remotes, each with the project that a clone of that remote would get.
    other_remotes: tuple[tuple[str, str], ...] = ()


class Roots(NamedTuple):
    """Where the paths in anchors start, and whose files those are."""

    # Tried in order. In a repository, the last is its top.
    folders: tuple[str, ...]
    # The caller's project, and that of the repository around the working directory.
    project: str
    repository_project: str | None
    # The folder is merely where SSH started the process, far from the caller's files.
    is_login_folder: bool
    cwd: str | None = None
    # A prompt waits for the hook, so it does not search the whole of a large file.
    is_hurried: bool = False

    @property
    def top(self) -> str | None:
        return self.folders[-1] if self.folders else None


def find(folder: str, environ: Mapping[str, str] = os.environ) -> Repository | None:
    if not (root := top_of(folder)) or not (own := git_folder(root)):
        return None
    shared = os.path.realpath(os.path.join(own, text_of(f"{own}/commondir").strip()))
    clone = hashed(_identity(f"{shared}/description") or shared)
    names = {
        name: project_names.of_remote(*urls, os.path.dirname(shared))
        for name, urls in remotes(own, shared, environ).items()
    }
    if not names:
        return Repository(root, clone, None, project_names.of_folder(shared), shared)
    name = names.pop("origin" if "origin" in names else next(iter(names)))
    return Repository(root, clone, hashed(name), name, shared, tuple(names.items()))


def on_record(tx: Transaction, here: Repository) -> tuple[Repository, str | None]:
    """The repository under the name that this store knows, and the project bound to it, if any."""
    if not clones.is_recorded(tx, here.clone, here.remote):
        from nmemory.workspace.former_names import former_name

        name, remote = former_name(here.shared_folder)
        if name != here.name and clones.is_in_use(tx, remote, name):
            here = here._replace(name=name, remote=remote or here.remote)
    return here, clones.project(tx, here.clone, here.remote)


def top_of(folder: str) -> str | None:
    """The top of the working tree around a folder."""
    root = os.path.realpath(folder)
    while not git_folder(root):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    return root


def git_folder(root: str) -> str | None:
    """The folder that holds HEAD, if `root` is the top of a working tree."""
    own = os.path.join(root, ".git")
    if (pointer := text_of(own)).startswith("gitdir:"):
        own = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    return own if os.path.lexists(f"{own}/HEAD") else None


def linked_worktree(roots: Roots) -> str | None:
    """A hash of the worktree that a call runs in, if `git worktree add` made it."""
    top = roots.top and top_of(roots.top)
    identity = top and _identity(f"{git_folder(top)}/commondir")
    return hashed(identity) if identity else None


def folder_hash(folder: str) -> str:
    """Stands in for a clone's hash where a write is made outside any repository."""
    return hashed(f"folder {os.path.realpath(folder)}")


def _identity(path: str) -> str | None:
    """Of a file that git writes once. Unlike a path, it tells a moved clone from a new one."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_ino} {status.st_mtime_ns}"
