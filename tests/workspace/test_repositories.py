import os

import pytest

from conformance.repositories import git, repository
from nmemory.context import Connection, read_settings
from nmemory.workspace import repositories
from nmemory.workspace.git_config import GitCache
from nmemory.workspace.project_names import name_from_remote


def find(folder):
    return repositories.find_repository(folder, GitCache(None, {"PATH": os.environ["PATH"]}))


@pytest.mark.parametrize(
    "url",
    [
        "https://git.example/acme/api",
        "https://Git.Example/Acme/API.git/",
        "https://me:p@ss/w#rd@git.example:8443/acme/api.git",
        "https://git.example/acme/api.git?token=abc",
        "ssh://git@git.example:2222/acme/api.git",
        "git@git.example:acme/api.git",
        "git.example:/acme/api",
        "ssh://git@ssh.git.example:443/acme/api.git",
        "ssh://git@altssh.git.example:443/acme/api.git",
        "https://www.git.example/acme/api.GIT",
        "https://me:12/w@git.example/acme/api",
        "https://me:pa/ss@git.example/acme/api",
        "me:pass@git.example:acme/api",
        "https://me@git.example/scm/ACME/api.git",
        "https://git.example/bitbucket/scm/acme/api.git",
    ],
)
def test_every_spelling_of_a_remote_gives_one_name(sandbox, url):
    assert find(str(repository(sandbox, "x", url))).name == "git.example/acme/api"


@pytest.mark.parametrize(
    "url",
    [
        "git@ssh.dev.azure.com:v3/acme/shop/api",
        "https://acme@dev.azure.com/acme/shop/_git/api",
        "https://acme.visualstudio.com/DefaultCollection/shop/_git/api",
        "acme@vs-ssh.visualstudio.com:v3/acme/shop/api",
        "ssh://acme@vs-ssh.visualstudio.com:22/shop/_ssh/api",
    ],
)
def test_azure_gives_one_name_though_its_two_paths_differ(sandbox, url):
    assert find(str(repository(sandbox, "x", url))).name == "dev.azure.com/acme/shop/api"


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://one.example/@acme/api", "one.example/-acme/api"),
        ("https://me:pass@two.example:8443/jo@corp.example/api", "two.example/jo-corp.example/api"),
        ("http://localhost:3000/@a.b/api", "localhost/-a.b/api"),
        ("git@one.example:team/@acme/api", "one.example/team/-acme/api"),
        ("https://gitlab.example/scm/tools/api", "gitlab.example/scm/tools/api"),
        ("https://git.example/pub/scm/tools/api", "git.example/pub/scm/tools/api"),
        ("https://dev.azure.com/acme/_git/api", "dev.azure.com/acme/api/api"),
    ],
)
def test_no_part_of_a_path_is_taken_for_something_else(url, name):
    assert name_from_remote(url, url, "/") == name


def test_origin_wins_in_a_config_as_an_editor_saves_it(sandbox):
    folder = repository(sandbox, "x")
    (folder / ".git/config").write_bytes(
        b'\xef\xbb\xbf[remote "up"]\r\nurl = h:a/up\r\n[submodule "origin"]\r\nurl = h:a/sub\r\n'
        b'[Remote "origin"]\r\n# url = h:a/old\r\n\tURL=h:a/mine ; moved\r\n'
    )
    assert find(str(folder)).name == "h/a/mine"


def test_subfolder_link_worktree_and_local_clone_agree(sandbox):
    main = repository(sandbox, "one/api")
    (main / "src/deep").mkdir(parents=True)
    (sandbox.root / "link").symlink_to(main / "src")
    git(main, "commit", "--allow-empty", "-m", "first")
    git(main, "worktree", "add", "../branch")
    git(sandbox.root, "clone", "one/api", "copy")
    found = find(str(main))
    assert find(str(main / "src/deep")) == find(str(sandbox.root / "link")) == found
    branch = main.parent / "branch"
    assert find(str(branch)) == found._replace(root=str(branch))
    assert find(str(sandbox.root / "copy")).name == found.name
    assert find(str(repository(sandbox, "two/api"))).name != found.name


@pytest.mark.parametrize("pointer", ["", "gitdir: nowhere", "gitdir: \0", "rubbish"])
def test_a_broken_pointer_is_no_repository(tmp_path, pointer):
    (tmp_path / ".git").write_text(pointer)
    assert find(str(tmp_path)) is None


def test_any_folder_name_gives_a_name_that_can_be_stored(sandbox):
    folder = repository(sandbox, os.fsdecode(b"${caf\xe9} x"))
    assert find(str(folder)).name.startswith("caf-x-")


def test_anchors_start_at_the_top_of_the_repository(sandbox):
    folder = repository(sandbox, "api")
    (folder / "src").mkdir()
    settings = read_settings(str(sandbox.db), "auto", environ={}, cwd=str(folder / "src"))
    connection = Connection(settings, "visit")
    assert connection.context().anchor_root == str(folder)
    connection.store.close()
