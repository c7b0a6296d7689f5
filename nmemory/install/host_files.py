"""Finds the memory, rules and transcripts that this machine's hosts keep, for `import`."""

import os
import re
from collections.abc import Iterator
from contextlib import closing
from functools import cache, partial
from itertools import islice
from pathlib import Path

from nmemory.importers import formats, user_files
from nmemory.importers.formats import Importable
from nmemory.importers.transcripts import transcript_import
from nmemory.importers.transcripts.transcript_import import HOSTS, find_transcripts, header_of
from nmemory.install.known_hosts import all_hosts, home_folder
from nmemory.records.errors import NMemoryError
from nmemory.system import debug
from nmemory.system.slash_paths import normpath
from nmemory.workspace.repositories import working_tree

_RULES = {"claude-code": "CLAUDE.md", "codex": "AGENTS.md", "gemini": "GEMINI.md"}
# By format: the host as people call it, and the folder of its transcripts.
_TRANSCRIPTS = {
    "claude-transcript": ("Claude Code", "projects"),
    "codex-transcript": ("Codex", "sessions"),
    "gemini-transcript": ("Gemini CLI", "tmp"),
    "copilot-transcript": ("Copilot CLI", "session-state"),
}
# A transcript says where it ran within this many lines.
_HEAD_LINES = 50


def notes(top: Path) -> list[Importable]:
    """Return the user's own rules files, and Claude Code's memory of the repository at `top`."""
    rules = (_host_folder(host) / name for host, name in _RULES.items())
    memory = _auto_memory(top)
    found = formats.importable_markdown("Your own rules", list(filter(os.path.isfile, rules)))
    if not any(memory.glob("*.md")):
        return list(found)
    return [*formats.importable_path("Claude Code's memory", "claude-memory", memory), *found]


def sessions(top: Path) -> Iterator[Importable]:
    """Yield each host's transcripts of the sessions that ran in this clone or its worktrees."""
    clone = cache(_clone)
    for name, (title, inside) in _TRANSCRIPTS.items():
        host, paths = HOSTS[name], []
        with debug.ignoring(NMemoryError):
            for path in find_transcripts(_host_folder(host.name) / inside, host):
                folder = "" if path.suffix == ".zst" else _ran_in(path, name)
                if folder and clone(folder) == clone(str(top)):
                    paths.append(path)
        if paths:
            # A fork then usually follows its parent.
            paths.sort(key=os.path.getmtime)
            load = partial(transcript_import.load_files, paths, name)
            yield Importable(f"{title} sessions", name, paths, load)


def _host_folder(host: str) -> Path:
    return next(known.folder for known in all_hosts() if known.name == host)


def _auto_memory(top: Path) -> Path:
    """Return the folder where Claude Code keeps its own memory files for a repository."""
    home = _host_folder("claude-code")
    with debug.ignoring(NMemoryError):
        moved = user_files.read_object(home / "settings.json").get("autoMemoryDirectory")
        if moved and isinstance(moved, str):
            return home_folder() / moved.removeprefix("~/")
    shared = Path(here.shared_folder) if (here := working_tree(str(top))) else top
    main = shared.parent if shared.name == ".git" else top
    return home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(main)) / "memory"


def _ran_in(path: Path, name: str) -> str:
    """Return the folder that a transcript's session ran in, or "" if unknown or a subagent's."""
    # The name of the folder around the transcript is no proof: /srv/a-b and /srv/a/b share one.
    if name == "gemini-transcript":
        return transcript_import.gemini_folder(path)
    with debug.ignoring(NMemoryError), closing(user_files.json_lines(path)) as lines:
        for _, line, _ in islice(lines, _HEAD_LINES):
            if isinstance(line, dict) and (header := header_of(line)) and header.folder:
                return "" if header.is_subagent or "\0" in header.folder else header.folder
    return ""


def _clone(folder: str) -> str:
    """Return the identity of the git clone that holds a folder, or else the folder's own path."""
    here = working_tree(folder) if os.path.isabs(folder) else None
    return here.clone if here else normpath(folder)
