"""Tells what a Markdown file is for, and which files it governs, by its path and header."""

import re
from pathlib import Path
from typing import Literal

from nmemory.store.imported_files import When
from nmemory.system.slash_paths import slashed
from nmemory.text.front_matter import FrontMatter
from nmemory.workspace.repositories import top_of

Genre = Literal["rules", "guide", "record", "template", "notes"]

# An agent's rules for the folder that the file, or the hidden folder around it, lies in.
_FOLDER_RULES = re.compile(
    r"/(?:(?:\.claude\d?/|\.codex/|\.gemini/)?(?:claude|agents?|gemini|qwen|warp)(?:\.\w+)?\.md"
    r"|\.(?:cursor|windsurf|cline|roo)rules|(?:\.github/)?copilot-instructions\.md"
    r"|\.junie/guidelines\.md)$"
)
# One of several files of rules, each on a subject of its own.
_SUBJECT_RULES = re.compile(
    r"/(?:\.\w+/(?:rules[\w-]*|steering|instructions)/.+|\.clinerules/.+"
    r"|[^/]+\.(?:mdc|instructions\.md))$"
)
_BY_NAME: dict[Genre, str] = {
    "template": r"/(?:[^/]*[-_. ])?templates?(?:\.\w+|/[^/]+)$",
    "guide": r"/(?:contributing|conventions|(?:code|coding)?[-_]?style[-_]?(?:guide)?"
    r"|(?:coding[-_])?(?:standards|guidelines))(?:[-_.][\w-]+)?\.\w+$",
    "record": r"/(?:adrs?|(?:architecture[-_])?decisions|decision[-_]records)/"
    r"(?!readme\.|index\.)[^/]+$|/adr[-_]?\d[^/]*$",
}
_EVERYTHING = {"*", "**", "**/*", "**/**", "*.*", "**/*.*"}


def genre_of(path: Path) -> Genre:
    if _rules_folder(path) or path.name == "SKILL.md":
        return "rules"
    name = _spelled(path)
    return next((genre for genre, regex in _BY_NAME.items() if re.search(regex, name)), "notes")


def is_for_whole_folder(path: Path) -> bool:
    """Return whether a file has a folder's general rules, as CLAUDE.md does."""
    return bool(_rules_folder(path)) and not _SUBJECT_RULES.search(_spelled(path))


def when_given(path: Path, header: FrontMatter) -> When:
    """Return when a rules file is meant to reach an agent, as its front matter or place says."""
    mode = (header.text("inclusion", "trigger") or "").lower()
    if mode == "manual" or path.name == "SKILL.md":
        return "by_hand"
    # Cursor leaves such a rule to the agent if it has a description, and else to the user.
    if header.text("alwaysapply") and not (header.is_set("alwaysapply") or header.globs):
        return "on_request" if header.text("description") else "by_hand"
    return "on_request" if mode in ("auto", "model_decision") else "always"


def applies_to(path: Path, header: FrontMatter) -> tuple[str, ...]:
    """Return the globs that a rules file governs, from the repository's top; none if all files."""
    folder = _rules_folder(path)
    if folder is None:
        return ()
    is_always = (header.text("inclusion", "trigger") or "").lower() in ("always", "always_on")
    globs = [] if is_always or header.is_set("alwaysapply") else header.globs
    if _EVERYTHING.intersection(globs) and not any(glob.startswith("!") for glob in globs):
        globs = []
    top = top_of(str(folder))
    if top is None or (nested := folder.resolve().relative_to(top).as_posix()) == ".":
        return tuple(globs)
    literal = re.sub(r"[*?\[]", r"\\\g<0>", nested)
    return tuple(_inside(literal, glob) for glob in globs) or (f"{literal}/**",)


def _rules_folder(path: Path) -> Path | None:
    """Return the folder that a rules file governs, or None if it is no rules file."""
    name = _spelled(path)
    found = _SUBJECT_RULES.search(name) or _FOLDER_RULES.search(name)
    folder = found and (path.parent.resolve() / path.name).parents[found[0].count("/") - 1]
    # Below the top, `docs/agents.md` is a page about agents.
    is_page = found and re.fullmatch(r"/\w[\w.]+md", found[0]) and not path.name[:4].isupper()
    return None if is_page and top_of(str(folder)) not in (None, slashed(str(folder))) else folder


def _inside(folder: str, glob: str) -> str:
    sign, own = ("!", glob[1:]) if glob.startswith("!") else ("", glob)
    if own.startswith(f"{folder}/"):
        return glob
    depth = "" if "/" in own.rstrip("/") else "**/"
    return f"{sign}{folder}/{depth}{own.lstrip('/')}"


def _spelled(path: Path) -> str:
    """Resolve a path's folder but not its name: CLAUDE.md is often a link to another name."""
    return (path.parent.resolve() / path.name).as_posix().lower()
