"""`nmemory git-scan`, on real repositories."""

import os
from contextlib import closing

import pytest

from nmemory.cli.terminal.audit_screens import draw_git_scan
from nmemory.records.errors import NMemoryError
from nmemory.review.git_scan import git_scan
from tests.support import InProcess, tables

RETRY = "def retry(call):\n    return backoff(call, attempts=3)\n"
HEAD, TAIL = ("".join(f"{name}_{n} = {n}\n" for n in range(10)) for name in ("first", "last"))
CLIENT = HEAD + RETRY + TAIL


@pytest.fixture
def note(agent, repo):
    repo.write("client.py", CLIENT)
    repo.commit()
    return agent.add("A note on retries", anchor="client.py:11-12")


def scan(agent):
    return git_scan(agent.context, 20).reply()


def checked(agent, capsule):
    results = agent.call("retrieve", terms=["note"])["results"]
    result = next(each for each in results if each["id"] == capsule)
    return result["anchor_live"], result["anchor_drift"], result.get("anchor_now")


def gaps(agent):
    return {gap["code"]: gap["ids"] for gap in agent.call("check")["gaps"]}


def test_renames_are_followed_whether_committed_staged_or_neither(agent, repo, note):
    whole = agent.add("A note on the file", anchor="client.py")
    repo.git("mv", "client.py", "a.py")
    repo.commit()
    repo.git("mv", "--", "a.py", "--output=b c.py")
    assert checked(agent, note) == (False, "unknown", None)
    assert gaps(agent) == {"moved_source": [whole, note]}
    before = tables(agent.db)
    assert [row["anchor_now"] for row in scan(agent)["moved"]] == [
        "--output=b c.py",
        "--output=b c.py:11-12",
    ]
    written = {name for name, rows in tables(agent.db).items() if rows != before[name]}
    assert written == {"moved_anchors", "paths"}
    assert (scan(agent)["unchanged"], gaps(agent)) == (2, {})
    (repo.top / "--output=b c.py").rename(repo.top / "é.py")
    scan(agent)
    assert checked(agent, whole) == (True, "unchanged", "é.py")
    assert checked(agent, note) == (True, "unchanged", "é.py:11-12")
    # What the scan found is checked again at each recall.
    repo.write("é.py", f"\n{CLIENT}")
    assert checked(agent, note) == (True, "unchanged", "é.py:12-13")
    repo.write("é.py", HEAD + TAIL)
    assert checked(agent, note) == (True, "drifted", "é.py")


def test_lines_are_followed_into_another_file_but_not_to_an_older_copy(agent, repo, note):
    other = agent.add("A note on the last line", anchor="client.py:22")
    repo.write("copy.py", "last_9 = 9\n")
    repo.commit()
    repo.write("client.py", HEAD)
    repo.write("retries.py", f"import time\n{RETRY}")
    repo.write("copy.py", "last_9 = 9\nmore = 1\n")
    repo.commit()
    scan(agent)
    assert checked(agent, note) == (True, "unchanged", "retries.py:2-3")
    assert checked(agent, other) == (True, "drifted", None)


def test_the_commit_that_changed_the_lines_is_named_and_shown(agent, repo, note, capsys):
    repo.git("checkout", "-q", "-b", "side")
    repo.write("client.py", CLIENT.replace("=3", "=5\x1b[2J"))
    culprit = repo.commit("Retry \x1b]0;x\x07[red]more")
    repo.git("checkout", "-q", "main")
    repo.write("client.py", f"# A client.\n{CLIENT}")
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "side")
    repo.git("mv", "client.py", "http.py")
    repo.commit()
    (row,) = scan(agent)["drifted"]
    assert (row["commit"]["id"], row["anchor_now"]) == (culprit, "http.py")
    assert [line for line in row["diff"].split("\n") if line[0] != " "] == [
        "-    return backoff(call, attempts=3)",
        "+    return backoff(call, attempts=5\x1b[2J)",
    ]
    assert b"backoff" not in b"".join(it.read_bytes() for it in repo.top.glob("memory.sqlite3*"))
    draw_git_scan(git_scan(agent.context, 20), 20)
    shown = capsys.readouterr().out
    assert "[red]more" in shown and "attempts=5" in shown and "\x1b" not in shown


def test_an_uncommitted_change_and_a_deleted_file_are_told_apart(agent, repo, note):
    repo.write("client.py", CLIENT.replace("=3", "=5"))
    (row,) = scan(agent)["drifted"]
    assert row["uncommitted"] and "commit" not in row
    repo.git("rm", "-qf", "client.py")
    deleting = repo.commit()
    assert scan(agent)["missing"][0]["commit"]["id"] == deleting


def test_a_rename_on_the_branch_that_was_merged_into_is_followed(agent, repo, note):
    repo.git("checkout", "-q", "-b", "side")
    repo.write("client.py", f"{CLIENT}TIMEOUT = 30\n")
    repo.commit()
    late = agent.add("A note on the timeout", anchor="client.py:23")
    repo.git("checkout", "-q", "main")
    repo.git("mv", "client.py", "http.py")
    repo.commit()
    repo.git("merge", "-q", "--no-edit", "side")
    scan(agent)
    assert checked(agent, late) == (True, "unchanged", "http.py:23")


def test_rewritten_history_is_followed_where_it_can_be_and_else_named(agent, repo, note):
    lost = agent.add("A note on the first line", anchor="client.py:1")
    repo.write("client.py", CLIENT.replace("first_0", "zero"))
    repo.git("commit", "-qa", "--amend", "-m", "Rewritten")
    repo.git("mv", "client.py", "http.py")
    repo.commit()
    reply = scan(agent)
    assert [row["id"] for row in reply["moved"] + reply["drifted"]] == [note, lost]
    assert "rewritten" in reply["warnings"][0]


def test_a_shallow_clone_and_a_missing_git_are_named(agent, repo, note, tmp_path):
    repo.write("client.py", HEAD)
    repo.commit()
    repo.git("clone", "-q", "--depth=1", f"file://{repo.top}", str(tmp_path / "shallow"))
    agent.environ["NMEMORY_ANCHOR_ROOT"] = str(tmp_path / "shallow")
    assert "git fetch --unshallow" in scan(agent)["warnings"][0]
    agent.environ["PATH"] = str(tmp_path)
    with pytest.raises(NMemoryError, match="Install git"):
        scan(agent)
    assert gaps(agent) == {"drifted_source": [note]}
    agent.environ["NMEMORY_ANCHOR_ROOT"] = str(tmp_path)
    with pytest.raises(NMemoryError, match="no git repository"):
        scan(agent)


def test_notes_of_a_server_with_no_project_are_followed(agent, repo, note):
    with closing(InProcess(agent.db, PATH=os.environ["PATH"])) as server:
        unnamed = server.add("A note of the default project", anchor="client.py:11")
        repo.git("mv", "client.py", "http.py")
        scan(agent)
        assert checked(server, unnamed) == (True, "unchanged", "http.py:11")


def test_what_a_scan_found_is_local_and_goes_with_its_note(agent, repo, note, tmp_path):
    repo.git("mv", "client.py", "zanzibar.py")
    scan(agent)
    with closing(InProcess(tmp_path / "other.sqlite3")) as other:
        other.call("merge", **{"from": str(agent.db)})
        assert tables(other.db)["moved_anchors"] == []
    assert tables(agent.db)["moved_anchors"]
    agent.call("forget", id=note, mode="purged", reason="done")
    assert b"zanzibar" not in b"".join(it.read_bytes() for it in repo.top.glob("memory.sqlite3*"))


def test_a_file_that_a_sparse_checkout_leaves_out_is_not_missing(repo, agent):
    for path in ("pay/retry.py", "web/app.js"):
        repo.write(path, "LIMIT = 3\n")
        agent.add(f"The limit is in {path}", anchor=f"{path}:1")
    repo.commit()
    repo.git("sparse-checkout", "set", "web")
    (repo.top / "web/app.js").unlink()
    results = agent.call("retrieve", terms=["limit"])["results"]
    assert {row["id"]: row["anchor_live"] for row in results} == {
        "cap-1": "unknown",
        "cap-2": False,
    }
    assert [note.number for note in git_scan(agent.context, 9).found] == [2]


def test_a_partial_clone_follows_what_is_at_hand(repo, tmp_path):
    lines = "".join(f"line of code number {number}\n" for number in range(50))
    for name, ending in [("a.py", ""), ("b.py", "x\n"), ("b.py", "y\n")]:
        (repo.top / "a.py").unlink(missing_ok=True)
        repo.write(name, lines + ending)
        repo.commit()
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", repo.top.as_uri(), "../thin")
    repo.top = tmp_path / "thin"
    with closing(InProcess(tmp_path / "m", "auto", cwd=repo.top, PATH=os.environ["PATH"])) as agent:
        agent.add("The first line is special", anchor="b.py:1")
        repo.write("b.py", "a line that no commit has\n" + lines)
        agent.add("This one is looked for in old commits", anchor="b.py:1")
        repo.git("mv", "b.py", "c.py")
        repo.write("c.py", lines + "z\n")
        repo.commit()
        found = git_scan(agent.context, 9).found
    assert {note.number: found[note].anchor_now for note in found} == {1: "c.py:1", 2: None}


def test_a_file_renamed_before_its_first_commit_is_found(agent, repo):
    repo.write("draft.py", CLIENT)
    note = agent.add("A note", anchor="draft.py:11-12")
    (repo.top / "draft.py").rename(repo.top / "client.py")
    scan(agent)
    assert checked(agent, note) == (True, "unchanged", "client.py:11-12")


@pytest.mark.parametrize("name", ["a#b.md", "run.sh::main"])
def test_a_file_whose_name_looks_like_another_form_of_anchor_is_checked(agent, repo, name):
    repo.write(name, CLIENT)
    note = agent.add("A note", anchor=name)
    assert checked(agent, note) == (True, "unchanged", None)
