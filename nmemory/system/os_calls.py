"""Makes every call that only a POSIX system has. A port to another system starts here."""

# `signal` only wraps this built-in module in enums, which take 2% of a quick verb's time to make.
import _signal as signal  # type: ignore[import-not-found]
import fcntl
import os
import sys
from contextlib import suppress

from nmemory.system import debug

read_at = os.pread
_MARK_PASTES, _PLAIN_PASTES = b"\x1b[?2004h", b"\x1b[?2004l"
_PASTE_STARTS, _PASTE_ENDS = b"\x1b[200~", b"\x1b[201~"


def lock(handle: int, *, wait: bool) -> bool:
    """Lock an open file until it is closed. Return False if another process has the lock."""
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


def sync(path: str) -> None:
    """Flush a file, or the names in a folder, to disk."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def copy_owner_and_mode(like: os.stat_result, handle: int) -> None:
    with debug.ignoring(PermissionError):
        os.fchown(handle, like.st_uid, like.st_gid)
    os.fchmod(handle, like.st_mode & 0o7777)


def is_own(handle: int) -> bool:
    """Return whether an open file belongs to the user who runs this process."""
    return os.fstat(handle).st_uid == os.geteuid()


def free_bytes(path: str) -> int:
    """Return the space that this user may still fill on the disk that holds a path."""
    status = os.statvfs(path)
    return status.f_bavail * status.f_frsize


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def starter() -> int:
    """Return the id of the process that started this one, passing over a shell in between."""
    parent = os.getppid()
    # Only Linux has /proc. On macOS, `sh -c` gives its place to a simple command anyway.
    with suppress(OSError), open(f"/proc/{parent}/stat", "rb") as file:
        name, _, rest = file.read().partition(b"(")[2].rpartition(b")")
        if name in (b"sh", b"dash", b"bash", b"zsh"):
            return int(rest.split()[1])
    return parent


def kill_group(process: int) -> None:
    """Kill a process and the rest of its process group, if they still run."""
    with suppress(ProcessLookupError):
        os.killpg(process, signal.SIGKILL)


def exit_cleanly_when_stopped() -> None:
    """Make SIGTERM and SIGHUP raise SystemExit, so that every `finally` removes its files."""

    def stop(number: int, _: object) -> None:
        # A second signal, as when a terminal closes, must not cut the cleaning up short.
        if not isinstance(sys.exception(), SystemExit):
            sys.exit(128 + number)

    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, stop)


def read_key(terminal: int) -> str | None:
    """Read one key without Enter or echo, or return None at the end of input.

    Ctrl-C still interrupts. An arrow key and pasted text, which open with Escape, give "", so that
    none of their letters is taken for a key.
    """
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
    return os.uname().nodename.lower().partition(".")[0]


def machine_id() -> str:
    """Return an id of this machine that outlasts its name, or "" if the system has none."""
    with suppress(OSError), open("/etc/machine-id", errors="replace") as file:
        return file.read().strip()
    return ""
