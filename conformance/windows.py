"""Names each conformance test that is skipped on Windows, and says why.

A test also skips itself there when it asks for a pseudo-terminal, or for a missing program.
"""

from fnmatch import fnmatchcase

# These files are not even imported there.
WHOLE_FILES = {
    "test_apps.py": "it drives a browser, and the page is the same on every system",
    "test_real_hosts.py": "it runs the hosts' Linux builds in a network namespace",
    "test_packaging.py": "it runs the hosts' Linux builds and shell scripts",
    "test_install.py": "install.sh is for Linux and macOS",
    "test_sync_over_ssh.py": "it needs OpenSSH's programs and server, which Wine does not have",
    "test_model.py": "it needs the extra `model`, which is not installed under Wine",
}
# Each reason, with the tests that it holds for.
TESTS = {}


def reason_to_skip(test):
    """Return why a test, given as `test_file.py::test_name[case]`, is skipped, or None."""
    for reason, names in TESTS.items():
        if any(fnmatchcase(test, name) or test.startswith(f"{name}[") for name in names):
            return reason
    return None
