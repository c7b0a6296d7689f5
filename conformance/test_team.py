"""Two people, each with a clone and a store, share notes through a real git remote."""

import json
import re
import sys

import pytest

from conformance.harness import NMEMORY, Sandbox, Server, store_bytes
from conformance.repositories import git
from tests import needs

QUESTION = "do we resend failed events?"
NOTE = "Webhooks are retried three times"


def person(root, name):
    sandbox = Sandbox(root / name)
    git(root, "clone", "origin.git", sandbox.cwd)
    git(sandbox.cwd, "config", "user.name", name)
    return sandbox


def push(sandbox):
    git(sandbox.cwd, "add", "-A")
    git(sandbox.cwd, "commit", "-m", "Change")
    git(sandbox.cwd, "push", "origin", "HEAD")


def pull(sandbox):
    git(sandbox.cwd, "pull", "--rebase", "origin", "main")


def hook(sandbox, name, command=(NMEMORY,), **event):
    sent = json.dumps({"hook_event_name": name, "cwd": str(sandbox.cwd), **event})
    return sandbox.run("hook", "--host", "claude-code", input=sent, command=command)


@pytest.fixture
def team(tmp_path):
    """The author has shared a note, and the teammate has pulled it."""
    git(tmp_path, "init", "--bare", "--initial-branch=main", "origin.git")
    author, teammate = person(tmp_path, "Author"), person(tmp_path, "Teammate")
    for each in (author, teammate):
        git(each.cwd, "symbolic-ref", "HEAD", "refs/heads/main")
    (author.cwd / "app.py").write_text("import time\nRETRIES = 3\n")
    more = ("--kind", "constraint", "--anchor", "app.py:2", "--asked-as", QUESTION)
    author.run("remember", NOTE, *more)
    author.run("share", "cap-1")
    push(author)
    pull(teammate)
    return author, teammate


def test_a_teammate_is_served_what_the_checkout_holds(team, request):
    author, teammate = team
    (file,) = (teammate.cwd / ".nmemory").iterdir()
    shown = hook(teammate, "SessionStart").out
    assert "1 shared note" in shown and NOTE not in shown
    server = Server(teammate, "--project", "auto")
    request.addfinalizer(server.close)

    def served():
        found = server.call("retrieve", question=QUESTION).get("results", [])
        return [it["headline"] for it in found]

    assert served() == []
    teammate.run("share", "--trust")
    assert served() == [NOTE]
    (found,) = teammate.json("recall", QUESTION)["results"]
    assert (found["shared_by"], found["anchor_drift"]) == ("Author", "unchanged")
    shown = hook(teammate, "UserPromptSubmit", prompt=QUESTION).out
    assert server.call("get", id=re.search(r"cap-\d+", shown)[0])["capsule"]["content"] == NOTE
    assert [it["id"] for it in author.json("recall", QUESTION)["results"]] == ["cap-1"]

    git(teammate.cwd, "switch", "-c", "five")
    file.write_text(file.read_text().replace("three", "five"))
    assert served() == []
    teammate.run("share", "--trust")
    assert served() == ["Webhooks are retried five times"]
    git(teammate.cwd, "commit", "-am", "Retry more")
    git(teammate.cwd, "switch", "main")
    assert served() == [NOTE]

    assert file.name in author.json("forget", "cap-1")["warning"]
    (author.cwd / ".nmemory" / file.name).unlink()
    push(author)
    pull(teammate)
    assert served() == [] and NOTE not in hook(teammate, "SessionStart").out
    git(teammate.cwd, "switch", "five")
    assert "retried five times" in hook(teammate, "SessionStart").out


@pytest.mark.long
def test_a_teammates_note_does_not_travel_on(team, tmp_path):
    _, teammate = team
    teammate.run("share", "--trust")
    teammate.run("remember", "Money is kept in cents")
    assert teammate.json("recall", QUESTION)["outcome"] == "grounded"
    (tmp_path / "folder").mkdir()
    teammate.run("sync", "--folder", tmp_path / "folder")
    laptop = Sandbox(tmp_path / "laptop")
    laptop.run("sync", "--folder", tmp_path / "folder")
    teammate.run("sync", "--remote", tmp_path / "mirror.sqlite3", "--push")
    dump = teammate.run("export", "--format", "dump").stdout
    for sent in (dump, store_bytes(laptop.db), store_bytes(tmp_path / "mirror.sqlite3")):
        assert b"cents" in sent and b"retried" not in sent and b"team_trust" not in sent


@pytest.mark.long
def test_two_people_share_the_same_text_without_a_conflict(team):
    for each in team:
        each.run("share", each.json("remember", "Money is kept in cents")["outcomes"][0]["id"])
    author, teammate = team
    push(author)
    git(teammate.cwd, "add", "-A")
    git(teammate.cwd, "commit", "-m", "Add a note")
    pull(teammate)
    teammate.run("share", "--trust")
    assert teammate.json("recall", "--terms", "cents")["matched"] == 1


@pytest.mark.long
def test_the_check_needs_no_store(team, tmp_path):
    ci = person(tmp_path, "ci")
    del ci.env["HOME"], ci.env["NMEMORY_DB"]
    assert "1 with cited lines unchanged" in ci.run("share", "--check").out
    (ci.cwd / "app.py").write_text("import time\nRETRIES = 5\n")
    (file,) = (ci.cwd / ".nmemory").iterdir()
    assert f"{file.name}: the cited lines have changed" in ci.run("share", "--check", status=1).out


@pytest.mark.long
def test_the_hook_starts_no_process_and_parses_a_file_once(team, tmp_path):
    _, teammate = team
    teammate.run("share", "--trust")
    (teammate.cwd / ".nmemory/new.md").write_text("Failed events are never resent at night")
    traced = (
        needs.program("strace"),
        "-f",
        "-e",
        "trace=execve",
        "-o",
        tmp_path / "trace",
        NMEMORY,
    )
    assert "at night" in hook(teammate, "UserPromptSubmit", traced, prompt="resent at night?").out
    assert (tmp_path / "trace").read_text().count("execve(") == 1
    timed = (sys.executable, "-X", "importtime", "-m", "nmemory")
    done = hook(teammate, "UserPromptSubmit", timed, prompt=QUESTION)
    assert NOTE in done.out and "yaml" not in done.err


def test_archiving_a_shared_note_names_its_file(team):
    author, _ = team
    (file,) = (author.cwd / ".nmemory").iterdir()
    assert file.name in json.loads(author.run("archive", "cap-1").out)["warning"]


def test_sharing_warns_if_git_ignores_the_file_or_its_check_would_fail(team):
    author, _ = team
    assert "ignores" not in (quiet := author.run("share", "cap-1").err) and "fail" not in quiet
    author.run("remember", "The clock is imported first", "--anchor", "app.py:1")
    (author.cwd / "app.py").write_text("import os\nRETRIES = 3\n")
    (author.cwd / ".gitignore").write_text(".*/\n")
    warnings = author.run("share", "cap-2").err
    assert "Git ignores .nmemory/the-clock" in warnings
    assert "the cited lines have changed, so `nmemory share --check` will fail" in warnings


@pytest.mark.parametrize("has_own_copy", [False, True])
def test_a_note_that_the_team_deletes_is_taken_back_and_leaves_the_index(team, has_own_copy):
    author, teammate = team
    teammate.run("share", "--trust")

    def told(prompt):
        return hook(teammate, "UserPromptSubmit", prompt=prompt, session_id="s").out

    name = re.search(r"cap-\d+", told(QUESTION))[0]
    assert told("who owns billing?") == ""
    if has_own_copy:
        teammate.run("remember", NOTE, "--kind", "constraint", "--asked-as", QUESTION)
    git(author.cwd, "rm", "-r", ".nmemory")
    push(author)
    pull(teammate)
    assert (f"{name} is no longer shared here" in told("who owns billing?")) != has_own_copy
    assert told("who owns billing?") == ""
    (index,) = teammate.db.parent.glob("*.team-*")
    assert not re.search(b"webhook|resend", index.read_bytes().lower())


def test_a_correction_that_inherits_wordings_is_not_told_that_it_has_none(team):
    author, _ = team
    (plain,) = author.json("remember", "Invoices go out on Mondays")["outcomes"]
    correction = ("remember", "Webhooks are retried five times", "--supersedes", "cap-1")
    (corrected,) = author.json(*correction)["outcomes"]
    assert "asked_as" in plain["hint"] and "hint" not in corrected
