"""`also_at`: one note ties several places together, in the store and in shared files."""

import os

import pytest

from conformance.repositories import git
from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import Event
from nmemory.review.git_scan import RenameFollower, git_scan
from nmemory.team import sharing
from tests.exchange.stores import merge_from_shell
from tests.support import InProcess

TEXT = "The three retry counts must agree"
OTHERS = ["deploy.yml:2", "README.md:1"]
CLAUDE = adapters.named("claude-code")


@pytest.fixture
def note(me, top):
    me.environ["PATH"] = os.environ["PATH"]
    (top / "deploy.yml").write_text("name: shop\nretries: 3\nport: 80\n")
    (top / "README.md").write_text("Calls are tried 3 times.\n\nMore to come.\n")
    git(top, "add", "-A")
    git(top, "commit", "-m", "Start")
    return me.add(TEXT, anchor="app.py:3", also_at=OTHERS)


def edit(caller, path, old="3", new="5"):
    """Change a file, and return what the hook then says."""
    path.write_text(path.read_text().replace(old, new))
    event = Event("tool", "", "one", "", files=(str(path),), is_edit=True)
    output = dispatch.answer(caller.context, event, CLAUDE)
    session_history.save(caller.context, event, CLAUDE, output)
    return output.text


def test_each_edit_names_the_places_that_are_left(me, top, note):
    assert "CHECK" not in edit(me, top / "deploy.yml", "name:", "# Ours\nname:")
    assert 'not changed with it: "app.py:3", "README.md:1"' in edit(me, top / "deploy.yml")
    assert edit(me, top / "deploy.yml", "80", "81") == ""
    assert 'not changed with it: "README.md:1")' in edit(me, top / "app.py")
    assert "not changed with it" not in edit(me, top / "README.md")
    assert "warning" not in me.call("mark", id=note, verdict="still_true")
    assert me.call("get", id=note)["also_at"] == ["deploy.yml:3", "README.md:1"]
    assert 'with it: "app.py:3", "deploy.yml:3"' in edit(me, top / "README.md", "5", "7")
    assert me.call("check")["damage"] == []


def test_a_correction_and_another_store_keep_the_places(me, top, note, tmp_path):
    for name in ("app.py", "deploy.yml", "README.md"):
        edit(me, top / name)
    new = me.add("All retry counts are five", anchor="app.py:3", supersedes=note)
    other = InProcess(tmp_path / "other.sqlite3", "auto", cwd=top)
    merge_from_shell(other, me)
    for caller in (me, other):
        assert caller.call("get", id=new)["also_at"] == OTHERS
        assert "also_at_changed" not in caller.call("retrieve", path="deploy.yml")["results"][0]
    edit(me, top / "deploy.yml", "5", "6")
    hit = other.call("retrieve", path="deploy.yml")["results"][0]
    assert (hit["also_at_changed"], hit["left_behind"]) == (OTHERS[:1], ["app.py:3", OTHERS[1]])
    other.close()


@pytest.mark.parametrize("follow", [RenameFollower().update, lambda context: git_scan(context, 0)])
def test_a_renamed_place_is_followed(me, top, note, follow):
    git(top, "mv", "deploy.yml", "prod.yml")
    git(top, "commit", "-m", "Rename")
    follow(me.context)
    assert 'with it: "prod.yml:2", "README.md:1"' in edit(me, top / "app.py")
    assert me.call("retrieve", path="prod.yml")["results"][0]["id"] == note


@pytest.mark.parametrize(
    "places",
    [
        *([bad] for bad in ("absent.py:1", "app.py:99", "a chat", "../app.py", "app.py::absent")),
        ["a\tapp.py"],
        ["app.py:1 " + "x" * 300],
        [f"app.py:{line}" for line in range(1, 10)],
    ],
)
def test_a_bad_place_is_refused(me, places):
    item = {"content": TEXT, "source": "user", "anchor": "app.py:3", "also_at": places}
    (row,) = me.raw("ingest", item)[0]["outcomes"]
    assert row["status"] == "rejected" and "also_at" in row["error"]
    assert me.call("digest")["total"] == 0


def test_a_shared_file_ties_places_for_a_teammate_and_for_ci(me, top, note, tmp_path):
    (shared,) = sharing.share(me.context, [note])
    assert sharing.check_all(str(top)).failures == 0
    teammate = InProcess(tmp_path / "teammate.sqlite3", "auto", cwd=top)
    sharing.set_trust(teammate.context, is_trusted=True)
    assert 'with it: "app.py:3", "README.md:1"' in edit(teammate, top / "deploy.yml")
    teammate.close()
    report = sharing.check_all(str(top))
    assert (report.failures, report.notes[0].check.left_behind) == (1, ("app.py:3", "README.md:1"))
    sharing.renew(str(top), shared.path.rpartition("/")[2])
    assert sharing.check_all(str(top)).failures == 0


def test_a_place_written_by_hand_is_checked_once_renewed(me, top, note, put):
    put("tied", "Both say three", also_at="[app.py:3, README.md:1]")
    assert sharing.check_all(str(top)).notes[0].is_unchecked
    sharing.renew(str(top), "tied.md")
    edit(me, top / "app.py")
    assert sharing.check_all(str(top)).notes[0].check.left_behind == ("README.md:1",)
    put("tied", "Both say three", also_at="[/etc/app.conf]")
    skipped = sharing.check_all(str(top)).skipped
    assert "outside the repository" in skipped[".nmemory/tied.md"]
