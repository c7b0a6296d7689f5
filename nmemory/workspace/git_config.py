"""Asks git for a clone's settings, and remembers its answers in a file beside the store.

Starting git would slow every hook. So an answer is kept with the hashes of the files that it came
from, and holds until one changes.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

from nmemory import __version__
from nmemory.records.errors import NMemoryError
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath
from nmemory.workspace.project_names import name_from_remote, short_hash

_SUFFIX = ".git-answers"
_MOST_ANSWERS = 256
# These variables, and any whose name starts with one, decide which settings git reads.
_VARIABLES = ("GIT_CONFIG", "HOME", "XDG_CONFIG_HOME")
# A remote as `git clone` and `git remote add` write it.
_PLAIN_REMOTE = r'(?m)^\[remote "(.+)"\]\s+url = ([^\s"]+)$'

Answer = dict[str, str]


class GitCache:
    """A cache of git's answers, saved beside the store, or only in memory if there is none."""

    def __init__(self, store: str | None = None, environ: Mapping[str, str] = os.environ) -> None:
        self.environ = environ
        self._store = store
        # By a question's hash: the hashes of the files that its answer came from, and the answer.
        self._entries: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}

    def answer(
        self, question: str, files: Iterable[str], ask: Callable[[], tuple[Answer, list[str]]]
    ) -> Answer:
        """Return a git query's cached result, or call `ask` if there is none or `files` changed.

        `ask` returns the answer, and any files besides `files` that it turned out to depend on.
        """
        # Another release may derive other names from the same settings.
        key = short_hash(f"{__version__} {question}")
        if key not in self._entries:
            self._entries = self._load() | self._entries
        with debug.ignoring(TypeError, ValueError):
            hashes, answer = self._entries.get(key, ((), {}))
            if hashes and _file_hashes(hashes) == hashes:
                return dict(answer)
        # Hashed before git reads them, so that a change made meanwhile is noticed next time.
        hashes = _file_hashes(files)
        answer, further_files = ask()
        self._entries[key] = self._unsaved[key] = (_file_hashes(further_files) | hashes, answer)
        self.save()
        return answer

    def run(self, git_folder: str, *arguments: str) -> str:
        """Run a git command that only reads settings or refs, and return its output uncached."""
        from nmemory.workspace.git import QUICK, Git  # Loads subprocess.

        return Git(git_folder, self.environ, QUICK).query(*arguments)

    def save(self) -> None:
        """Write newly cached answers to the file beside the store, if the store exists."""
        if not (self._unsaved and self._store and os.path.exists(self._store)):
            return
        unsaved, self._unsaved = self._unsaved, {}
        older = [(key, entry) for key, entry in self._load().items() if key not in unsaved]
        text = json.dumps(dict([*older, *unsaved.items()][-_MOST_ANSWERS:]))
        # Not atomic: whoever reads half a file asks git again.
        private = partial(os.open, mode=0o600)
        with debug.ignoring(OSError), open(self._store + _SUFFIX, "w", opener=private) as file:
            file.write(text)

    def _load(self) -> dict[str, Any]:
        with debug.ignoring(TypeError, ValueError):
            if self._store and (text := read_git_file(self._store + _SUFFIX)):
                return dict(json.loads(text))
        return {}


def read_git_file(path: str) -> str:
    """Return the text of one of git's small files, or "" if it is missing or unreadable."""
    with debug.ignoring(OSError):
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="surrogateescape") as file:
                return file.read().removeprefix("\ufeff").replace("\0", "")
    return ""


def _file_hashes(paths: Iterable[str]) -> dict[str, str]:
    return {path: short_hash(read_git_file(path)) for path in paths}


class Setting(NamedTuple):
    """One line of `git config --list`. `file` is empty if it came from a variable."""

    file: str
    name: str
    value: str


def remote_projects(git: GitCache, git_folder: str, shared_folder: str) -> dict[str, str]:
    """Return each remote's name, with the project name that its URL gives."""
    # Only these names are remembered, since a URL may hold a password.
    config, top = f"{shared_folder}/config", os.path.dirname(shared_folder)

    def ask() -> tuple[Answer, list[str]]:
        settings = _settings(git, git_folder)
        # Git leaves out the settings of a repository whose format is too new for it.
        if not any(realpath(setting.file) == config for setting in settings):
            settings += _plain_remotes(config)
        return _projects(settings, top), _source_files(git, settings, git_folder)

    variables = sorted(pair for pair in git.environ.items() if pair[0].startswith(_VARIABLES))
    files = [config, f"{git_folder}/config.worktree", *_user_files(git)]
    with debug.ignoring(NMemoryError):
        return git.answer(f"remotes {git_folder} {variables}", files, ask)
    # Git is missing, or refuses the settings. A clone must still meet the others of its remote.
    return _projects(_plain_remotes(config), top)


def _settings(git: GitCache, git_folder: str) -> list[Setting]:
    fields, settings = git.run(git_folder, "config", "-z", "-l", "--show-origin").split("\0"), []
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        name, _, value = entry.partition("\n")
        file = os.path.join(git_folder, origin[5:]) if origin.startswith("file:") else ""
        settings.append(Setting(file, name, value))
    return settings


def _plain_remotes(config: str) -> list[Setting]:
    remotes = re.findall(_PLAIN_REMOTE, read_git_file(config))
    return [Setting(config, f"remote.{name}.url", url) for name, url in remotes]


def _projects(settings: list[Setting], top: str) -> Answer:
    urls: dict[str, str] = {}
    # Each start of a URL that `url.<base>.insteadOf` replaces, with its base.
    bases: dict[str, str] = {}
    for _, name, value in settings:
        if remote := re.fullmatch(r"remote\.(.+)\.url", name):
            # Git fetches from a remote's first URL. An empty value clears those before it.
            urls[remote[1]] = value and (urls.get(remote[1]) or value)
        elif base := re.fullmatch(r"url\.(.*)\.insteadof", name):
            bases.setdefault(value, base[1])
    projects = {}
    for name, url in urls.items():
        start = max(filter(url.startswith, bases), key=len, default="")
        if url:
            projects[name] = name_from_remote(url, bases.get(start, "") + url[len(start) :], top)
    return projects


def _user_files(git: GitCache) -> list[str]:
    """Return the paths of the user's and the system's git config files, existing or not."""
    variable = git.environ.get
    folder = variable("XDG_CONFIG_HOME") or "~/.config"
    system = variable("GIT_CONFIG_SYSTEM", "/etc/gitconfig")
    paths = (system, variable("GIT_CONFIG_GLOBAL", "~/.gitconfig"), f"{folder}/git/config")
    return [_expand_home(git, path) for path in paths]


def _source_files(git: GitCache, settings: list[Setting], git_folder: str) -> list[str]:
    """Return the config files that git's settings came from, and any that they may include."""
    files = {setting.file for setting in settings if setting.file}
    for file, name, path in settings:
        if name.startswith(("include.", "includeif.")):
            files.add(os.path.join(os.path.dirname(file), _expand_home(git, path)))
            if name.startswith("includeif.onbranch:"):
                files |= {f"{git_folder}/HEAD", f"{git_folder}/reftable/tables.list"}
    return sorted(files)


def _expand_home(git: GitCache, path: str) -> str:
    # Git prefers HOME on Windows too.
    home = git.environ.get("HOME") or os_calls.home(git.environ)
    return home + path[1:] if path.startswith("~/") else path
