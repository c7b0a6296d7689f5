"""What a call runs in: the store, the clock, the project and who is calling."""

import os
import re
from collections.abc import Mapping, Sequence

from nmemory.model.errors import NMemoryError, quoted
from nmemory.model.fences import Fence, checked_prefix
from nmemory.model.times import Clock, system_clock
from nmemory.store import clones
from nmemory.store.store import Mode, Store
from nmemory.store.transaction import Transaction
from nmemory.workspace import repositories

# In place of a project's name: the project of the git repository around the working directory.
AUTO = "auto"


class Context:
    """One connection's settings: each from its argument, else its variable, else a default."""

    def __init__(
        self,
        db: str | None = None,
        project: str | None = None,
        *,
        client: str,
        mode: Mode = "own",
        also: Sequence[str] | None = None,
        clock: Clock = system_clock,
        environ: Mapping[str, str] = os.environ,
        cwd: str | None = None,
    ) -> None:
        self.environ = environ
        self.clock = clock
        self.client = client
        self.cwd = cwd or _working_directory()
        self.anchor_root = self.variable("NMEMORY_ANCHOR_ROOT") or self.cwd
        # Anchor roots that hold for one project only, by its name.
        self.other_roots: dict[str, str] = {}
        named = project or self.variable("NMEMORY_PROJECT") or "default"
        self.project = checked_project(named)
        self.is_auto = self.project == AUTO
        self.repository: repositories.Repository | None = None
        self.store = Store(_expanded("store path", db or self._default_db()), mode, self._journal())
        # The paths of further stores, which recall reads too.
        self.also = self._further(also or (self.variable("NMEMORY_ALSO") or "").split(os.pathsep))
        # What reads see when a call names no project.
        self.default_fence = Fence()
        # The uid of the session that this connection last started.
        self.session: str | None = None
        if self.is_auto:
            self._enter("default")

    def locate(self) -> None:
        """Under `auto`, looks the project up. It may have been rebound since the last call."""
        if not (self.is_auto and self.cwd):
            return
        self.repository = here = repositories.find(self.cwd) or self.repository
        self.anchor_root = self.variable("NMEMORY_ANCHOR_ROOT") or (here.root if here else self.cwd)
        if here is None:
            return
        with self.store.read() as tx:
            self._enter(clones.project(tx, here.clone, here.remote) or here.name)
            outdated = clones.has_other_remote(tx, here.clone, here.remote)
        if outdated:
            self.store.note(self.record_clone)

    def recognise(self) -> None:
        """Without entering the project of the repository here, lets its anchors be checked."""
        if here := repositories.find(self.cwd) if self.cwd else None:
            with self.store.read() as tx:
                project = clones.project(tx, here.clone, here.remote) or here.name
            self.other_roots[project] = self.variable("NMEMORY_ANCHOR_ROOT") or here.root

    def record_clone(self, tx: Transaction) -> None:
        """Part of every write, so that what it stores stays in reach when the remote changes."""
        if self.repository:
            clones.record(tx, self.repository.clone, self.repository.remote, self.project)

    def variable(self, name: str) -> str | None:
        """An environment variable; a blank one is unset."""
        value = self.environ.get(name, "")
        return value if value.strip() else None

    def fence(self, project_id: str | None, project_prefix: str | None) -> Fence:
        if project_id is None and project_prefix is None:
            return self.default_fence
        return Fence(project_id, checked_prefix(project_prefix))

    def _enter(self, project: str) -> None:
        self.project = project
        self.default_fence = Fence(project, with_global=True)

    def _further(self, given: Sequence[str]) -> list[str]:
        named = (_expanded("store path", path) for path in given if path.strip())
        paths = dict.fromkeys(os.path.realpath(os.path.expanduser(path)) for path in named)
        return [path for path in paths if path != self.store.path]

    def _default_db(self) -> str:
        if path := self.variable("NMEMORY_DB"):
            return path
        home = self.variable("HOME")
        if state := self.variable("XDG_STATE_HOME") or (home and f"{home}/.local/state"):
            return f"{state}/nmemory/memory.sqlite3"
        raise _bad_setting("There is no place for the store.", "Pass --db, or set NMEMORY_DB.")

    def _journal(self) -> str:
        journal = (self.variable("NMEMORY_JOURNAL") or "wal").strip().lower()
        if journal not in ("wal", "delete"):
            raise _bad_setting(f"NMEMORY_JOURNAL is {quoted(journal)}.", "Use wal or delete.")
        return journal


def checked_project(name: str) -> str:
    return _expanded("project", name.strip() or "default")


def _expanded(name: str, value: str) -> str:
    """Refuses a placeholder that a host left as it was: every checkout would share it."""
    if ("$" in value or "%" in value) and re.search(r"\$\{.*\}|^\$\w+|^%\w+%", value):
        raise _bad_setting(
            f"The {name} {quoted(value)} holds a variable that was not expanded.",
            "This host does not expand it: write the value itself in the host's settings.",
        )
    return value


def _bad_setting(message: str, hint: str) -> NMemoryError:
    return NMemoryError("invalid_setting", message, hint)


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None
