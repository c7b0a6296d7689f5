"""Knows which rules files each agent host loads by itself, so that it is not sent them again."""

import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from nmemory.system import os_calls
from nmemory.system.slash_paths import normpath, realpath
from nmemory.workspace.followed_files import read_text


class HostRules(NamedTuple):
    """What one host loads, as names parted by spaces. Of `a|b` it takes the first that exists."""

    # In the working folder and in each folder above it.
    names: str
    # Only if the repository has none of those files.
    otherwise: str = ""
    # Those of `names` that it also loads from a subfolder, once it works there.
    nested: str = ""
    # The variable that moves its own folder, that folder in HOME, and what it loads from there.
    home: tuple[str, str, str] = ("", "", "")
    # How many times `@path` may lead from a loaded file to another.
    hops: int = 0


_CLAUDE = "CLAUDE.md CLAUDE.local.md .claude/CLAUDE.md .claude/rules"
_CODEX = "AGENTS.override.md|AGENTS.md"
_COPILOT = ".github/copilot-instructions.md .github/instructions AGENTS.md"
# By a part of the name that the host gives as an MCP client, as in its adapter's `client`.
_HOSTS = {
    "claude-code": HostRules(
        _CLAUDE, "AGENTS.md", _CLAUDE, ("CLAUDE_CONFIG_DIR", ".claude", "CLAUDE.md rules"), 4
    ),
    "codex": HostRules(_CODEX, home=("CODEX_HOME", ".codex", _CODEX)),
    "gemini": HostRules("GEMINI.md", "", "GEMINI.md", ("", ".gemini", "GEMINI.md"), 5),
    "copilot": HostRules(
        f"{_COPILOT} CLAUDE.md GEMINI.md .claude/rules",
        home=("COPILOT_HOME", ".copilot", "copilot-instructions.md"),
    ),
    "visual studio code": HostRules(
        f"{_COPILOT} {_CLAUDE}",
        home=("", "", ".claude/CLAUDE.md .claude/rules .copilot/instructions"),
    ),
    "cursor": HostRules(".cursorrules .cursor/rules AGENTS.md CLAUDE.md", nested="AGENTS.md"),
    "opencode": HostRules(
        "AGENTS.md", "CLAUDE.md", home=("", "", ".config/opencode/AGENTS.md|.claude/CLAUDE.md")
    ),
}
# From these folders a host takes only the files with this ending.
_ENDINGS = {"/.cursor/rules/": ".mdc", "/.github/instructions/": ".instructions.md"}


def loaded_by(
    client: str, paths: Iterable[str], cwd: str, top: str, environ: Mapping[str, str]
) -> set[str]:
    """Return those of these real paths that a host loads by itself. An unknown host loads none."""
    name = next((name for name in _HOSTS if name in client.lower()), None)
    if name is None:
        return set()
    paths = [p for p in paths if all(p.endswith(end) for at, end in _ENDINGS.items() if at in p)]
    host, home = _HOSTS[name], os_calls.home(environ) or "/"
    above = [folder for folder in _upwards(cwd) if f"{folder}/".startswith(f"{top}/")]
    places = _existing(above, host.names)
    if not any(map(os.path.isfile, places)):
        places += _existing(above, host.otherwise)
    folders = {folder for path in paths for folder in _upwards(path)[1:]}
    places += _existing((f for f in folders if f.startswith(f"{top}/")), host.nested)
    variable, folder, names = host.home
    places += _existing([environ.get(variable) or os.path.join(home, folder)], names)
    latest = places
    for _ in range(host.hops):
        latest = list({path for file in latest for path in _included(file, home)} - set(places))
        places += latest
    starts = tuple(f"{realpath(place)}/" for place in places)
    # Claude Code also loads the index of its own memory.
    index = "/memory/MEMORY.md" if name == "claude-code" else "\0"
    return {path for path in paths if f"{path}/".startswith(starts) or path.endswith(index)}


def _upwards(path: str) -> list[str]:
    """List a path and the folders above it."""
    names = path.split("/")
    return ["/".join(names[:depth]) for depth in range(len(names), 1, -1)]


def _existing(folders: Iterable[str], names: str) -> list[str]:
    choices = (
        (os.path.join(folder, name) for name in choice.split("|"))
        for folder in folders
        for choice in names.split()
    )
    return [path for paths in choices if (path := next(filter(os.path.exists, paths), None))]


def _included(file: str, home: str) -> list[str]:
    """List the files that a file names as `@path` outside its code."""
    # Every other piece between backticks is code. Compiling a pattern would delay the hook.
    lines = "".join(read_text(file).split("```")[::2]).splitlines()
    prose = " ".join(piece for line in lines if "@" in line for piece in line.split("`")[::2])
    names = [word[1:].rstrip(".,;:)") for word in prose.split() if word[0] == "@"]
    paths = (
        f"{home}{n[1:]}" if n[:2] == "~/" else os.path.join(os.path.dirname(file), n) for n in names
    )
    return [normpath(path) for path in paths if os.path.isfile(path)]
