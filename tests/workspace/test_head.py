import os
import shutil
import subprocess

import pytest

from conformance.repositories import git
from nmemory.workspace.git_config import GitCache
from nmemory.workspace.repositories import read_head


@pytest.mark.parametrize("ref_format", ["files", "reftable"])
def test_the_head_is_read_as_git_gives_it(repo, tmp_path, ref_format):
    if ref_format == "reftable":
        shutil.rmtree(repo.top / ".git")
        try:
            git(repo.top, "init", "-b", "main", "--ref-format=reftable")
        except subprocess.CalledProcessError:
            pytest.skip("a reftable needs git 2.45")
    cache = GitCache(None, {"PATH": os.environ["PATH"]})
    top, other = str(repo.top), str(tmp_path / "other")
    assert read_head(top, cache) == ("main", None)
    first = repo.commit()
    repo.git("worktree", "add", "-q", "-b", "fix/main", other)
    second = repo.commit()
    for _ in ("loose", "packed"):
        assert read_head(top, cache) == ("main", second)
        assert read_head(other, cache) == ("fix/main", first)
        repo.git("pack-refs", "--all")
    third = repo.commit()
    assert read_head(top, cache) == ("main", third)
    repo.git("branch", "-f", "next", second)
    repo.git("-C", other, "checkout", "-q", "next")
    assert read_head(other, cache) == ("next", second)
    repo.git("checkout", "-q", first)
    assert read_head(top, cache) == (None, first)
    assert read_head(str(tmp_path), cache) == (None, None)


def test_without_a_git_that_reads_a_reftable_its_newest_head_is_found(repo):
    tables = repo.top / ".git/reftable"
    tables.mkdir()
    # The start of what git 2.56 writes, with each record in turn.
    start = b"REFT\x01\x00\x10\x00" + (bytes(7) + b"\x01") * 2 + b"r\x00\x00:"
    for name, record, branch in [
        ("a", b"\x00#HEAD\x00\x11refs/heads/searchh", "search"),
        ("b", b"\x00#HEAD\x80\x01\x12refs/heads/billingh", "billing"),
        ("c", b"\x00\x80\x11refs/heads/billing\x00" + bytes(20), "billing"),
        ("d", b"\x00!HEAD\x00\x11refs/heads/searchhhh", None),
    ]:
        (tables / name).write_bytes(start + record)
        with (tables / "tables.list").open("a") as listing:
            listing.write(f"{name}\n")
        assert read_head(str(repo.top), GitCache(None, {"PATH": "/nowhere"})) == (branch, None)


@pytest.mark.parametrize("target", ["../../../.git", "git"])
def test_a_jj_workspace_is_of_its_repository_and_on_no_branch(repo, tmp_path, inside, target):
    repo.write(".jj/repo/store/git_target", target)
    if target == "git":
        (repo.top / ".git").rename(repo.top / ".jj/repo/store/git")
    (tmp_path / "second/.jj").mkdir(parents=True)
    (tmp_path / "second/.jj/repo").write_text("../../repo/.jj/repo")
    project = inside(repo.top).context.project
    assert project.startswith("repo-") and inside(tmp_path / "second").context.project == project
    assert read_head(str(tmp_path / "second"), GitCache()) == (None, None)
