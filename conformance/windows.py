"""Names each conformance test that is skipped on Windows, and says why.

A test also skips itself there when it asks for a pseudo-terminal, a symbolic link, a named pipe,
or a program such as git or sh.
"""

import os

import pytest

# These files are not even imported there.
WHOLE_FILES = {
    "page": "it drives a browser, and the page is the same on every system",
    "test_real_hosts.py": "it runs the hosts' Linux builds in a network namespace",
    "test_packaging.py": "it runs the hosts' Linux builds and shell scripts",
    "test_install.py": "install.sh is for Linux and macOS",
    "test_sync_over_ssh.py": "it needs OpenSSH's programs and server, which Wine does not have",
    "test_model.py": "it needs the extra `model`, which is not installed under Wine",
}
# Each reason, with the tests that it holds for.
TESTS = {
    "on Windows a server learns that its output is closed only when it next writes": [
        "test_transport.py::test_a_server_that_nobody_reads_exits",
    ],
    "Windows lets nobody delete or replace a store that is open": [
        "test_faults.py::test_a_file_that_goes_from_under_a_server_is_rescued",
    ],
    "it sets limits or rights that only POSIX has": [
        "test_faults.py::test_a_file_that_cannot_grow",
        "test_faults.py::test_a_read_only_folder_answers_recalls_and_refuses_writes",
        "test_faults.py::test_every_limit_is_refused_by_name_under_a_memory_cap",
    ],
    "it closes a stream through `sh`": ["test_shell.py::test_a_closed_stream_is_an_empty_one"],
    "Windows has no /dev/stdin": [
        "test_import.py::test_the_verb_streams_jsonl_from_a_pipe_and_fails_on_a_bad_line",
    ],
}


def skip_at_posix_files(monkeypatch):
    """Make a test skip itself when it makes a kind of file that Windows or Wine lacks."""
    lacking = {
        "symlink": "a symbolic link, which Wine 8 cannot make",
        "mkfifo": "a named pipe of POSIX",
    }
    for name, what in lacking.items():
        monkeypatch.setattr(os, name, lambda *_, what=what: pytest.skip(f"needs {what}"), False)


def reason_to_skip(test):
    """Return why a test, given as `test_file.py::test_name[case]`, is skipped, or None."""
    for reason, names in TESTS.items():
        if any(test == name or test.startswith(f"{name}[") for name in names):
            return reason
    return None
