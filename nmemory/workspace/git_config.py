"""Reads the remotes in git's configuration, by the rules of git-config(1) and without git."""

import os
from collections.abc import Iterator, Mapping
from typing import NamedTuple

# Git's own limit, which ends a loop of includes. Files that include several others each would
# still multiply, so the number of files is limited too.
_DEEPEST_INCLUDE = 10
_MOST_FILES = 200
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}


class Setting(NamedTuple):
    # The section and the key are in lower case; the subsection keeps its case.
    section: str
    subsection: str
    key: str
    value: str


def remotes(git_folder: str, shared: str, environ: Mapping[str, str]) -> dict[str, tuple[str, str]]:
    """Each remote's URL as it is written, and after `url.<base>.insteadOf`.

    `shared` differs from `git_folder` only in a linked worktree.
    """
    found = _Reader(git_folder, environ).all_settings(shared)
    rewrites = [it for it in found if (it.section, it.key) == ("url", "insteadof")]
    return {name: (url, _rewritten(url, rewrites)) for name, url in _urls(found)}


def settings(text: str) -> Iterator[Setting]:
    """The settings in one file. A line that git would refuse is skipped."""
    section = subsection = ""
    lines = iter(text.split("\n"))
    for line in map(str.lstrip, lines):
        while line.startswith("["):
            section, subsection, line = _header(line)
        key, has_value, value = line.partition("=")
        if has_value and key.rstrip().replace("-", "").isalnum():
            yield Setting(section, subsection, key.rstrip().lower(), _value(value, lines))


def text_of(path: str) -> str:
    """Empty if there is no such file, or it cannot be read."""
    try:
        if os.path.isfile(path):
            with open(path, encoding="utf-8", errors="surrogateescape") as file:
                return file.read().removeprefix("\ufeff").replace("\0", "")
    except OSError:
        pass
    return ""


class _Reader:
    def __init__(self, git_folder: str, environ: Mapping[str, str]) -> None:
        self._git_folder, self._environ = git_folder, environ
        self._files_read = 0
        # What `includeIf "hasconfig:remote.*.url:…"` tests. None until a file asks.
        self._remote_urls: list[str] | None = None

    def all_settings(self, shared: str) -> list[Setting]:
        found = self._everywhere(shared)
        if self._remote_urls is not None:
            self._remote_urls = [it.value for it in found if _is_url(it)]
            found = self._everywhere(shared)
        return found

    def _everywhere(self, shared: str) -> list[Setting]:
        """The system's, the user's, the repository's, the worktree's, then the environment's."""
        get, paths = self._environ.get, []
        if not _is_true(get("GIT_CONFIG_NOSYSTEM", "")):
            paths.append(get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
        if (chosen := get("GIT_CONFIG_GLOBAL")) is not None:
            paths.append(chosen)
        else:
            folder = get("XDG_CONFIG_HOME") or "~/.config"
            paths += map(self._expanded, (f"{folder}/git/config", "~/.gitconfig"))
        found = [it for path in (*paths, f"{shared}/config") for it in self._file(path)]
        if any(it.key == "worktreeconfig" and _is_true(it.value) for it in found):
            found += self._file(f"{self._git_folder}/config.worktree")
        count = get("GIT_CONFIG_COUNT", "")
        for n in range(min(int(count), len(self._environ)) if count.isdecimal() else 0):
            section, _, rest = get(f"GIT_CONFIG_KEY_{n}", "").partition(".")
            subsection, _, key = rest.rpartition(".")
            value = get(f"GIT_CONFIG_VALUE_{n}", "")
            found.append(Setting(section.lower(), subsection, key.lower(), value))
        return found

    def _file(self, path: str, depth: int = 0) -> Iterator[Setting]:
        self._files_read += 1
        if depth > _DEEPEST_INCLUDE or (depth and self._files_read > _MOST_FILES):
            return
        text = text_of(path)
        # Most of a user's files say nothing about remotes.
        is_relevant = any(word in text.lower() for word in ("url", "include", "worktreeconfig"))
        for it in settings(text) if is_relevant else ():
            if it.key == "path" and self._is_included(it, path):
                other = os.path.join(os.path.dirname(path), self._expanded(it.value))
                yield from self._file(other, depth + 1)
            else:
                yield it

    def _is_included(self, setting: Setting, path: str) -> bool:
        if setting.section != "includeif":
            return (setting.section, setting.subsection) == ("include", "")
        from nmemory.text.globs import matches

        condition, _, glob = setting.subsection.partition(":")
        if condition == "hasconfig" and glob.startswith("remote.*.url:"):
            self._remote_urls = self._remote_urls or []
            return any(matches(glob.partition(":")[2], url) for url in self._remote_urls)
        glob += "**" if glob.endswith("/") else ""
        if condition == "onbranch":
            branch = text_of(f"{self._git_folder}/HEAD").strip().partition("ref: refs/heads/")[2]
            return bool(branch) and matches(glob, branch)
        if condition not in ("gitdir", "gitdir/i"):
            return False
        if glob.startswith("./"):
            glob = os.path.dirname(os.path.realpath(path)) + glob[1:]
        glob = self._expanded(glob)
        glob = glob if glob.startswith("/") else f"**/{glob}"
        # The folder is known by its real path, and the glob may lead there through a link.
        globs, folder = (glob, os.path.realpath(glob)), os.path.realpath(self._git_folder)
        fold = str.lower if condition == "gitdir/i" else str
        return any(matches(fold(each), fold(folder)) for each in globs)

    def _expanded(self, path: str) -> str:
        if not path.startswith("~/"):
            return os.path.expanduser(path)
        home = self._environ.get("HOME")
        return home.rstrip("/") + path[1:] if home else ""


def _is_url(setting: Setting) -> bool:
    return (setting.section, setting.key) == ("remote", "url") and bool(setting.subsection)


def _urls(found: list[Setting]) -> Iterator[tuple[str, str]]:
    """Each remote's first URL, which is the one that git fetches from."""
    urls: dict[str, str] = {}
    for it in filter(_is_url, found):
        # An empty value clears those before it.
        urls[it.subsection] = it.value and (urls.get(it.subsection) or it.value)
    return ((name, url) for name, url in urls.items() if url)


def _rewritten(url: str, rewrites: list[Setting]) -> str:
    fitting = (it for it in rewrites if url.startswith(it.value))
    longest = max(fitting, key=lambda it: len(it.value), default=None)
    return longest.subsection + url[len(longest.value) :] if longest else url


def _header(line: str) -> tuple[str, str, str]:
    """The section and subsection of `[a "b"]` or the older `[a.b]`, and the rest of the line."""
    name, _, rest = line[1:].partition("]")
    if '"' not in name:
        section, _, subsection = name.strip().lower().partition(".")
        return section, subsection, rest.lstrip()
    section, _, quoted = line[1:].partition('"')
    subsection, chars = "", iter(quoted)
    for char in chars:
        if char == '"':
            break
        subsection += next(chars, "") if char == "\\" else char
    return section.strip().lower(), subsection, "".join(chars).partition("]")[2].lstrip()


def _value(text: str, further_lines: Iterator[str]) -> str:
    """Without its quotes, escapes and comment. A backslash at the end joins the next line."""
    if not any(char in text for char in '"\\#;'):
        return text.strip()
    value, spaces, is_quoted = "", "", False
    chars = iter(text)
    while char := next(chars, ""):
        if not is_quoted and char in "#;":
            break
        if not is_quoted and char.isspace():
            spaces += char if value else ""
            continue
        value, spaces = value + spaces, ""
        if char == '"':
            is_quoted = not is_quoted
        elif char != "\\":
            value += char
        elif escaped := next(chars, ""):
            value += _ESCAPES.get(escaped, escaped)
        else:
            chars = iter(next(further_lines, ""))
    return value


def _is_true(value: str) -> bool:
    return value.lower() not in ("", "0", "false", "no", "off")
