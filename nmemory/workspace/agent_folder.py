"""Finds the folder that the agent works in, so that the server and the hook agree on the project.

Claude Code tells a server only the folder that it was launched in, and a hook the folder after any
`cd` or move to a worktree. So the server keeps a small file beside the store, named after the
host's process, and the hooks of that same process write the folder into it.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from io import FileIO

from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import realpath
from nmemory.workspace.project_names import short_hash
from nmemory.workspace.repositories import top_of

LAUNCH_VARIABLE = "CLAUDE_PROJECT_DIR"
_MARKER = ".folder-"
# Room for the longest path. It is padded to this size, so that one write replaces it whole.
_SIZE = 4096


def server_start_folder(cwd: str | None, environ: Mapping[str, str]) -> str | None:
    """Return the workspace folder named by Claude Code's or Cursor's variables, or `cwd`."""
    if launch := environ.get(LAUNCH_VARIABLE, "").strip():
        return launch
    named = environ.get("WORKSPACE_FOLDER_PATHS", "")
    # Cursor joins folders with commas, which a folder's name may hold too.
    return choose_folder([named] if os.path.isdir(named) else named.split(","), cwd)


def choose_folder(folders: list[str], cwd: str | None) -> str | None:
    """Choose among a workspace's folders: `cwd` if it is in one, else the first in a repository."""
    # Folders that this machine lacks, as when the server runs over SSH, do not count.
    existing = [realpath(path) for path in folders if os.path.isabs(path) and os.path.isdir(path)]
    real = realpath(cwd) if cwd else ""
    is_inside = any(f"{real}/".startswith(f"{path.rstrip('/')}/") for path in existing)
    if real and is_inside and top_of(real):
        return cwd
    return next(filter(top_of, existing), existing[0] if existing else cwd)


def hook_folder(cwd: str, environ: Mapping[str, str]) -> str:
    """Return a hook's folder: `cwd` if in a repository, or else the host's launch folder."""
    # After a `cd` out of every repository, the folder in which the host was launched still counts.
    launch = environ.get(LAUNCH_VARIABLE, "").strip()
    return launch if launch and not (cwd and top_of(cwd)) else cwd


def announce(store: str, folder: str, environ: Mapping[str, str]) -> None:
    """Write the agent's folder to the file that the same host's MCP server reads, if any."""
    if path := _path(store, environ):
        with debug.ignoring(OSError), suppress(FileNotFoundError), open(path, "r+b", 0) as file:
            file.write(os.fsencode(folder).ljust(_SIZE, b"\0"))


class FolderListener:
    """A file from which the MCP server reads the agent's current folder, as hooks write it.

    It keeps its file locked, so an unlocked one is left from a crash.
    """

    def __init__(self, store: str, environ: Mapping[str, str]) -> None:
        self._file: FileIO | None = None
        self._is_ours = False
        if path := _path(store, environ):
            with debug.ignoring(OSError):
                _remove_unlocked(store)
                self._file = FileIO(path, "a+", opener=os_calls.open_private)
                # If the host runs two servers on this store, the file is the first one's.
                self._is_ours = os_calls.lock(self._file.fileno(), wait=False)

    def folder(self) -> str | None:
        if self._file is None:
            return None
        self._file.seek(0)
        return os.fsdecode(self._file.read(_SIZE).rstrip(b"\0")) or None

    def close(self) -> None:
        if self._file and self._is_ours:
            with debug.ignoring(OSError):
                os_calls.unlink_open(self._file)


def _path(store: str, environ: Mapping[str, str]) -> str | None:
    launch = environ.get(LAUNCH_VARIABLE, "").strip()
    if not (launch and os.path.isabs(store)):
        return None
    # Containers that share a store may have the same process ids, but not the same host name.
    process = f"{os_calls.host_name()} {os_calls.starter()} {launch}"
    return store + _MARKER + short_hash(process)[:16]


def _remove_unlocked(store: str) -> None:
    parent, name = os.path.split(store)
    for entry in os.listdir(parent):
        if entry.startswith(name + _MARKER):
            with debug.ignoring(OSError), open(f"{parent}/{entry}", "rb") as file:
                if os_calls.lock(file.fileno(), wait=False):
                    os_calls.unlink_open(file)
