"""Maps another program's project names and session folders to this store's projects.

Programs name a project after its folder or repository, as `ledger`. Under `auto` the same one is
`github.com/team/ledger` here, and a note that kept the short name would never be read.
"""

import re
from collections.abc import Iterable, Mapping
from os.path import basename, isabs, isdir

from nmemory.context import Context
from nmemory.records.errors import quoted
from nmemory.records.fences import EVERYTHING
from nmemory.store import clones, fence_sql
from nmemory.store.transaction import Transaction
from nmemory.workspace.project_names import name_from_folder, safe_name
from nmemory.workspace.repositories import find_repository, project_of


class ProjectMatcher:
    """Chooses the project in which an imported note or session is stored."""

    def __init__(self, tx: Transaction, context: Context) -> None:
        self._tx, self._context = tx, context
        self._here = find_repository(context.cwd, context.git) if context.cwd else None
        self._repository_projects = {context.project, *clones.projects(tx)}
        self._in_store = fence_sql.projects(tx, EVERYTHING)

    def for_name(self, name: str | None, folders: Mapping[str, Iterable[str]]) -> str:
        """Return the project in this store that matches another memory program's project name."""
        # A name that the store has already stays, since something may read it there.
        if name and (not self._context.is_auto or name in self._in_store):
            return name
        if not name or self._names_this_repository(name):
            return self._context.project
        present = filter(isdir, folders.get(name, ()))
        matches = set(filter(None, map(self._project_at, present)))
        self._repository_projects |= matches
        wanted = safe_name(name).casefold()
        matches = matches or {p for p in self._repository_projects if _short_name(p) == wanted}
        return matches.pop() if len(matches) == 1 else name

    def for_session(self, folder: str, *, among_others: bool) -> str:
        """Return the project in which to store an imported session, by the folder it ran in."""
        # If its repository is not on this machine, it is kept apart from other folders' sessions.
        if not (self._context.is_auto and isabs(folder)):
            return self._context.project
        if project := self._project_at(folder):
            return project
        is_here = folder == self._context.cwd or self._names_this_repository(basename(folder))
        return name_from_folder(folder) if among_others and not is_here else self._context.project

    def warn_if_unread(self, projects: Iterable[str]) -> list[str]:
        """Return a warning that names the projects which belong to no known repository, if any."""
        names = [name for name in dict.fromkeys(projects) if name not in self._repository_projects]
        if not (names and self._context.is_auto):
            return []
        return [
            f"a session here will not see the notes of project {', '.join(map(quoted, names))}. "
            "For a repository to read one, run `nmemory project use NAME` in it."
        ]

    def _project_at(self, folder: str) -> str | None:
        if "\0" in folder or not (repository := find_repository(folder, self._context.git)):
            return None
        return project_of(self._tx, repository)

    def _names_this_repository(self, name: str) -> bool:
        if not (here := self._here):
            return False
        ours = safe_name(basename(here.root)).casefold(), _short_name(here.name)
        return safe_name(name).casefold() in ours


def _short_name(project: str) -> str:
    """Return a project's bare name: `ledger` for `github.com/team/ledger` or `ledger-1a2b3c`."""
    _, has_remote, last = project.casefold().rpartition("/")
    return last if has_remote else re.sub(r"-[0-9a-f]{6}$", "", last)
