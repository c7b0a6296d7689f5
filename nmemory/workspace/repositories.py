"""Finds the git repository around a folder, its branch and commit, and the projects near it."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from nmemory.records.errors import NMemoryError, quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted
from nmemory.store import clones, fence_sql
from nmemory.store.transaction import Transaction
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath, relpath
from nmemory.workspace import checkout_files
from nmemory.workspace.git_config import Answer, GitCache, read_git_file, remote_projects
from nmemory.workspace.project_names import name_from_folder, short_hash

_BRANCHES = "refs/heads/"
_MOST_RELATED = 3
# A folder may have any number of entries, and a repository any number of submodules.
_FOLDERS_TRIED = 200


class WorkingTree(NamedTuple):
    """The paths of a checkout's top and of its git folders, found without starting git."""

    root: str
    # The folder that holds its HEAD, and the one that all worktrees of its clone share.
    git_folder: str
    shared_folder: str

    @property
    def clone(self) -> str:
        """Return a hash that this clone and its worktrees share, and keep when they are moved."""
        return short_hash(_file_identity(f"{self.shared_folder}/description") or self.shared_folder)


class Repository(NamedTuple):
    """A git checkout's root, its default project name, and hashes identifying clone and remote."""

    # The top of the working tree.
    root: str
    clone: str
    # A hash that all clones of one remote share.
    remote: str | None
    # Its project until the store says otherwise. With a remote, every machine derives the same.
    name: str
    # Its further remotes, each with the project that a clone of that remote would get.
    other_remotes: tuple[tuple[str, str], ...] = ()


class Head(NamedTuple):
    """The branch and the commit that a git checkout is on."""

    # None if HEAD is detached.
    branch: str | None = None
    # None before a branch's first commit.
    commit: str | None = None


class Roots(NamedTuple):
    """The folders that a call resolves anchors' paths against, and the caller's project."""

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
    git: GitCache = GitCache()

    @property
    def top(self) -> str | None:
        return self.folders[-1] if self.folders else None


def find_repository(folder: str, git: GitCache) -> Repository | None:
    """Return the repository around a folder, named after `origin` or else its first remote."""
    if not (tree := working_tree(folder)):
        return None
    names = remote_projects(git, tree.git_folder, tree.shared_folder)
    if not names:
        return Repository(tree.root, tree.clone, None, name_from_folder(tree.shared_folder))
    main = "origin" if "origin" in names else next(iter(names))
    others = tuple((remote, name) for remote, name in names.items() if remote != main)
    return Repository(tree.root, tree.clone, short_hash(names[main]), names[main], others)


def project_of(tx: Transaction, repository: Repository) -> str:
    """Return the project that the store has bound to a repository, or else its derived name."""
    return clones.project(tx, repository.clone, repository.remote) or repository.name


def working_tree(folder: str) -> WorkingTree | None:
    """Return the git checkout around a folder, if there is one."""
    root = realpath(folder)
    while not (own := git_folder(root)):
        if root == os.path.dirname(root):
            return None
        root = os.path.dirname(root)
    shared = os.path.join(own, read_git_file(f"{own}/commondir").strip())
    return WorkingTree(root, own, realpath(shared))


def top_of(folder: str) -> str | None:
    """Return the top of the git checkout around a folder, if there is one."""
    return tree.root if (tree := working_tree(folder)) else None


def git_folder(root: str) -> str | None:
    """Return a checkout's git folder, or None unless `root` is the top of a checkout."""
    own = os.path.join(root, ".git")
    if (pointer := read_git_file(own)).startswith("gitdir:"):
        own = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    elif os.path.isdir(f"{root}/.jj") and not os.path.lexists(own):
        # A jj workspace names its repository, unless it holds it, and that names git's folder.
        store = os.path.join(root, ".jj", read_git_file(f"{root}/.jj/repo") or "repo", "store")
        own = os.path.join(store, read_git_file(f"{store}/git_target"))
    return own if os.path.lexists(f"{own}/HEAD") else None


def linked_worktree(roots: Roots) -> str | None:
    """Return a hash of the worktree that a call runs in, if `git worktree add` made it."""
    tree = working_tree(roots.top) if roots.top else None
    identity = _file_identity(f"{tree.git_folder}/commondir") if tree else None
    return short_hash(identity) if identity else None


def folder_hash(folder: str) -> str:
    """Return a hash of a folder's path, which identifies writes made outside any repository."""
    return short_hash(f"folder {realpath(folder)}")


def read_head(folder: str | None, git: GitCache) -> Head:
    """Return the branch and commit that are checked out around a folder."""
    # What a jj workspace without `.git` has checked out is not git's HEAD.
    if not (folder and (tree := working_tree(folder)) and os.path.lexists(f"{tree.root}/.git")):
        return Head()
    is_reftable = os.path.isdir(f"{tree.shared_folder}/reftable")
    ref, value = _head_in_reftable(tree, git) if is_reftable else _head_in_files(tree)
    branch = ref.removeprefix(_BRANCHES) if ref.startswith(_BRANCHES) else ""
    commit = value if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", value) else None
    return Head(branch.encode(errors="replace").decode() or None, commit)


def default_branch(tree: WorkingTree) -> str | None:
    """Return `origin`'s default branch, or else whichever of main and master alone exists."""
    _, _, named = _read_ref(tree, "refs/remotes/origin/HEAD").partition("refs/remotes/origin/")
    usual = [name for name in ("main", "master") if _read_ref(tree, _BRANCHES + name)]
    return named or (usual[0] if len(usual) == 1 else None)


def is_left_out(root: str, path: str, git: GitCache) -> bool:
    """Return whether a file is absent only because a sparse checkout leaves it out."""
    tree = working_tree(root)
    if not (tree and os.path.exists(patterns := f"{tree.git_folder}/info/sparse-checkout")):
        return False
    from_top = relpath(os.path.join(realpath(root), path), tree.root)

    def ask() -> tuple[Answer, list[str]]:
        listed = git.run(tree.git_folder, "ls-files", "-t", "--", f":(top,literal){from_top}")
        return {"status": listed[:1]}, [f"{tree.git_folder}/config.worktree"]

    question = f"sparse {tree.git_folder} {read_head(root, git).commit} {from_top}"
    with debug.ignoring(NMemoryError):
        return git.answer(question, [patterns], ask)["status"] == "S"
    return True


def _head_in_files(tree: WorkingTree) -> tuple[str, str]:
    value = read_git_file(f"{tree.git_folder}/HEAD").strip()
    ref = value.partition("ref:")[2].strip()
    is_branch = ref.startswith(_BRANCHES) and "/." not in ref
    return (ref, _read_ref(tree, ref)) if is_branch else ("", value)


def _read_ref(tree: WorkingTree, ref: str) -> str:
    if value := read_git_file(f"{tree.shared_folder}/{ref}").strip():
        return value
    before, match, _ = read_git_file(f"{tree.shared_folder}/packed-refs").partition(f" {ref}\n")
    return before.rpartition("\n")[2] if match else ""


def _head_in_reftable(tree: WorkingTree, git: GitCache) -> tuple[str, str]:
    """Ask git for the ref that HEAD names and its value, since a reftable is a binary format."""

    def ask() -> tuple[Answer, list[str]]:
        ref = git.run(tree.git_folder, "symbolic-ref", "--quiet", "HEAD")
        value = git.run(tree.git_folder, "rev-parse", "--quiet", "--verify", "HEAD")
        return {"ref": ref.strip(), "value": value.strip()}, []

    # Every change of a ref adds a table with a new name to one of these lists.
    lists = [f"{folder}/reftable/tables.list" for folder in (tree.git_folder, tree.shared_folder)]
    with debug.ignoring(NMemoryError):
        answer = git.answer(f"head {tree.git_folder}", lists, ask)
        return answer["ref"], answer["value"]
    # This git is too old, or missing. HEAD's record is easily found in the newest table with one:
    # its type (3 if it names a ref), its name, a varying number, and the length of that ref.
    for table in reversed(read_git_file(lists[0]).split()):
        data = checkout_files.read(tree.git_folder, f"reftable/{table}") or b""
        if record := re.search(rb"\0([\x20-\x23])HEAD[\x80-\xff]*[\0-\x7f]([\0-\xff])", data):
            length = record[2][0] if record[1] == b"\x23" and record[2].isascii() else 0
            return os.fsdecode(data[record.end() : record.end() + length]), ""
    return "", ""


def _file_identity(path: str) -> str | None:
    """Return a file's inode and modification time, which survive a move but not a new clone."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_ino} {status.st_mtime_ns}"


def find_related(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache, *, sure: bool
) -> dict[str, str]:
    """Describe, by name, the projects with notes that belong to nearby folders or other remotes.

    Unless `sure`, `default` counts even if it is not known to have been written near here.
    """
    counts = fence_sql.projects(tx, EVERYTHING)
    home = realpath(os_calls.home(git.environ) or "/")
    relations: dict[str, str] = {}
    for project, relation in _nearby_projects(tx, cwd, here, git) if counts else ():
        relations.setdefault(project, relation)
    if here and (not sure or _was_default_written_above(tx, here.root, home)):
        relations.setdefault("default", "written outside any repository")
    if not here and (not sure or realpath(cwd) == home):
        for project in clones.projects(tx):
            relations.setdefault(project, "a repository elsewhere")
    return {
        name: f"{quoted(name)} ({relation}) has {counted(counts[name], 'note')}"
        for name, relation in relations.items()
        if name in counts
    }


def joining_notice(empty: str, related: dict[str, str], in_repository: bool) -> str:
    """Return the message that a project is empty, naming related ones and how to use one."""
    closest, holdings = next(iter(related)), "; ".join(islice(related.values(), _MOST_RELATED))
    # Only a name that a shell leaves alone is put into a command.
    name = closest if re.fullmatch(r"\w[\w./~-]*", closest) else "NAME"
    if in_repository:
        step = f"To share it with this repository, run `nmemory project use {name}`."
    else:
        step = f"This folder is in no git repository: start in one, or pass `--project {name}`."
    return f"Project {quoted(empty)} has no notes, but {holdings}. {step}"


def _nearby_projects(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache
) -> Iterator[tuple[str, str]]:
    """Yield the projects of other remotes and of nearby repositories, with their relation."""
    for remote, name in here.other_remotes if here else ():
        relation = "the upstream remote" if remote == "upstream" else "another remote"
        yield clones.project(tx, "", short_hash(name)) or name, relation
    top, nearby = here.root if here else cwd, []
    if here:
        if around := find_repository(os.path.dirname(top), git):
            yield project_of(tx, around), "the repository around this one"
        paths = re.findall(r"(?m)^\s*path = (.+)", read_git_file(f"{top}/.gitmodules"))
        nearby = [(f"{top}/{path}", "a submodule") for path in paths[:_FOLDERS_TRIED]]
    with debug.ignoring(OSError), os.scandir(top) as entries:
        children = sorted(child.path for child in islice(entries, _FOLDERS_TRIED))
        nearby += [(child, "a repository in this folder") for child in children]
    for folder, relation in nearby:
        if git_folder(folder) and (other := find_repository(folder, git)):
            yield project_of(tx, other), relation


def _was_default_written_above(tx: Transaction, folder: str, home: str) -> bool:
    """Return whether notes were stored outside git from this folder, one above it, or HOME."""
    folders = [home, folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return any(None in clones.remotes(tx, folder_hash(path)) for path in folders)
