"""Reaches files on another host through OpenSSH's scp and sftp. No shell ever reads a path."""

import os
import re
import subprocess
from collections.abc import Sequence
from tempfile import TemporaryFile
from typing import NamedTuple

from nmemory.context import Context
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.system import os_calls

_TIMEOUT_SECONDS = 600
# Nobody may be there to type a password, and a dead link must not look like a slow one.
_OPTIONS = ("-oBatchMode=yes", "-oConnectTimeout=20", "-oServerAliveInterval=15")
_HOST = r"(?:\w[\w.@+-]*@)?(?:\w[\w.-]*|\[[0-9A-Fa-f:.]+\])"
# An sftp command and its paths. With a leading `-`, its failure does not end the batch.
SftpCommand = tuple[str, ...]


class Remote(NamedTuple):
    """A file on another host, which can be downloaded, uploaded and managed over SSH."""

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
        """Run sftp commands over one connection, and return the lines that each printed."""
        batch = "".join(_batch_line(*step) for step in steps)
        printed = self._run_program(["sftp", *_OPTIONS, "-b", "-", "--", self.host], batch)
        # sftp echoes each command after its prompt.
        return [part.splitlines()[1:] for part in f"\n{printed}".split("\nsftp> ")[1:]]

    def _scp(self, source: str, destination: str) -> None:
        # Before OpenSSH 9.0 the remote shell reads the path, unless -s is given.
        protocol = () if re.fullmatch(r"[\w./-]+", self.path) else ("-s",)
        self._run_program(["scp", *protocol, *_OPTIONS, "--", source, destination])

    def _run_program(self, command: list[str], stdin: str = "") -> str:
        """Run scp or sftp within the time limit, and return its output. Raise if it fails."""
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
                child.communicate(os.fsencode(stdin), self.timeout)
            except subprocess.TimeoutExpired:
                message = f"{command[0]} to {self.host} took over {self.timeout:g} seconds."
                hint = "Try again; on a slow link, raise NMEMORY_SYNC_TIMEOUT."
                raise NMemoryError("transfer_timeout", message, hint) from None
            finally:
                if child.poll() is None:
                    os_calls.kill_group(child.pid)
                    child.wait()
            out.seek(0)
            err.seek(0)
            if child.returncode:
                complaint = " ".join(err.read().decode(errors="replace").split())[-400:]
                raise NMemoryError(
                    "transfer_failed",
                    f"{command[0]} failed on {self.shown}: {complaint or 'it was interrupted'}.",
                    f"Check that `ssh {self.host}` logs in without a prompt and may use that "
                    "folder, then run this again.",
                )
            return out.read().decode(errors="replace")


def parse(spec: str, context: Context) -> Remote | None:
    """Return the remote file that `[user@]host:path` names, or None for a local path.

    A path is local if it exists here, has no colon before its first slash, or has a drive.
    """
    if spec.startswith("-") or not spec.isprintable():
        raise invalid(f"{quoted(spec)} is not a path.", "Write [user@]host:path, or ./path.")
    if ":" not in spec.partition("/")[0] or os.path.exists(spec) or os.path.splitdrive(spec)[0]:
        return None
    match = re.fullmatch(rf"({_HOST}):(?!//)(.*[^/])", spec, re.ASCII)
    if match is None:
        message = f"{quoted(spec)} is not of the form [user@]host:path."
        hint = "Name a file. Put a port in ~/.ssh/config, and ./ before a local name with a colon."
        raise invalid(message, hint)
    path = match[2] if match[2].startswith("/") else f"./{match[2].removeprefix('~/')}"
    return Remote(match[1], path, spec, timeout(context))


def timeout(context: Context) -> float:
    """Return the seconds that one transfer may take, from NMEMORY_SYNC_TIMEOUT."""
    given = (context.variable("NMEMORY_SYNC_TIMEOUT") or str(_TIMEOUT_SECONDS)).strip()
    if not re.fullmatch("[1-9][0-9]{0,5}", given):
        message = f"NMEMORY_SYNC_TIMEOUT is {quoted(given)}."
        raise NMemoryError("invalid_setting", message, "Give a whole number of seconds.")
    return int(given)


def _batch_line(verb: str, *paths: str) -> str:
    # Inside quotes sftp takes wildcards literally, but `ls` still expands braces.
    special = r'["\\{}]' if verb == "-ls -ln" else r'["\\]'
    words = ('"' + re.sub(special, r"\\\g<0>", path) + '"' for path in paths)
    return f"{verb} {' '.join(words)}\n"
