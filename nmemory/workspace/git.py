"""Runs git as a child process, for a checkout's history, settings and refs.

Arguments are constants or paths in the checkout, and objects are asked for on stdin by the ids
that git gave, so no stored text reaches git.
"""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from nmemory.records.errors import NMemoryError
from nmemory.system import debug
from nmemory.workspace import checkout_files

MOST_COMMITS = 20_000
_MOST_UNTRACKED = 2_000
# The seconds that git may take while a hook or a write waits for it.
QUICK = 3
# In place of a blob's id: the file as it is in the working tree.
WORKING = "working"

_CHANGES = ("--raw", "-z", "-l10000", "--no-abbrev", "--relative", "--no-color")
_LOG = (
    *("-c", "log.showRoot=true", "log", "--topo-order", f"--max-count={MOST_COMMITS}"),
    *("--diff-merges=first-parent", "--no-show-signature", "--encoding=UTF-8"),
    *("--format=%H %ct %s", *_CHANGES),
)
# Git sets these for its hooks, and they would lead to another repository or index.
# With GIT_CONFIG, `git config` would read one file alone.
_UNSET = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_CONFIG")
# A partial clone must not fetch what it lacks, and a scan must not lock the index.
_SET = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class FileVersion(NamedTuple):
    """A file's path with its git blob id, or with `WORKING` for the copy now on disk."""

    path: str
    blob: str


class Change(NamedTuple):
    """What became of one file. `old` is None if it was added, and `new` if it was deleted."""

    old: FileVersion | None
    new: FileVersion | None


class Commit(NamedTuple):
    # None for the changes that are not committed yet.
    id: str | None
    # In microseconds, like every time here.
    time: int
    subject: str
    changes: list[Change]


class Git:
    """Runs read-only git commands in one folder, with paths relative and limited to it."""

    def __init__(self, folder: str, environ: Mapping[str, str], timeout: int | None = None) -> None:
        self._folder, self._timeout = folder, timeout
        self._environ = {name: environ[name] for name in environ if name not in _UNSET} | _SET
        self._objects: subprocess.Popen[bytes] | None = None

    def query(self, *arguments: str) -> str:
        """Run a read-only git command with this folder as `--git-dir`, and return its output."""
        # Naming the folder lets git read a checkout of another user, as containers often mount one.
        # Exit status 1 means that there is no such value, and gives no output.
        return self._run(f"--git-dir={self._folder}", *arguments, worst_status=1)

    def is_shallow(self) -> bool:
        return self._run("rev-parse", "--is-shallow-repository").strip() == "true"

    def user_name(self) -> str:
        """Return git's `user.name`, or an empty text if none is set or git cannot be run."""
        with debug.ignoring(NMemoryError):
            name = self._run("config", "user.name", worst_status=1)
            return name.strip().encode(errors="replace").decode()
        return ""

    def tracked(self) -> list[str]:
        return self._files()

    def ignored_folders(self) -> list[str]:
        paths = self._files("--others", "--ignored", "--exclude-standard", "--directory")
        return [path for path in paths if path.endswith("/")]

    def ignored(self, paths: Iterable[str]) -> set[str]:
        """Return those of these paths, present or not, that git ignores and does not track."""
        # With the index, a path in a submodule would be an error.
        command = ("check-ignore", "--no-index", "--stdin", "-z")
        given = b"".join(os.fsencode(f"./{path}\0") for path in set(paths))
        matched = self._run(*command, given=given, worst_status=1).split("\0")[:-1]
        tracked = self.tracked() if matched else ()
        return {path.removeprefix("./") for path in matched}.difference(tracked)

    def unchanged_files(self, ref: str, folder: str) -> set[str]:
        """Return a folder's files that are identical in the working tree and in a git ref."""
        asked = ("-z", "--name-only", ref, "--", f"{folder}/")
        listed = self._run("ls-tree", *asked)
        changed = self._run("diff", "--no-renames", *asked)
        return set(listed.split("\0")) - set(changed.split("\0"))

    def history(self, *only_paths: str) -> list[Commit]:
        """Return the commits, oldest first, and then one for the changes that are not committed."""
        # A merge follows the commits that it brought.
        commits, pending = [], []
        paths = ("--", *(f":(literal){path}" for path in only_paths))
        if self._run("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--"):
            commits = _commits(self._with_renames(_LOG, paths))[::-1]
            fields = iter(self._with_renames(("diff", *_CHANGES), paths).split("\0"))
            changes = [_change(field, fields) for field in fields if field]
            pending = [Change(old, new and new._replace(blob=WORKING)) for old, new in changes]
        untracked = self._files("--others", "--exclude-standard", *paths)
        pending += (Change(None, FileVersion(new, WORKING)) for new in untracked[:_MOST_UNTRACKED])
        return [*commits, Commit(None, 1 << 62, "", pending)]

    def read(self, version: FileVersion) -> bytes | None:
        """Return a file version's bytes from git or disk, or None if missing or over 8 MiB."""
        if version.blob == WORKING:
            return checkout_files.read(self._folder, version.path)
        if not version.blob:
            return None
        self._objects = process = self._objects or self._start("cat-file", "--batch")
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), f"{version.blob}\n".encode())
        header = process.stdout.readline().split()
        if len(header) == 3 and int(header[2]) <= checkout_files.LARGEST_FILE:
            return process.stdout.read(int(header[2]) + 1)[:-1]
        # It is too large, or a partial clone lacks it and git may have exited. Start another.
        self.close()
        return None

    def close(self) -> None:
        if self._objects:
            with self._objects:
                self._objects.kill()
        self._objects = None

    def _files(self, *options: str) -> list[str]:
        return self._run("ls-files", "-z", *options).split("\0")[:-1]

    def _with_renames(self, command: Iterable[str], paths: Iterable[str]) -> str:
        """Run a git log or diff that detects renames, or only exact ones if that fails."""
        with debug.ignoring(NMemoryError):
            return self._run(*command, "-M", "HEAD", *paths)
        return self._run(*command, "-M100%", "HEAD", *paths)

    def _run(self, *arguments: str, given: bytes = b"", worst_status: int = 0) -> str:
        with self._start(*arguments, errors=subprocess.PIPE) as process:
            try:
                output, errors = process.communicate(given, timeout=self._timeout)
            except subprocess.TimeoutExpired:
                process.kill()
                raise _failed("it gave no answer in time") from None
        if not 0 <= process.returncode <= worst_status:
            raise _failed(errors.decode(errors="replace").rpartition("fatal:")[2])
        return os.fsdecode(output)

    def _start(self, *arguments: str, errors: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self._folder,
                env=self._environ,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        except OSError as error:
            raise NMemoryError(
                "no_git",
                f"git could not be started ({error.strerror}).",
                "Install git, or put it on PATH. Recall works without it, but follows no renames.",
            ) from None


def _failed(cause: str) -> NMemoryError:
    hint = "This needs git 2.31 or later, and a clone that holds the folders of past commits."
    return NMemoryError("git_failed", f"git failed ({' '.join(cause.split())[:300]}).", hint)


def _commits(log: str) -> list[Commit]:
    commits: list[Commit] = []
    fields = iter(log.split("\0"))
    for field in fields:
        if field.startswith((":", "\n:")):
            commits[-1].changes.append(_change(field, fields))
        elif field.strip():
            name, time, subject = field.lstrip("\n").split(" ", 2)
            subject = subject.encode(errors="replace").decode()
            commits.append(Commit(name, int(time or 0) * 10**6, subject, []))
    return commits


def _change(header: str, fields: Iterator[str]) -> Change:
    """Parse one entry of git's raw diff, whose one or two paths are the next fields."""
    old_mode, new_mode, old_blob, new_blob, status = header.lstrip("\n:").split()
    old_path = next(fields)
    new_path = next(fields) if status[0] in "RC" else old_path
    # Other modes are those of symbolic links and submodules.
    old = FileVersion(old_path, old_blob if old_mode.startswith("100") else "")
    new = FileVersion(new_path, new_blob if new_mode.startswith("100") else "")
    return Change(None if status[0] in "AC" else old, None if status == "D" else new)
