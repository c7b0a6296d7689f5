"""What the hosts on this machine keep that bears on a repository: memory, rules and transcripts."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from nmemory.hooks import adapters
from nmemory.hooks.adapters.settings_places import Folders
from nmemory.importers import discovery, user_files
from nmemory.importers.discovery import Importable
from nmemory.importers.transcripts import transcript_import
from nmemory.importers.transcripts.transcript_files import HOSTS, found_in, gemini_folder, header_of
from nmemory.records.errors import NMemoryError
from nmemory.workspace.repositories import find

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


def notes(folders: Folders, top: Path) -> list[Importable]:
    rules = (_home(folders, host) / name for host, name in _RULES.items())
    memory = _auto_memory(folders, top)
    has_memory = any(memory.glob("*.md"))
    return [
        *(discovery.of_path("Claude Code's memory", "claude-memory", memory) if has_memory else []),
        *discovery.of_markdown("Your own rules", list(filter(os.path.isfile, rules))),
    ]


def sessions(folders: Folders, top: Path) -> Iterator[Importable]:
    """The transcripts of sessions that ran in this clone, or in any of its worktrees."""
    clone = cache(_clone)
    for name, (title, inside) in _TRANSCRIPTS.items():
        paths = [
            path
            for path in _transcripts(_home(folders, HOSTS[name].name) / inside, name)
            if (folder := _ran_in(path, name)) and clone(folder) == clone(str(top))
        ]
        if paths:
            # A fork then usually follows its parent.
            paths.sort(key=os.path.getmtime)
            load = partial(transcript_import.load_files, paths, name)
            yield Importable(f"{title} sessions", name, paths, load)


def _home(folders: Folders, host: str) -> Path:
    place = adapters.named(host).place(folders)
    # Claude Code's list of servers lies outside its folder.
    return (place.hooks if host == "claude-code" and place.hooks else place.file).parent


def _auto_memory(folders: Folders, top: Path) -> Path:
    """All worktrees share that of the main one."""
    home = _home(folders, "claude-code")
    with suppress(NMemoryError):
        moved = user_files.read_object(home / "settings.json").get("autoMemoryDirectory")
        if moved and isinstance(moved, str):
            return folders.home / moved.removeprefix("~/")
    shared = Path(here.shared_folder) if (here := find(str(top))) else top
    main = shared.parent if shared.name == ".git" else top
    return home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(main)) / "memory"


def _transcripts(folder: Path, name: str) -> Iterator[Path]:
    with suppress(NMemoryError):
        yield from (it for it in found_in(folder, HOSTS[name]) if it.suffix != ".zst")


def _ran_in(path: Path, name: str) -> str:
    """The name of the folder around a transcript is no proof: /srv/a-b and /srv/a/b share one."""
    if name == "gemini-transcript":
        return gemini_folder(path)
    with suppress(NMemoryError), closing(user_files.json_lines(path)) as lines:
        for _, line, _ in islice(lines, _HEAD_LINES):
            if isinstance(line, dict) and (header := header_of(line)) and header.folder:
                return "" if header.is_subagent or "\0" in header.folder else header.folder
    return ""


def _clone(folder: str) -> str:
    """A folder that is in no repository stands for itself."""
    here = find(folder) if os.path.isabs(folder) else None
    return here.clone if here else os.path.normpath(folder)
