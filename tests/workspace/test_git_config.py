"""A project is named after the URL that git would use, and the answer is remembered."""

import os
import re
import shutil
import subprocess

import pytest

from conformance.harness import NMEMORY
from conformance.repositories import git, repository
from nmemory.workspace.git_config import GitCache
from nmemory.workspace.project_names import name_from_remote
from nmemory.workspace.repositories import find_repository

SHORT = '[remote "origin"]\nurl = gh:acme/api\n'
REWRITE = '[url "https://git.example/"]\ninsteadOf = gh:\n'
OTHER = '[url "https://other.example/"]\ninsteadOf = gh:\n'
NAME = "git.example/acme/api"
URL = f"https://{NAME}"


def included_if(condition):
    return {"config": SHORT, "~/.gitconfig": f'[includeIf "{condition}"]\npath=x', "~/x": REWRITE}


CASES = [
    ({"config": SHORT + REWRITE}, URL),
    ({"config": SHORT, "~/.gitconfig": "\ufeff" + REWRITE.replace("\n", "\r\n")}, URL),
    ({"config": SHORT, "~/.config/git/config": REWRITE, "~/.gitconfig": OTHER}, URL),
    ({"config": SHORT + OTHER + '[url "https://git.example/acme"]\nINSTEADOF = gh:acme'}, URL),
    ({"config": SHORT + REWRITE.replace("insteadOf", "pushInsteadOf")}, "gh:acme/api"),
    (
        {"config": "[include]\npath = more", "more": SHORT + "[include]path=~/x", "~/x": REWRITE},
        URL,
    ),
    ({"config": f'[remote "origin"]\npushurl = h:no\nurl = {URL}\nurl = h:second'}, URL),
    ({"config": '[remote "origin"]\nurl = "/srv/a #b" c\\\\d'}, "/srv/a #b c\\d"),
    ({"config": SHORT + "[extensions]\nworktreeConfig = true", "config.worktree": REWRITE}, URL),
    ({"config": SHORT, "config.worktree": REWRITE}, "gh:acme/api"),
    (included_if("gitdir:~/code/"), URL),
    (included_if("onbranch:fix/"), URL),
    (included_if("gitdir:~/other/"), "gh:acme/api"),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".config/git").mkdir(parents=True)
    git(home, "init", "-b", "fix/typo", "code/api")
    return home


def name_of(folder, store=None, **environ):
    environ = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **environ}
    return find_repository(str(folder), GitCache(store and str(store), environ)).name


def both_readings(home, **environ):
    environ |= {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command, top = ["git", "ls-remote", "--get-url", "origin"], home / "code/api"
    by_git = subprocess.check_output(command, cwd=top, env=environ, text=True)
    return {name_from_remote(by_git.strip(), by_git.strip(), str(top)), name_of(top, **environ)}


@pytest.mark.parametrize(("files", "url"), CASES)
def test_a_remotes_url_is_the_one_that_git_uses(home, files, url):
    paths = [home / it[2:] if it[0] == "~" else home / "code/api/.git" / it for it in files]
    for path, (name, text) in zip(paths, files.items(), strict=True):
        path.write_text("[core]\nrepositoryformatversion = 0\n" * (name == "config") + text)
    readings = both_readings(home)
    for path in paths:
        path.unlink()
    assert readings == {name_from_remote(url, url, "/")}


def test_the_environment_can_name_a_file_or_give_a_setting(home, tmp_path):
    (home / "code/api/.git/config").write_text(SHORT)
    (tmp_path / "git").mkdir()
    (tmp_path / "git/config").write_text(REWRITE)
    assert both_readings(home, GIT_CONFIG_GLOBAL=f"{tmp_path}/git/config") == {NAME}
    assert both_readings(home, XDG_CONFIG_HOME=str(tmp_path)) == {NAME}
    setting = {
        "GIT_CONFIG_KEY_0": "url.https://git.example/.insteadOf",
        "GIT_CONFIG_VALUE_0": "gh:",
    }
    assert both_readings(home, GIT_CONFIG_COUNT="1", **setting) == {NAME}


@pytest.mark.parametrize("base", ["git@work:", "/srv/mirror/"])
def test_a_rewrite_that_only_this_machine_understands_does_not_rename(sandbox, base):
    folder = repository(sandbox, "api", URL)
    git(folder, "config", f"url.{base}.insteadOf", "https://git.example/")
    assert name_of(folder) == NAME


def test_a_plain_remote_names_the_project_when_git_is_missing_or_fails(sandbox):
    folder = repository(sandbox, "api", URL)
    assert name_of(folder, PATH=str(sandbox.home)) == NAME
    git(folder, "config", "include.path", "config")
    assert name_of(folder) == NAME


def test_a_known_clone_keeps_its_project_without_git(sandbox):
    folder = repository(sandbox, "api", "gh:acme/api")
    (sandbox.home / ".gitconfig").write_text(REWRITE)
    sandbox.run("remember", "Uses tabs", cwd=folder)
    (sandbox.home / ".gitconfig").write_text(REWRITE + "# edited")
    assert NAME in sandbox.run("project", cwd=folder, env={"PATH": str(sandbox.home)}).out


def test_an_answer_is_remembered_until_a_file_of_settings_changes(sandbox, tmp_path):
    folder, store = repository(sandbox, "api", "gh:acme/api"), tmp_path / "memory"
    store.touch()

    def name():
        asked = name_of(folder, store, HOME=str(sandbox.home))
        assert name_of(folder, store, HOME=str(sandbox.home), PATH=str(sandbox.home)) == asked
        return asked

    assert name() == "gh/acme/api"
    (sandbox.home / ".gitconfig").write_text('[includeIf "onbranch:fix"]\npath = x\n')
    git(folder, "symbolic-ref", "HEAD", "refs/heads/fix")
    assert name() == "gh/acme/api"
    (sandbox.home / "x").write_text(REWRITE)
    assert name() == NAME
    git(folder, "symbolic-ref", "HEAD", "refs/heads/main")
    assert name() == "gh/acme/api"
    git(folder, "remote", "set-url", "origin", "https://me:hunter2@git.example/acme/web")
    assert name() == "git.example/acme/web"
    answers = tmp_path / "memory.git-answers"
    assert not re.search("hunter2|https", answers.read_text())
    key = answers.read_text().split('"')[1]
    for damage in ("", "{", "7", f'{{"{key}": 1}}', f'{{"{key}": [[1], 2]}}'):
        answers.write_text(damage)
        assert name() == "git.example/acme/web"


def test_git_opens_no_socket_and_is_not_started_again_after_a_write(sandbox):
    folder, log = repository(sandbox, "api", URL), sandbox.root / "strace.log"
    assert shutil.which("strace"), "install strace to run this test"
    trace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=%network,execve", "-o", log, NMEMORY)
    for verb, programs in (("remember", 2), ("recall", 1)):
        assert "cap-1" in sandbox.run(verb, "Uses tabs", cwd=folder, command=trace).out
        calls = re.findall(r"(?m)^(\d+) +(\w+)\(", log.read_text())
        assert [name for _, name in set(calls)] == ["execve"] * programs
