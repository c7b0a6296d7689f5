"""Files on another host, reached through OpenSSH's scp and sftp. No shell reads a path."""

import os
import re
import subprocess
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import Literal, NamedTuple

from nmemory.context import Context
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.system import os_calls

_TIMEOUT_SECONDS = 600
# Nobody may be there to type a password, and a dead link must not look like a slow one.
_OPTIONS = ("-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=15")
_HOST = r"(?:\w[\w.@+-]*@)?(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"


class SftpCommand(NamedTuple):
    # `rename` replaces a file or an empty folder; `rename -l` replaces nothing.
    verb: Literal["mkdir", "rmdir", "rm", "rename", "rename -l", "ls -ln"]
    paths: tuple[str, ...]
    optional: bool = False


class Remote(NamedTuple):
    host: str
    path: str
    shown: str
    timeout: float

    def download(self, destination: str) -> None:
        # scp expands wildcards in a path that it reads, but not in one that it writes.
        self._scp(f"{self.host}:" + re.sub(r"[][*?{}\\]", r"\\\g<0>", self.path), destination)

    def upload(self, source: str, path: str) -> None:
        self._scp(source, f"{self.host}:{path}")

    def run(self, steps: Sequence[SftpCommand]) -> list[list[str]]:
        """Runs the steps over one connection, and returns the lines that each printed."""
        batch = "".join(map(_command, steps))
        printed = self._child(["sftp", *_OPTIONS, "-b", "-", "--", self.host], batch)
        # sftp echoes each command after its prompt.
        return [part.splitlines()[1:] for part in f"\n{printed}".split("\nsftp> ")[1:]]

    def _scp(self, source: str, destination: str) -> None:
        # Before OpenSSH 9.0 the remote shell reads the path, unless -s is given.
        protocol = () if re.fullmatch(r"[\w./-]+", self.path) else ("-s",)
        self._child(["scp", *protocol, *_OPTIONS, "--", source, destination])

    def _child(self, command: list[str], given: str = "") -> str:
        # Files, not pipes: a shared ssh connection outlives the child and would hold those open.
        with TemporaryFile() as out, TemporaryFile() as err:
            try:
                child = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=out, stderr=err, start_new_session=True
                )
            except OSError as error:
                message = f"{command[0]} cannot be run ({error.strerror})."
                raise NMemoryError("no_openssh", message, "Install OpenSSH's client.") from None
            try:
                child.communicate(os.fsencode(given), self.timeout)
            except subprocess.TimeoutExpired:
                raise NMemoryError(
                    "transfer_timeout",
                    f"{command[0]} to {self.host} took over {self.timeout:g} seconds.",
                    "Try again; on a slow link, raise NMEMORY_SYNC_TIMEOUT.",
                ) from None
            finally:
                if child.poll() is None:
                    os_calls.kill_group(child.pid)
                    child.wait()
            out.seek(0)
            err.seek(0)
            if child.returncode:
                said = " ".join(err.read().decode(errors="replace").split())[-400:]
                raise NMemoryError(
                    "transfer_failed",
                    f"{command[0]} failed on {self.shown}: {said or 'it was interrupted'}.",
                    f"Check that `ssh {self.host}` logs in without a prompt and may use that "
                    "folder, then run this again.",
                )
            return out.read().decode(errors="replace")


def parse(spec: str, context: Context) -> Remote | None:
    """None for a local path: one with no colon before its first slash, or one that exists."""
    if spec.startswith("-") or not spec.isprintable():
        raise invalid(f"{quoted(spec)} is not a path.", "Write [user@]host:path, or ./path.")
    if ":" not in spec.partition("/")[0] or os.path.exists(spec):
        return None
    found = re.fullmatch(rf"({_HOST}):(?!//)(.*[^/])", spec, re.ASCII)
    if found is None:
        raise invalid(
            f"{quoted(spec)} is not of the form [user@]host:path.",
            "Name a file. Put a port in ~/.ssh/config, and ./ before a local name with a colon.",
        )
    path = found[2] if found[2].startswith("/") else f"./{found[2].removeprefix('~/')}"
    return Remote(found[1], path, spec, timeout(context))


def timeout(context: Context) -> float:
    given = (context.variable("NMEMORY_SYNC_TIMEOUT") or str(_TIMEOUT_SECONDS)).strip()
    if not re.fullmatch("[1-9][0-9]{0,5}", given):
        message = f"NMEMORY_SYNC_TIMEOUT is {quoted(given)}."
        raise NMemoryError("invalid_setting", message, "Give a whole number of seconds.")
    return int(given)


def _command(step: SftpCommand) -> str:
    """Inside quotes sftp takes wildcards literally, but `ls` still expands braces."""
    special = r'["\\{}]' if step.verb == "ls -ln" else r'["\\]'
    words = ('"' + re.sub(special, r"\\\g<0>", path) + '"' for path in step.paths)
    return f"{'-' * step.optional}{step.verb} {' '.join(words)}\n"
