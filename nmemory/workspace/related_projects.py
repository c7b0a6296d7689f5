"""Finds where the capsules are that someone may expect in an empty project, and says so."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from nmemory.records.errors import quoted
from nmemory.records.fences import EVERYTHING
from nmemory.records.replies import counted
from nmemory.store import clones, fence_sql
from nmemory.store.transaction import Transaction
from nmemory.workspace import git_config
from nmemory.workspace.project_names import hashed
from nmemory.workspace.git_cache import GitCache
from nmemory.workspace.repositories import Repository, find, folder_hash, git_folder, project_of

_MOST_NAMED = 3
# A folder may have any number of entries, and a repository any number of submodules.
_FOLDERS_TRIED = 200


class RelatedProject(NamedTuple):
    project: str
    capsules: int
    # What it is to the working directory.
    relation: str

    def __str__(self) -> str:
        return f"{quoted(self.project)} ({self.relation}) has {counted(self.capsules, 'capsule')}"


def around(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache, *, sure: bool
) -> list[RelatedProject]:
    """The projects with capsules that belong with this folder, the closest first.

    Unless `sure`, `default` counts even if it is not known to have been written near here.
    """
    held = fence_sql.projects(tx, EVERYTHING)
    found: dict[str, str] = {}
    for project, relation in _candidates(tx, cwd, here, git) if held else ():
        found.setdefault(project, relation)
    if here and (not sure or _was_default_written_above(tx, here.root, git.environ)):
        found.setdefault("default", "written outside any repository")
    if not here and (not sure or os.path.realpath(cwd) == _home(git.environ)):
        for project in clones.projects(tx):
            found.setdefault(project, "a repository elsewhere")
    return [RelatedProject(name, held[name], why) for name, why in found.items() if name in held]


def notice(empty: str, related: list[RelatedProject], in_repository: bool) -> str:
    """What the related projects hold, and how to join one."""
    holdings = list(map(str, related[:_MOST_NAMED]))
    if rest := len(related[_MOST_NAMED:]):
        holdings.append(f"and {rest:,} more")
    # Only a name that a shell leaves alone is put into a command.
    name = related[0].project if re.fullmatch(r"\w[\w./~-]*", related[0].project) else "NAME"
    if in_repository:
        step = f"To share it with this repository, run `nmemory project use {name}`."
    else:
        step = f"This folder is in no git repository: start in one, or pass `--project {name}`."
    return f"Project {quoted(empty)} has no capsules, but {'; '.join(holdings)}. {step}"


def _candidates(
    tx: Transaction, cwd: str, here: Repository | None, git: GitCache
) -> Iterator[tuple[str, str]]:
    for remote, name in here.other_remotes if here else ():
        relation = "the upstream remote" if remote == "upstream" else "another remote"
        yield clones.project(tx, "", hashed(name)) or name, relation
    for folder, relation in _nearby_folders(cwd, here, git):
        if other := find(folder, git):
            yield project_of(tx, other), relation


def _nearby_folders(cwd: str, here: Repository | None, git: GitCache) -> Iterator[tuple[str, str]]:
    top, submodules = here.root if here else cwd, []
    if here:
        yield os.path.dirname(top), "the repository around this one"
        submodules = [f"{top}/{path}" for path in git_config.submodule_paths(git, top)]
    yield from ((folder, "a submodule") for folder in submodules[:_FOLDERS_TRIED] if git_folder(folder))
    children = []
    with suppress(OSError), os.scandir(top) as entries:
        children = sorted(it.path for it in islice(entries, _FOLDERS_TRIED) if it.is_dir())
    yield from ((it, "a repository in this folder") for it in children if git_folder(it))


def _was_default_written_above(tx: Transaction, folder: str, environ: Mapping[str, str]) -> bool:
    """In a folder that holds this one, or in HOME, where hosts often start their servers."""
    folders = [folder]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    return any(clones.is_recorded(tx, folder_hash(it), None) for it in (*folders, _home(environ)))


def _home(environ: Mapping[str, str]) -> str:
    return os.path.realpath(environ.get("HOME") or "/")
