"""Reads a shell command line, and finds the files that it prints or changes.

It knows the usual programs, `cd` and redirections. It expands no variable and runs nothing, so a
file that a script or another program touches is not seen.
"""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice

from nmemory.system.slash_paths import normpath

_PRINTERS = ("cat", "sed", "head", "tail", "nl", "bat", "less", "awk", "grep", "rg", "get-content")
_WRITERS = ("tee", "set-content", "add-content")
_BEFORE_A_PROGRAM = ("sudo", "env", "time", "command", "then", "else", "do", "if", "{")
_IN_PLACE = r"-[nEprsz0-9]*i|--in-place"
_HERE_DOCUMENT = r"(?ms)(?<!<)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)"
# A comment, an operator or a word.
_TOKEN = r"""#.*|[&\d]?>[>&]?|[;&|()<\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()<>'"])+"""
# Any other backslash stays, as in a path on Windows.
_QUOTING = r"""'([^']*)'|"([^"]*)"|\\([ '"()])"""
_LONGEST_COMMAND = 4_000
_MOST_GLOBBED = 20


def files_of(command: str, cwd: str, has_moved: bool = False) -> dict[str, bool]:
    """Return the existing files that a command touched, each with whether it changed the file.

    With `has_moved`, `cwd` is where the command ended, which may be after its own `cd`.
    """
    files: dict[str, bool] = {}
    # One for each open subshell.
    folders = [cwd]
    for words, written, ending in _simple_commands(command):
        while words and (words[0] in _BEFORE_A_PROGRAM or "=" in words[0]):
            del words[0]
        program, *arguments = words or [""]
        program = os.path.basename(program).lower()
        names = [word for word in arguments if not word.startswith("-")]
        is_edit = program in _WRITERS or (
            program in ("sed", "perl") and any(re.match(_IN_PLACE, word) for word in arguments)
        )
        if is_edit or program in _PRINTERS:
            files |= {path: files.get(path) or is_edit for path in _existing(names, folders[-1])}
        files |= dict.fromkeys(_existing(written, folders[-1]), True)
        if program in ("cd", "pushd") and names:
            folders[-1] = _after_cd(folders[-1], names[0], has_moved and len(folders) == 1)
        if ending == "(":
            folders.append(folders[-1])
        elif ending == ")" and len(folders) > 1:
            folders.pop()
    return files


def _simple_commands(command: str) -> Iterator[tuple[list[str], list[str], str]]:
    """Yield each command's words, the files that it redirects to, and the operator after it."""
    if "<<" in command:
        command = re.sub(_HERE_DOCUMENT, r"\2", command)
    words: list[str] = []
    written: list[str] = []
    is_target = False
    for token in re.findall(_TOKEN, command[:_LONGEST_COMMAND].replace("\\\n", " ") + "\n"):
        is_redirection = token.lstrip("&0123456789").startswith(">")
        if token in ";&|()\n":
            yield words, written, token
            words, written = [], []
        elif not (is_redirection or token[0] in "#<"):
            is_quoted = not {"'", '"', "\\"}.isdisjoint(token)
            word = re.sub(_QUOTING, r"\1\2\3", token) if is_quoted else token
            (written if is_target else words).append(word)
        is_target = is_redirection


def _existing(names: list[str], folder: str) -> Iterator[str]:
    """Yield the paths of the files that these names or globs stand for in a folder."""
    for name in map(os.path.expanduser, filter(str.isprintable, names)):
        found = islice(glob.iglob(name, root_dir=folder), _MOST_GLOBBED) if "*" in name else [name]
        yield from filter(os.path.isfile, (normpath(os.path.join(folder, path)) for path in found))


def _after_cd(folder: str, target: str, may_be_there: bool) -> str:
    """Return the working folder after `cd target`, unchanged if that fails or has already run."""
    if may_be_there and f"{folder}/".endswith(f"/{normpath(target)}/".replace("../", "")):
        return folder
    moved = normpath(os.path.join(folder, os.path.expanduser(target)))
    return moved if os.path.isdir(moved) else folder
