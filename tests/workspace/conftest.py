import os
import subprocess

import pytest

from tests.support import InProcess


class Repo:
    """A real git repository that reads none of this machine's settings."""

    def __init__(self, top):
        self.top = top

    def git(self, *args):
        environ = {"PATH": os.environ["PATH"], "HOME": str(self.top), "GIT_CONFIG_NOSYSTEM": "1"}
        who = ("-c", "user.name=tester", "-c", "user.email=tester@example.invalid")
        return subprocess.check_output(["git", *who, *args], cwd=self.top, env=environ, text=True)

    def write(self, path, text):
        (self.top / path).parent.mkdir(parents=True, exist_ok=True)
        (self.top / path).write_text(text)

    def commit(self, subject="A change"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD").strip()


@pytest.fixture
def repo(tmp_path):
    made = Repo(tmp_path / "repo")
    made.top.mkdir()
    made.git("init", "-q", "-b", "main")
    (made.top / ".git/info").mkdir(exist_ok=True)
    (made.top / ".git/info/exclude").write_text("memory.sqlite3*\n")
    return made


@pytest.fixture
def agent(repo):
    """A store in the repository, called with that repository's project."""
    caller = InProcess(repo.top / "memory.sqlite3", "auto", PATH=os.environ["PATH"])
    yield caller
    caller.close()
