"""The branches for other systems that can be tried here, with their calls stood in for."""

import errno
import fcntl
import os
import shlex
import sys

import pytest

from nmemory.system import os_calls


@pytest.mark.parametrize("is_supported", [True, False])
def test_macos_flushes_past_the_drives_cache_where_it_can(tmp_path, monkeypatch, is_supported):
    calls = []

    def control(handle, command):
        calls.append(command)
        if not is_supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")

    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        macos.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
        macos.setattr(fcntl, "fcntl", control)
        macos.setattr(os, "fsync", lambda handle: calls.append("plain"))
        os_calls.sync(str(tmp_path))
    assert calls == (["full"] if is_supported else ["full", "plain"])


@pytest.mark.parametrize(
    "word", ["Jo Doe", "O'Neil", "a&b;c", "$HOME", "`id`", "(x86)", "Łódź", ""]
)
def test_a_word_quoted_for_windows_is_read_back_whole(monkeypatch, word):
    monkeypatch.setattr(os_calls, "IS_WINDOWS", True)
    line = os_calls.join_command(["nmemory", word])
    assert shlex.split(line) == ["nmemory", word]
    assert '"' not in line or not {"$", "`"} & set(line)
