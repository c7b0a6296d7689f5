"""Remembers git's answers in a file beside the store, since starting git would slow every hook.

An answer is kept with the hashes of the files that it came from, and holds until one changes.
"""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from nmemory import __version__
from nmemory.system import debug
from nmemory.workspace.project_names import short_hash

_SUFFIX = ".git-answers"
_MOST_ANSWERS = 256

Answer = dict[str, str]


class GitCache:
    """Git's answers for one store. With no store, they last only as long as this object."""

    def __init__(self, store: str | None = None, environ: Mapping[str, str] = os.environ) -> None:
        self.environ = environ
        self._store = store
        # By a question's hash: the hashes of the files that its answer came from, and the answer.
        self._entries: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}

    def answer(
        self, question: str, files: Iterable[str], ask: Callable[[], tuple[Answer, list[str]]]
    ) -> Answer:
        """Return the remembered answer, or call `ask` if one of its files has changed.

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
        """Run a git command that only reads settings or refs, and return its output."""
        from nmemory.workspace.git import Git  # Loads subprocess.

        return Git(git_folder, self.environ).query(*arguments)

    def save(self) -> None:
        """Write new answers to the file, once the store exists."""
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
