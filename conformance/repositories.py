"""Real git repositories for tests, made without the user's git settings."""

import os
import shutil
import subprocess

from tests import needs


def git(folder, *args):
    needs.program("git")
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *who, *args], cwd=folder, env=env, check=True, capture_output=True)


def repository(sandbox, name, remote=None):
    folder = sandbox.root / name
    folder.mkdir(parents=True)
    if not shutil.which("git"):
        # Wine has no git. These are the files by which nMEMORY knows a repository.
        (folder / ".git").mkdir()
        (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")
        (folder / ".git/description").write_text(name)
        config = f'[remote "origin"]\n\turl = {remote}\n' if remote else ""
        (folder / ".git/config").write_text(config, newline="\n")
        return folder
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder
