"""Finds the related projects that have notes while the current one is empty."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from nmemory.records.errors import quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted
from nmemory.store import clones, fence_sql
from nmemory.store.transaction import Transaction
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath
from nmemory.workspace import repositories
from nmemory.workspace.git_config import GitCache, read_git_file
from nmemory.workspace.project_names import short_hash
from nmemory.workspace.repositories import Repository

_MOST_NAMED = 3
# A folder may have any number of entries, and a repository any number of submodules.
_FOLDERS_TRIED = 200


def find_related(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache, *, sure: bool
) -> dict[str, str]:
    """Describe, by name, the projects with notes that belong with this folder, closest first.

    Unless `sure`, `default` counts even if it is not known to have been written near here.
    """
    counts = fence_sql.projects(tx, EVERYTHING)
    home = realpath(os_calls.home(git.environ) or "/")
    relations: dict[str, str] = {}
    for project, relation in _candidates(tx, cwd, here, git) if counts else ():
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
    """Return the message that says which related projects have notes, and how to join one."""
    closest, holdings = next(iter(related)), "; ".join(islice(related.values(), _MOST_NAMED))
    # Only a name that a shell leaves alone is put into a command.
    name = closest if re.fullmatch(r"\w[\w./~-]*", closest) else "NAME"
    if in_repository:
        step = f"To share it with this repository, run `nmemory project use {name}`."
    else:
        step = f"This folder is in no git repository: start in one, or pass `--project {name}`."
    return f"Project {quoted(empty)} has no notes, but {holdings}. {step}"


def _candidates(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache
) -> Iterator[tuple[str, str]]:
    """Yield the projects of other remotes and of nearby repositories, with their relation."""
    for remote, name in here.other_remotes if here else ():
        relation = "the upstream remote" if remote == "upstream" else "another remote"
        yield clones.project(tx, "", short_hash(name)) or name, relation
    top, nearby = here.root if here else cwd, []
    if here:
        if around := repositories.find_repository(os.path.dirname(top), git):
            yield repositories.project_of(tx, around), "the repository around this one"
        paths = re.findall(r"(?m)^\s*path = (.+)", read_git_file(f"{top}/.gitmodules"))
        nearby = [(f"{top}/{path}", "a submodule") for path in paths[:_FOLDERS_TRIED]]
    with debug.ignoring(OSError), os.scandir(top) as entries:
        children = sorted(child.path for child in islice(entries, _FOLDERS_TRIED))
        nearby += [(child, "a repository in this folder") for child in children]
    for folder, relation in nearby:
        if repositories.git_folder(folder) and (other := repositories.find_repository(folder, git)):
            yield repositories.project_of(tx, other), relation


def _was_default_written_above(tx: Transaction, folder: str, home: str) -> bool:
    """Return whether `default` was written from a parent folder, or from HOME as servers do."""
    folders = [home, folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return any(None in clones.remotes(tx, repositories.folder_hash(path)) for path in folders)
