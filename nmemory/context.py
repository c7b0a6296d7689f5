"""Reads the settings, and makes each call's `Context`: its store, project and checkout."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal, NamedTuple

from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.replies import counted
from nmemory.records.times import Clock, system_clock
from nmemory.store import clones, fence_sql
from nmemory.store.meta import IMPORT_MARK
from nmemory.store.store import Mode, Store
from nmemory.store.transaction import Transaction
from nmemory.system import os_calls, scratch
from nmemory.system.slash_paths import realpath, slashed
from nmemory.workspace import repositories
from nmemory.workspace.git_config import GitCache
from nmemory.workspace.repositories import Repository, Roots, find_repository

# In place of a project's name: the project of the git repository around the working directory.
AUTO = "auto"
# In place of a store's path, as in SQLite: an empty store that ends with the process.
THROWAWAY = ":memory:"
_WENT_TO_DEFAULT = (
    "Stored in project 'default', since the working directory is in no git repository. "
    "A session in a repository will not see it: write from there, or name that project."
)

# Who makes the call. `call` and `Memory` count as the server.
Caller = Literal["server", "shell", "hook"]


class Settings(NamedTuple):
    """A process's configuration, such as its store's path and project, from flags and variables."""

    db: str
    journal: str
    # The paths of further stores, which recall reads too.
    also: tuple[str, ...]
    project: str
    # Whether an argument or the variable gave the project, be it `auto`.
    has_project: bool
    caller: Caller
    client: str
    cwd: str | None
    environ: Mapping[str, str]
    clock: Clock = system_clock


def read_settings(
    db: str | None = None,
    project: str | None = None,
    caller: Caller = "server",
    *,
    client: str = "nmemory-cli",
    also: Sequence[str] | None = None,
    cwd: str | None = None,
    environ: Mapping[str, str] = os.environ,
) -> Settings:
    """Combine arguments, variables and defaults into settings, and refuse a bad value."""
    project = project or _variable(environ, "NMEMORY_PROJECT")
    name = checked_project(project or ("default" if caller == "server" else AUTO))
    path = _refuse_placeholder("store path", db or _default_db(environ))
    path = path if path == THROWAWAY else realpath(path)
    journal = (_variable(environ, "NMEMORY_JOURNAL") or "wal").strip().lower()
    if journal not in ("wal", "delete"):
        raise _bad_setting(f"NMEMORY_JOURNAL is {quoted(journal)}.", "Use wal or delete.")
    given = also or environ.get("NMEMORY_ALSO", "").split(os.pathsep)
    named = (_refuse_placeholder("store path", other) for other in given if other.strip())
    real = (realpath(os.path.expanduser(other)) for other in named)
    others = tuple(other for other in dict.fromkeys(real) if other != path)
    # The working directory may have been deleted.
    with suppress(OSError):
        cwd = slashed(cwd or os.getcwd())
    return Settings(path, journal, others, name, bool(project), caller, client, cwd, environ)


def resolve(
    settings: Settings, here: Repository | None, bound: str | None
) -> tuple[str, Fence, Roots]:
    """Return the project to write to, the projects to read, and the base folders of cited paths.

    This is the one rule of scope: a project, named or found, confines a call to itself and the
    global notes. The hook always has one, since it speaks unasked.

    `here` is the repository around the working directory, and `bound` the project that the store
    has on record for it. This function reads no file.
    """
    is_auto, own = settings.project == AUTO, here and (bound or here.name)
    project = (own or "default") if is_auto else settings.project

    is_hook, fence = settings.caller == "hook", EVERYTHING
    if settings.has_project or is_hook or (is_auto and here):
        may_be_new = is_auto or settings.caller == "server"
        fence = Fence(project, with_global=True, may_be_new=may_be_new)

    fixed = _variable(settings.environ, "NMEMORY_ANCHOR_ROOT")
    top = slashed(fixed) if fixed else (here.root if here else settings.cwd)
    # A named project may be one folder of a larger repository, and cite its files from there.
    folders = tuple(filter(None, dict.fromkeys([top] if fixed or is_auto else [settings.cwd, top])))
    is_login_folder = bool(_variable(settings.environ, "SSH_CONNECTION")) and not (fixed or here)
    return project, fence, Roots(folders, project, own, is_login_folder, settings.cwd, is_hook)


class LastSession:
    """A connection's mutable state: the session it last started, and counts of failed searches."""

    def __init__(self) -> None:
        self.uid: str | None = None
        # When the work in hand began: as the connection opened, or as it last closed a session.
        self.since = system_clock()
        # How often each recall has found no evidence, by a hash of what was asked.
        self.misses: dict[int, int] = {}


class Context(NamedTuple):
    """All that a tool's handler knows besides its request: the store, project and checkout."""

    store: Store
    also: tuple[str, ...]
    project: str
    # What the call may read, and change by id. Only a read can name another fence.
    default_fence: Fence
    roots: Roots
    # The repository that `project` was taken from, under `auto`.
    repository: Repository | None
    client: str
    cwd: str | None
    environ: Mapping[str, str]
    clock: Clock
    last_session: LastSession
    is_auto: bool = False
    # Under `auto`, the working directory if it is in no repository. Writes then go to `default`.
    outside_folder: str | None = None
    # Set while the writes are part of one import, which can be taken back as a whole.
    import_id: str | None = None
    # Notes from files that this call must not offer: they are outdated, or the host has them.
    withheld: frozenset[int] = frozenset()

    @property
    def anchor_root(self) -> str | None:
        return next(iter(self.roots.folders), None)

    @property
    def git(self) -> GitCache:
        return self.roots.git

    def variable(self, name: str) -> str | None:
        """Return an environment variable, or None if it is unset or blank."""
        return _variable(self.environ, name)

    def fence(self, project_id: str | None, project_prefix: str | None) -> Fence:
        """Return a filter on which projects' notes to read: those named, or else the default."""
        if project_id is None and project_prefix is None:
            return self.default_fence
        if project_prefix is not None and (not project_prefix.strip() or project_prefix[-1] == "/"):
            hint = "Give a project such as 'acme', which also takes 'acme/api'; or leave it out."
            raise invalid(f"project_prefix {quoted(project_prefix)} is blank or ends in '/'.", hint)
        return Fence(project_id, project_prefix)

    @contextmanager
    def read(self, fence: Fence | None = None) -> Iterator[Transaction]:
        """Yield a read transaction that finds notes by id only in the projects a call may read."""
        with self.store.read() as tx:
            tx.reach = fence or self.default_fence
            yield tx

    def has_notes_elsewhere(self, tx: Transaction, fence: Fence) -> bool:
        """Return whether the default project filter is in use and hides other projects' notes."""
        is_default = fence == self.default_fence != EVERYTHING
        return is_default and fence_sql.total(tx, EVERYTHING) > fence_sql.total(tx, fence)

    def record_clone(self, tx: Transaction) -> None:
        """Record which project this git clone or folder uses, so it survives a change of remote."""
        # The first write makes the store, and only then is there a place for git's answers.
        self.git.save()
        if self.repository:
            clones.record(tx, self.repository.clone, self.repository.remote, self.project)
        elif self.outside_folder:
            clones.record(tx, repositories.folder_hash(self.outside_folder), None, self.project)

    @property
    def write_warning(self) -> str | None:
        """Return a warning that notes go to project `default` if outside a repository, or None."""
        return _WENT_TO_DEFAULT if self.outside_folder else None

    def read_warning(self, tx: Transaction, fence: Fence) -> str | None:
        """Return a warning if the project searched is unknown, or its notes may be in another."""
        return self.related_notice(tx) if fence.may_be_new else fence_sql.unknown_project(tx, fence)

    def related_notice(self, tx: Transaction, *, sure: bool = False) -> str | None:
        """If this folder's project has no notes, return advice naming one that may hold them."""
        is_auto = self.repository or self.outside_folder
        if not (is_auto and self.cwd) or fence_sql.total(tx, Fence(self.project)):
            return None
        related = repositories.find_related(tx, self.cwd, self.repository, self.git, sure=sure)
        return (
            repositories.joining_notice(self.project, related, bool(self.repository))
            if related
            else None
        )

    def as_import(self) -> "Context":
        """Return a copy of this context that tags its writes as one import, to allow an undo."""
        return self._replace(import_id=self.import_id or IMPORT_MARK + os.urandom(4).hex())

    def on(self, store: Store) -> "Context":
        """Return a copy of this context that uses another store and has no current repository."""
        return self._replace(store=store, also=(), repository=None, outside_folder=None)


class Connection:
    """Holds a store and its settings for a process, and makes the `Context` for each call."""

    def __init__(self, settings: Settings, mode: Mode = "own") -> None:
        self.settings = settings
        path = f"{scratch.until_exit()}/memory" if settings.db == THROWAWAY else settings.db
        self.store = Store(path, mode, settings.journal)
        self.last_session = LastSession()
        self._git = GitCache(path, settings.environ)
        self._first_repository = find_repository(settings.cwd, self._git) if settings.cwd else None

    def context(self, client: str | None = None) -> Context:
        """Build the store, project and checkout for one tool call, looking the project up anew."""
        settings, here, bound, has_new_remote = self.settings, self._first_repository, None, False
        is_auto = settings.project == AUTO
        # Only a server lives long enough for its repository to change.
        if is_auto and settings.cwd and settings.caller == "server":
            here = find_repository(settings.cwd, self._git) or here
        if here and (is_auto or settings.caller != "server"):
            with self.store.read() as tx:
                bound = clones.project(tx, here.clone, here.remote)
                has_new_remote = is_auto and bool(clones.remotes(tx, here.clone) - {here.remote})
        project, fence, roots = resolve(settings, here, bound)
        context = Context(
            store=self.store,
            also=settings.also,
            project=project,
            default_fence=fence,
            roots=roots._replace(git=self._git),
            repository=here if is_auto else None,
            client=client or settings.client,
            cwd=settings.cwd,
            environ=settings.environ,
            clock=settings.clock,
            last_session=self.last_session,
            is_auto=is_auto,
            outside_folder=settings.cwd if is_auto and not here else None,
        )
        if has_new_remote:
            self.store.note(context.record_clone)
        return context


def matches_elsewhere(count: int) -> str | None:
    """Return a hint that other projects have `count` matching notes, or None if it is zero."""
    how = "To see more, name a project with project_id (in a shell, --all)."
    return f"Other projects have {counted(count, 'matching note')}. {how}" if count else None


def checked_project(name: str) -> str:
    """Return a project's name trimmed, `default` if it is blank. Refuse a placeholder."""
    return _refuse_placeholder("project", name.strip() or "default")


def _variable(environ: Mapping[str, str], name: str) -> str | None:
    value = environ.get(name, "")
    return value if value.strip() else None


def _default_db(environ: Mapping[str, str]) -> str:
    if path := _variable(environ, "NMEMORY_DB"):
        return path
    home = _variable(environ, os_calls.HOME_VARIABLE)
    if state := _variable(environ, "XDG_STATE_HOME") or (home and f"{home}/.local/state"):
        return f"{state}/nmemory/memory.sqlite3"
    raise _bad_setting("There is no place for the store.", "Pass --db, or set NMEMORY_DB.")


def _refuse_placeholder(name: str, value: str) -> str:
    """Return a setting, unless it holds a placeholder such as `${HOME}` that a host left."""
    if ("$" in value or "%" in value) and re.search(r"\$\{.*\}|^\$\w+|^%\w+%", value):
        message = f"The {name} {quoted(value)} holds a variable that was not expanded."
        hint = "This host does not expand it: write the value itself in the host's settings."
        raise _bad_setting(message, hint)
    return value


def _bad_setting(message: str, hint: str) -> NMemoryError:
    return NMemoryError("invalid_setting", message, hint)
