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
