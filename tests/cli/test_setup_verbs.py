"""What `doctor` and `init --undo` tell a new user, under a scratch HOME."""

import os

import pytest

from conformance.harness import NMEMORY


@pytest.fixture(autouse=True)
def usual_store(sandbox):
    del sandbox.env["NMEMORY_DB"]


def test_a_sound_new_install_has_no_warning_but_one_that_its_user_can_act_on(sandbox):
    def warnings(**env):
        found = sandbox.json("doctor", "--json", env=env)["findings"]
        return [finding["remedy"] for finding in found if finding["status"] != "ok"]

    folder = os.path.dirname(NMEMORY).replace(os.sep, "/")
    assert warnings(PATH=folder) == []
    sandbox.run("init", "--host", "claude-code")
    sandbox.run("remember", "Staging is up")
    assert warnings(PATH=folder) == []
    assert warnings(PATH=str(sandbox.home)) == [f"Add {folder} to PATH."]


@pytest.mark.parametrize("store", [".local/state/nmemory/memory.sqlite3", "chosen/notes.db"])
def test_undo_says_where_the_store_stays(sandbox, store):
    flags = ["--db", sandbox.home / store] * store.startswith("chosen")
    sandbox.run("init", "--host", "cursor", *flags)
    sandbox.run("remember", "Staging is up", *flags)
    assert f"Your notes stay in ~/{store}." in sandbox.run("init", "--undo").out
    assert (sandbox.home / store).exists()
