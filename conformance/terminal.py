"""Runs the command on a real pseudo-terminal."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

from conformance.harness import NMEMORY


def on_terminal(sandbox, *args, typed="", status=0, env=None, cwd=None, columns=80):
    """All that the terminal was sent. What is typed is not echoed."""
    ours, theirs = pty.openpty()
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, (24, columns))
    process = subprocess.Popen(
        [NMEMORY, *map(str, args)],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**sandbox.env, "TERM": "xterm", **(env or {})},
        cwd=cwd or sandbox.cwd,
    )
    os.close(theirs)
    os.write(ours, typed.encode())
    sent = b""
    # Linux ends a terminal's output with EIO.
    with suppress(OSError):
        while chunk := os.read(ours, 1 << 16):
            sent += chunk
    os.close(ours)
    text = sent.decode().replace("\r\n", "\n")
    assert process.wait() == status and "internal_error" not in text, text
    return text


def uncoloured(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)
