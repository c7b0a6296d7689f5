"""Holds all that differs between Linux, macOS and Windows. No other module asks which it is."""

# `signal` only wraps this built-in module in enums, which take 2% of a quick verb's time to make.
import _signal as signal  # type: ignore[import-not-found]
import errno
import os
import stat
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from typing import IO

from nmemory.system import debug

if sys.platform == "win32":
    import _winapi
    import msvcrt

    # Or Windows would run a git.exe that lies in the checkout, before the one on PATH.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"
else:
    import fcntl

IS_WINDOWS = sys.platform == "win32"
HOME_VARIABLE = "USERPROFILE" if IS_WINDOWS else "HOME"
COMMAND_NAME = "nmemory.exe" if IS_WINDOWS else "nmemory"
SHELL = "powershell" if IS_WINDOWS else "bash"
EDITOR = "notepad" if IS_WINDOWS else "vi"
# Flags for `os.open`: follow no symbolic link, and wait for no named pipe.
PLAIN_FILE_ONLY = 0 if IS_WINDOWS else os.O_NOFOLLOW | os.O_NONBLOCK
# Windows lets nobody else read a locked byte, so the lock is on one far past the file's end.
_LOCKED_BYTE = 1 << 30
_MAY_QUERY = 0x1000
_GO_BETWEENS = ("nmemory", "python", "cmd", "powershell", "pwsh", "bash", "sh")
_MARK_PASTES, _PLAIN_PASTES = b"\x1b[?2004h", b"\x1b[?2004l"
_PASTE_STARTS, _PASTE_ENDS = b"\x1b[200~", b"\x1b[201~"


def home(environ: Mapping[str, str]) -> str:
    """Return the user's home folder, spelled with `/`, or an empty text if it is not set."""
    return environ.get(HOME_VARIABLE, "").replace(os.sep, "/")


def apps_folder(environ: Mapping[str, str]) -> str | None:
    """Return the folder of desktop programs' settings on Windows or macOS, or else None."""
    if IS_WINDOWS:
        return environ.get("APPDATA") or f"{home(environ)}/AppData/Roaming"
    return f"{home(environ)}/Library/Application Support" if sys.platform == "darwin" else None


def is_our_command(path: str) -> bool:
    """Return whether a path names the `nmemory` command."""
    return os.path.normcase(os.path.basename(path)) in ("nmemory", COMMAND_NAME)


def split_command(line: str) -> list[str]:
    """Return the words of a command line. On Windows a backslash is a part of a path."""
    import shlex

    return shlex.split(line.replace(os.sep, "/"))


def join_command(words: list[str]) -> str:
    """Return a command line for a host's shell. On Windows that is Git Bash, PowerShell or cmd."""
    import shlex

    def for_windows(word: str) -> str:
        if word and all(char.isalnum() or char in "_-./:=" for char in word):
            return word
        # The quote comes after the drive, since PowerShell runs no line that starts with one.
        drive, rest = os.path.splitdrive(word.replace(os.sep, "/"))
        # Only cmd lacks single quotes, but the others would expand `$` inside double ones.
        return drive + (shlex.quote(rest) if {"$", "`", '"'} & set(rest) else f'"{rest}"')

    return " ".join(map(for_windows if IS_WINDOWS else shlex.quote, words))


def open_private(path: str, flags: int) -> int:
    """Return a descriptor of a file opened in binary mode. A new file gets permissions 0600."""
    return os.open(path, flags | getattr(os, "O_BINARY", 0), 0o600)


def lock(handle: int, *, wait: bool) -> bool:
    """Lock an open file until it is closed. Return False if another process has the lock."""
    if sys.platform == "win32":
        while not (is_locked := _lock_far_byte(handle)) and wait:
            time.sleep(0.002)
        return is_locked
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


def unlink_open(file: IO[bytes]) -> None:
    """Delete a file that this process has open. On Windows, that closes it first."""
    if IS_WINDOWS:
        file.close()
    os.unlink(file.name)


@contextmanager
def reading_beside_sqlite(path: str) -> Iterator[IO[bytes]]:
    """Open a file that SQLite has open too, without disturbing SQLite's locks."""
    if IS_WINDOWS:
        # A file that stayed open could never be deleted.
        with open(path, "rb", 0) as file:
            yield file
    else:
        status = os.stat(path)
        yield _open_for_good(path, status.st_dev, status.st_ino)


@cache
def _open_for_good(path: str, device: int, inode: int) -> IO[bytes]:
    """Open a file once and never close it, since closing would drop SQLite's POSIX locks."""
    return open(os.open(path, os.O_RDONLY), "rb", 0, closefd=False)


def sync(path: str) -> None:
    """Flush a file, or the names in a folder, to disk. Windows cannot do so for a folder."""
    handle = os.open(path, os.O_RDWR if IS_WINDOWS else os.O_RDONLY)
    try:
        if sys.platform == "darwin":
            # Its fsync stops at the drive's cache. Some file systems have nothing better.
            with debug.ignoring(OSError):
                fcntl.fcntl(handle, fcntl.F_FULLFSYNC)
                return
        os.fsync(handle)
    finally:
        os.close(handle)


def make_blocking(stream: int) -> None:
    """Put a file descriptor in blocking mode, except on Windows."""
    if not IS_WINDOWS:
        os.set_blocking(stream, True)


def is_watchable_pipe(stream: int) -> bool:
    """Return whether a descriptor is a POSIX pipe, whose closing an event loop can detect."""
    return not IS_WINDOWS and stat.S_ISFIFO(os.fstat(stream).st_mode)


def takes_at_once(stream: int, size: int) -> bool:
    """Return whether it is sure that a write of so many bytes to a stream will not wait."""
    import select

    return not IS_WINDOWS and size <= select.PIPE_BUF and any(select.select([], [stream], [], 0))


def is_broken_pipe(error: Exception) -> bool:
    """Return whether a write failed for lack of a reader. Windows calls that a bad argument."""
    is_invalid = isinstance(error, OSError) and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_invalid)


def changed_ns(status: os.stat_result) -> int:
    """Return a file's last change in nanoseconds: its ctime, or on Windows its mtime."""
    # On Windows, ctime is when the file was made.
    return status.st_mtime_ns if IS_WINDOWS else status.st_ctime_ns


def copy_owner_and_mode(like: os.stat_result, handle: int) -> None:
    """Give an open file the owner and permissions of another. On Windows, do nothing."""
    if sys.platform != "win32":
        with debug.ignoring(PermissionError):
            os.fchown(handle, like.st_uid, like.st_gid)
        os.fchmod(handle, like.st_mode & 0o7777)


def is_own(handle: int) -> bool:
    """Return whether an open file belongs to this user. Python knows no owners on Windows."""
    return sys.platform == "win32" or os.fstat(handle).st_uid == os.geteuid()


def free_bytes(path: str) -> int:
    """Return the space that this user may still fill on the disk that holds a path."""
    from shutil import disk_usage

    return disk_usage(os.path.dirname(path)).free


def is_running(process: int) -> bool:
    try:
        if sys.platform == "win32":
            # There, `os.kill` with 0 would send Ctrl-C.
            handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, process)
            is_active = _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
            _winapi.CloseHandle(handle)
            return is_active
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def starter() -> int:
    """Return the id of the process that started this one, passing over a shell in between."""
    if sys.platform == "win32":
        return _windows_starter()
    parent = os.getppid()
    # Only Linux has /proc. On macOS, `sh -c` gives its place to a simple command anyway.
    with suppress(OSError), open(f"/proc/{parent}/stat", "rb") as file:
        name, _, rest = file.read().partition(b"(")[2].rpartition(b")")
        if name in (b"sh", b"dash", b"bash", b"zsh"):
            return int(rest.split()[1])
    return parent


def kill_group(process: int) -> None:
    """Kill a process and the rest of its process group, if they still run."""
    if sys.platform == "win32":
        from subprocess import run

        run(["taskkill", "/F", "/T", "/PID", str(process)], capture_output=True, check=False)
        return
    with suppress(ProcessLookupError):
        os.killpg(process, signal.SIGKILL)


def exit_cleanly_when_stopped() -> None:
    """Make SIGTERM and SIGHUP raise SystemExit, so that every `finally` removes its files."""

    def stop(number: int, _: object) -> None:
        # A second signal, as when a terminal closes, must not cut the cleaning up short.
        if not isinstance(sys.exception(), SystemExit):
            sys.exit(128 + number)

    for number in (signal.SIGTERM, signal.SIGBREAK if IS_WINDOWS else signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)


def read_key(terminal: int) -> str | None:
    """Read one key without Enter or echo, or return None at the end of input."""
    # Ctrl-C still interrupts. An arrow key and pasted text, which open with Escape, give "", so
    # that none of their letters is taken for a key.
    if sys.platform == "win32":
        # There, they come as several keys at once.
        keys = msvcrt.getwch()
        time.sleep(0.05)
        while msvcrt.kbhit() or keys in ("\x00", "\xe0"):
            keys += msvcrt.getwch()
        if keys == "\x03":
            raise KeyboardInterrupt
        return None if keys in ("\x04", "\x1a") else keys if len(keys) == 1 else ""
    import select
    import termios
    import tty

    former_mode = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSANOW)
        os.write(sys.stdout.fileno(), _MARK_PASTES)
        key = os.read(terminal, 1)
        if key != b"\x1b":
            return None if key in (b"", b"\x04") else key.decode(errors="ignore")
        sequence = bytearray(key)
        while True:
            # Over a slow link a paste comes in pieces, with pauses between them.
            is_pasting = sequence.startswith(_PASTE_STARTS) and _PASTE_ENDS not in sequence
            is_ready = select.select([terminal], [], [], 5 if is_pasting else 0.05)[0]
            if not (is_ready and (more := os.read(terminal, 1 << 16))):
                return ""
            sequence += more
    finally:
        # The terminal may be gone.
        with debug.ignoring(OSError, termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, former_mode)
            os.write(sys.stdout.fileno(), _PLAIN_PASTES)


def host_name() -> str:
    """Return this machine's short name, for people to recognise. A laptop's may change."""
    name = os.environ.get("COMPUTERNAME", "") if IS_WINDOWS else os.uname().nodename
    return name.lower().partition(".")[0]


def machine_id() -> str:
    """Return Linux's id of this machine, which outlasts its name, or "" on other systems."""
    with suppress(OSError), open("/etc/machine-id", errors="replace") as file:
        return file.read().strip()
    return ""


if sys.platform == "win32":

    def _lock_far_byte(handle: int) -> bool:
        position = os.lseek(handle, 0, os.SEEK_CUR)
        os.lseek(handle, _LOCKED_BYTE, os.SEEK_SET)
        try:
            msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            os.lseek(handle, position, os.SEEK_SET)
        return True

    def _windows_starter() -> int:
        """Return the nearest ancestor that is no shell, and no launcher of this program."""
        from ctypes import byref, c_size_t, c_void_p, create_unicode_buffer, sizeof, windll

        # It starts from this process, since `os.getppid` needs a call that Wine lacks.
        process, path, facts = os.getpid(), create_unicode_buffer(1024), (c_size_t * 6)()
        # Ids are used again, so the chain of parents may be a circle.
        for depth in range(9):
            handle = c_void_p(windll.kernel32.OpenProcess(_MAY_QUERY, False, process))
            is_known = windll.psapi.GetProcessImageFileNameW(handle, path, len(path))
            windll.ntdll.NtQueryInformationProcess(handle, 0, byref(facts), sizeof(facts), None)
            windll.kernel32.CloseHandle(handle)
            name = os.path.basename(path.value).lower().removesuffix(".exe")
            if depth and not (is_known and name in _GO_BETWEENS):
                break
            # The last field of PROCESS_BASIC_INFORMATION is the parent's id.
            process = facts[-1]
        return process
