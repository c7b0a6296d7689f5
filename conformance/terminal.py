"""Runs the command on a real pseudo-terminal."""

import os
import re
import select
import signal
import subprocess
from contextlib import suppress

import pytest

from conformance.harness import NMEMORY
from nmemory.system.os_calls import IS_WINDOWS

if not IS_WINDOWS:
    import fcntl
    import termios

# Asks the terminal to mark pasted text, as the command does whenever it waits for a key.
AWAITS_A_KEY = "\x1b[?2004h"


def open_terminal():
    if IS_WINDOWS:
        pytest.skip("needs a pseudo-terminal, which Python cannot open on Windows")
    return os.openpty()


def on_terminal(
    sandbox, *args, typed="", status=0, env=None, cwd=None, columns=80, program=NMEMORY
):
    """All that the terminal was sent. What is typed is not echoed."""
    ours, theirs = open_terminal()
    modes = termios.tcgetattr(theirs)
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(theirs, termios.TCSANOW, modes)
    termios.tcsetwinsize(theirs, (24, columns))
    process = subprocess.Popen(
        [program, *map(str, args)],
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


def _take_the_terminal():
    fcntl.ioctl(1, termios.TIOCSCTTY, 0)
    # A suite that a script starts in the background ignores Ctrl-C, and would pass that on.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Person:
    """Sits at a terminal that controls the command, so that Ctrl-C is a signal, and answers it."""

    def __init__(self, sandbox, *args, env=None, columns=100, stdin=None):
        self.ours, self.theirs = open_terminal()
        termios.tcsetwinsize(self.theirs, (24, columns))
        self.modes, self.sent, self._unread = termios.tcgetattr(self.theirs), b"", 0
        self.process = subprocess.Popen(
            [NMEMORY, *map(str, args)],
            stdin=stdin or self.theirs,
            stdout=self.theirs,
            stderr=self.theirs,
            env={**sandbox.env, "TERM": "xterm", **(env or {})},
            cwd=sandbox.cwd,
            start_new_session=True,
            preexec_fn=_take_the_terminal,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.ours)
        os.close(self.theirs)

    def reads(self, until=AWAITS_A_KEY):
        """What is shown from where the last reading ended up to this text."""
        while (end := self.sent.find(until.encode(), self._unread)) < 0:
            assert select.select([self.ours], [], [], 60)[0], self.sent.decode()
            self.sent += os.read(self.ours, 1 << 16)
        text, self._unread = self.sent[self._unread : end].decode(), end + len(until.encode())
        return uncoloured(text).replace("\r\n", "\n").replace("\x1b[?2004l", "")

    def types(self, keys, until=AWAITS_A_KEY):
        os.write(self.ours, keys.encode())
        return self.reads(until) if until else None

    def leaves(self, keys, status=0):
        """The last of what is shown. The terminal must be left as it was found."""
        self.types(keys, None)
        assert self.process.wait(60) == status
        assert termios.tcgetattr(self.theirs) == self.modes
        os.write(self.theirs, b"<end>")
        text = self.reads("<end>")
        assert b"internal_error" not in self.sent and b"Traceback" not in self.sent
        return text
