"""A bare `nmemory sync` repeats the last one."""

import pytest


@pytest.mark.parametrize("how", [("--folder", "shared"), ("--remote", "shared/mirror", "--push")])
def test_a_bare_sync_repeats_the_last_from_any_folder(sandbox, tmp_path, how):
    (tmp_path / "shared").mkdir()
    sandbox.run("remember", "Deploys need a tag")
    assert "no sync to repeat" in sandbox.run("sync", status=1).err
    sandbox.run("sync", *how, cwd=tmp_path)
    sandbox.run("remember", "Staging is on 8443")
    sandbox.run("sync", cwd=sandbox.home)
    sandbox.run("sync", *how, "--db", "other.sqlite3", cwd=tmp_path)
    assert "8443" in sandbox.run("list", "--db", "other.sqlite3", cwd=tmp_path).out
