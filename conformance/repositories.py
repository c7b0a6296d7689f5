"""Real git repositories for tests, made without the user's git settings."""

import os
import subprocess


def git(folder, *args):
    who = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", *who, *args], cwd=folder, env=env, check=True, capture_output=True)


def repository(sandbox, name, remote=None):
    folder = sandbox.root / name
    folder.mkdir(parents=True)
    git(folder, "init")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder
