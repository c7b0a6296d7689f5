"""Gives an agent the imported rules files that its host does not load: each whole, or by name.

A file's text is read from the file. The store only says which of its lines must stay out.
"""

import os
from collections.abc import Callable, Container, Iterable
from functools import cached_property
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.records.replies import Reply, optional, to_text
from nmemory.store import imported_files
from nmemory.store.imported_files import ImportedFile, Layout
from nmemory.store.transaction import Transaction
from nmemory.system import os_calls
from nmemory.system.slash_paths import normpath, realpath
from nmemory.workspace import followed_files

# In characters, beside the room for notes.
ROOM = 3_000
_LONGEST_HEADING = 60


class HostRules(NamedTuple):
    """Which rules files, such as CLAUDE.md, a host loads by itself. `a|b` means a, or else b."""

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


class GivenFile(NamedTuple):
    """A rules file as an agent gets it: with its text, or else with as many headings as fit."""

    path: str
    applies_to: Iterable[str] = ()
    text: str | None = None
    headings: Iterable[str] = ()
    # It is meant to be read only when its subject comes up.
    on_request: bool = False
    is_suspect: bool = False
    # The notes that `text` holds.
    capsules: tuple[int, ...] = ()

    def reply(self) -> Reply:
        return {"path": self.path} | optional(
            applies_to=list(self.applies_to),
            on_request=self.on_request,
            text=self.text,
            headings=list(self.headings),
            reads_like_an_order=self.is_suspect,
        )


class DueFile(NamedTuple):
    """An imported rules file to give an agent, with its absolute path and its parsed layout."""

    file: ImportedFile
    path: str
    layout: Layout


class RulesFiles:
    """Chooses which of a checkout's imported rules files to give an agent, and fits their text."""

    def __init__(self, context: Context, tx: Transaction, fence: Fence = EVERYTHING) -> None:
        self._context, self._tx = context, tx
        projects = context.project, context.roots.repository_project
        followed = imported_files.of_projects(tx, projects)
        followed = [file for file in followed if fence.admits(file.project) and not file.takes]
        self._files = followed_files.locate(context.roots, followed)
        self.has_any = any(file.layout for file, _ in self._files)

    @cached_property
    def _top(self) -> str:
        roots = self._context.roots
        top = followed_files.checkout_top(roots, roots.repository_project or "")
        return top or realpath(roots.top or "/")

    @cached_property
    def _loaded(self) -> list[ImportedFile]:
        """Return the imported files that the host already puts in the agent's context itself."""
        paths = [path for _, path in self._files]
        loaded = _loaded_by_host(self._context, paths, self._top) if paths else set()
        return [file for file, path in self._files if path in loaded]

    def not_for_prompts(self) -> set[int]:
        """Return ids of notes not to add to a prompt: from files the host loads or users invoke."""
        by_hand = [file for file, _ in self._files if file.layout and file.layout.when == "by_hand"]
        return imported_files.notes_of(self._tx, self._loaded + by_hand) if self._files else set()

    def not_for_files(self, touched: Container[str]) -> set[int]:
        """Return ids of notes not to show as an agent opens files: their own, and rules files'."""
        files = [file for file, path in self._files if file.layout or path in touched]
        return imported_files.notes_of(self._tx, files) if files else set()

    def for_session(self) -> list[DueFile]:
        """Return the rules files for the whole working folder that the host does not load."""
        folder = self._from_top(self._context.cwd or self._top)
        return self._due(lambda globs: not globs or bool(folder and _covers(globs, [folder])))

    def for_files(self, touched: Iterable[str]) -> list[DueFile]:
        """Return the rules files whose globs match a `touched` path and the host does not load."""
        paths = [path for path in map(self._from_top, touched) if path]
        return self._due(lambda globs: bool(globs) and _covers(globs, paths))

    def for_bootstrap(self) -> list[GivenFile]:
        """Return the rules files for a session's start: in full if they apply and fit, or named."""
        session = self.for_session()
        given, left_out = self.fitting(session, ROOM, lambda file: len(to_text(file.reply())))
        scoped = [rules for rules in self._due(bool) if rules not in session]
        return given + list(map(self._named, left_out + scoped))

    def fitting(
        self,
        due: list[DueFile],
        room: int,
        size: Callable[[GivenFile], int],
        shown: Iterable[int] = (),
    ) -> tuple[list[GivenFile], list[DueFile]]:
        """Fit rules files into `room` characters; return those given and those left out.

        Names come first, then the texts that fit, then the headings of the other files.
        Text that the agent has had from the host, the session or an earlier file stays out.
        """
        if not due:
            return [], []
        had = {*shown, *imported_files.notes_of(self._tx, self._loaded)}
        given = []
        for file in map(self._named, due):
            if size(file) > room:
                break
            given.append(file)
            room -= size(file)
        outlines = {}
        for place, rules in enumerate(due[: len(given)]):
            whole, headings = self._read(rules, had)
            if whole and (extra := size(whole) - size(given[place])) <= room:
                given[place], room = whole, room - extra
                had.update(whole.capsules)
            else:
                outlines[place] = headings
        for done, (place, headings) in enumerate(outlines.items()):
            bare, share = size(given[place]), room // (len(outlines) - done)
            for count in range(1, len(headings) + 1):
                if size(longer := given[place]._replace(headings=headings[:count])) > bare + share:
                    break
                given[place] = longer
            room -= size(given[place]) - bare
        return [file for file in given if file.text != ""], due[len(given) :]

    def _due(self, is_wanted: Callable[[Iterable[str]], bool]) -> list[DueFile]:
        """Return the rules files that the host does not load and whose globs pass `is_wanted`."""
        due = [
            DueFile(file, path, file.layout)
            for file, path in self._files
            if file.layout and file.layout.when != "by_hand" and is_wanted(file.layout.globs)
            if followed_files.is_plain_file(path) and file not in self._loaded
        ]
        return sorted(due, key=lambda rules: (rules.layout.genre == "guide", rules.path.count("/")))

    def _named(self, rules: DueFile) -> GivenFile:
        """Describe a rules file by its path and globs only, without its text."""
        path, layout = self._from_top(rules.path) or rules.path, rules.layout
        return GivenFile(path, layout.globs, on_request=layout.when == "on_request")

    def _read(self, rules: DueFile, had: set[int]) -> tuple[GivenFile | None, list[str]]:
        """Return a rules file without its outdated or already shown lines, and its headings.

        The file is None if it changed since its import, or is one that the agent must ask for.
        """
        layout, text = rules.layout, followed_files.unchanged_text(rules.file, rules.path)
        if text is None:
            return None, []
        capsules = (block[0] for block in layout.blocks)
        current = imported_files.with_state(self._tx, capsules, is_barred=False) - had
        if layout.is_masked:
            from nmemory.safety.private_blocks import blank_private

            text = blank_private(text)[0]
        lines = dict(list(enumerate(text.split("\n"), 1))[layout.first_line - 1 :])
        for capsule, first, last in layout.blocks:
            for number in () if capsule in current else range(first, last + 1):
                lines.pop(number, None)
        parts = ["\n".join(lines.values()).strip(), *(lines.get(n, "") for n in layout.headings)]
        if layout.is_masked:
            from nmemory.safety.secrets.masking import mask

            parts = [mask(part)[0] for part in parts]
        # Where not all fit, the outer headings say most.
        headings = [heading for heading in parts[1:] if heading]
        headings.sort(key=lambda line: len(line) - len(line.lstrip("#")))
        whole = self._named(rules)._replace(
            text=parts[0] if current else "", is_suspect=layout.is_suspect, capsules=tuple(current)
        )
        titles = [heading.strip("# \t\xa0")[:_LONGEST_HEADING] for heading in headings]
        return None if whole.on_request and current else whole, titles

    def _from_top(self, path: str) -> str:
        """Return a path relative to the checkout's top folder, or "" if it is not below that."""
        real = realpath(path)
        return real.removeprefix(f"{self._top}/") if real.startswith(f"{self._top}/") else ""


def _covers(globs: Iterable[str], paths: list[str]) -> bool:
    from nmemory.text.scopes import Scope

    return any(map(Scope(globs).covers, paths))


def _loaded_by_host(context: Context, paths: list[str], top: str) -> set[str]:
    """Return the paths of the rules files that the calling host loads itself; none if unknown."""
    name = next((name for name in _HOSTS if name in context.client.lower()), None)
    if name is None:
        return set()
    paths = [p for p in paths if all(p.endswith(end) for at, end in _ENDINGS.items() if at in p)]
    host, environ = _HOSTS[name], context.environ
    home, cwd = os_calls.home(environ) or "/", realpath(context.cwd or "/")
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
    """List the existing files that a rules file includes as `@path`, outside code spans."""
    # Every other piece between backticks is code. Compiling a pattern would delay the hook.
    lines = "".join(followed_files.read_text(file).split("```")[::2]).splitlines()
    prose = " ".join(piece for line in lines if "@" in line for piece in line.split("`")[::2])
    names = [word[1:].rstrip(".,;:)") for word in prose.split() if word[0] == "@"]
    folder = os.path.dirname(file)
    paths = (home + name[1:] if name[:2] == "~/" else os.path.join(folder, name) for name in names)
    return [normpath(path) for path in paths if os.path.isfile(path)]
