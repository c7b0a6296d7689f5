from nmemory.workspace.head import read_head


def test_the_head_is_read_as_git_gives_it(repo, tmp_path):
    top = str(repo.top)
    assert read_head(top) == ("main", None)
    first = repo.commit()
    repo.git("worktree", "add", "-q", "-b", "fix/main", str(tmp_path / "other"))
    second = repo.commit()
    for _ in ("loose", "packed"):
        assert read_head(top) == ("main", second)
        assert read_head(str(tmp_path / "other")) == ("fix/main", first)
        repo.git("pack-refs", "--all")
    third = repo.commit()
    assert read_head(top) == ("main", third)
    repo.git("checkout", "-q", first)
    assert read_head(top) == (None, first)
    assert read_head(str(tmp_path)) == (None, None)
