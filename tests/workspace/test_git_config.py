"""The configuration is read as git reads it: each case asks git too."""

import os
import subprocess

import pytest

from conformance.repositories import git, repository
from nmemory.workspace.git_config import remotes
from nmemory.workspace.repositories import find

SHORT = '[remote "origin"]\nurl = gh:acme/api\n'
REWRITE = '[url "https://git.example/"]\ninsteadOf = gh:\n'
OTHER = '[url "https://other.example/"]\ninsteadOf = gh:\n'
URL = "https://git.example/acme/api"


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
    ({"config": f"[include]\npath = missing\n[remote.Origin] url = {URL} # moved"}, URL),
    ({"config": '[remote "ori\\gin"]\nurl = "https://git."example/\\\nacme/api ; x'}, URL),
    ({"config": f'[a]\nb = c\\\n[remote "origin"] url = h:no\n[remote "origin"]\nurl={URL}'}, URL),
    ({"config": f'[remote "origin"]\npushurl = h:no\nurl = {URL}\nurl = h:second'}, URL),
    ({"config": '[remote "origin"]\nurl = "/srv/a #b" c\\\\d'}, "/srv/a #b c\\d"),
    ({"config": SHORT + "[extensions]\nworktreeConfig = true", "config.worktree": REWRITE}, URL),
    ({"config": SHORT, "config.worktree": REWRITE}, "gh:acme/api"),
    *(
        (included_if(condition), URL)
        for condition in (
            *("gitdir:~/code/", "gitdir:./code/a?i/.git", "gitdir:code/*/", "gitdir/i:~/CODE/"),
            *("onbranch:fix/", "onbranch:*/[a-t]*", "hasconfig:remote.*.url:gh:acme/**"),
        )
    ),
    *(
        (included_if(condition), "gh:acme/api")
        for condition in (
            *("gitdir:~/CODE/", "gitdir:~/code", "gitdir:~/*/.git", "onbranch:fix", "future:x"),
            "hasconfig:remote.*.url:gh:*",
        )
    ),
]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    (home / ".config/git").mkdir(parents=True)
    git(home, "init", "-b", "fix/typo", "code/api")
    return home


def both_readings(home, **environ):
    environ |= {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command, folder = ["git", "ls-remote", "--get-url", "origin"], f"{home}/code/api/.git"
    by_git = subprocess.check_output(command, cwd=home / "code/api", env=environ, text=True)
    return {by_git.strip(), remotes(folder, folder, environ)["origin"][1]}


@pytest.mark.parametrize(("files", "url"), CASES)
def test_a_remotes_url_is_the_one_that_git_uses(home, files, url):
    paths = [home / it[2:] if it[0] == "~" else home / "code/api/.git" / it for it in files]
    for path, (name, text) in zip(paths, files.items(), strict=True):
        path.write_text("[core]\nrepositoryformatversion = 0\n" * (name == "config") + text)
    readings = both_readings(home)
    for path in paths:
        path.unlink()
    assert readings == {url}


def test_the_environment_can_name_a_file_or_give_a_setting(home, tmp_path):
    (home / "code/api/.git/config").write_text(SHORT)
    (tmp_path / "git").mkdir()
    (tmp_path / "git/config").write_text(REWRITE)
    assert both_readings(home, GIT_CONFIG_GLOBAL=f"{tmp_path}/git/config") == {URL}
    assert both_readings(home, XDG_CONFIG_HOME=str(tmp_path)) == {URL}
    setting = {
        "GIT_CONFIG_KEY_0": "url.https://git.example/.insteadOf",
        "GIT_CONFIG_VALUE_0": "gh:",
    }
    assert both_readings(home, GIT_CONFIG_COUNT="1", **setting) == {URL}


def test_a_file_that_includes_itself_is_still_read(sandbox):
    folder = repository(sandbox, "api")
    (folder / ".git/config").write_text("[include]\n" + "path = config\n" * 9 + SHORT + REWRITE)
    assert find(str(folder), {}).name == "git.example/acme/api"


@pytest.mark.parametrize("base", ["git@work:", "/srv/mirror/"])
def test_a_rewrite_that_only_this_machine_understands_does_not_rename(sandbox, base):
    folder = repository(sandbox, "api", URL)
    git(folder, "config", f"url.{base}.insteadOf", "https://git.example/")
    assert find(str(folder), {}).name == "git.example/acme/api"
