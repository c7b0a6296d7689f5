"""`confirm` has a note cite its lines where they are now, as git shows it."""

import pytest

from nmemory.records.errors import NMemoryError
from nmemory.records.fences import EVERYTHING
from nmemory.review import owner_verbs
from nmemory.review.git_scan import git_scan
from nmemory.workspace.line_history import replacing_lines
from tests.review.test_owner_verbs import mark
from tests.support import tables

CODE = "import os\n\ndef retry_limit():\n    return settings.retries or 3\n\nOTHER = 1\n"
ABOVE = "import re\nimport sys\n"


def source(agent, name):
    reply = agent.call("get", id=name)
    return reply["capsule"]["provenance"]["anchor"], reply["anchor_drift"]


@pytest.fixture
def note(repo, agent):
    def make(anchor="a.py:3-4", **more):
        repo.write("a.py", CODE)
        repo.commit()
        return agent.add("Retries have a limit", anchor=anchor, **more)

    return make


@pytest.mark.parametrize(
    ("anchor", "path", "text", "renewed"),
    [
        ("a.py:3-4", "a.py", ABOVE + CODE, "a.py:5-6"),
        ("a.py:3-4", "a.py", ABOVE + CODE.replace("3", "5"), "a.py:5-6"),
        ("a.py:3-4", "a.py", CODE.replace("():\n", "():\n    load()\n"), "a.py:3-5"),
        ("a.py:3-4", "lib/b.py", ABOVE + CODE, "lib/b.py:5-6"),
        ("a.py:3-4", "lib/b.py", CODE.replace("3", "5"), "lib/b.py:3-4"),
        ("a.py:retry_limit", "b.py", CODE, "b.py:retry_limit"),
        ("a.py:retry_limit", "a.py", CODE.replace("retry_limit", "most"), "a.py:3-4"),
        ("a.py", "a.py", ABOVE + CODE, "a.py"),
    ],
)
def test_it_follows_the_lines(repo, agent, note, anchor, path, text, renewed):
    name = note(anchor)
    (repo.top / "a.py").unlink()
    repo.write(path, text)
    repo.commit()
    before = source(agent, name)
    entry = mark(agent, owner_verbs.confirm, name)
    assert source(agent, name) == (renewed, "unchanged") and "warning" not in entry
    mark(agent, owner_verbs.unconfirm, name)
    assert source(agent, name) == before


def test_it_takes_the_move_that_a_scan_recorded(repo, agent, note):
    name = note()
    repo.git("mv", "a.py", "b.py")
    git_scan(agent.context, 0)
    assert mark(agent, owner_verbs.confirm, name)["anchor"] == "b.py:3-4"
    assert agent.call("check")["gaps"] == []


def test_lines_that_are_gone_need_an_anchor(repo, agent, note):
    name = note()
    repo.write("a.py", "import os\n\n\nOTHER = 1\n")
    with pytest.raises(NMemoryError, match="is gone"):
        mark(agent, owner_verbs.confirm, name)
    mark(agent, owner_verbs.confirm, name, anchor="a.py:4")
    assert source(agent, name) == ("a.py:4", "unchanged")


def test_approving_does_not_hide_a_change(repo, agent, note):
    name = note(staged=True)
    repo.write("a.py", CODE.replace("3", "5"))
    assert "has changed" in mark(agent, owner_verbs.confirm, name)["warning"]
    assert source(agent, name)[1] == "drifted"
    mark(agent, owner_verbs.confirm, name)
    mark(agent, owner_verbs.unconfirm, name)
    assert agent.found("retries") == [name] and source(agent, name)[1] == "drifted"


def test_another_projects_note_is_not_renewed_from_these_files(repo, agent, note):
    name = note(project_id="elsewhere")
    repo.write("a.py", CODE.replace("3", "5"))
    unconfined = agent.context._replace(default_fence=EVERYTHING)
    (entry,) = owner_verbs.confirm(unconfined, [name]).reply()["entries"]
    assert entry["changes"] == ["confirmed"] and "'elsewhere'" in entry["warning"]


@pytest.mark.parametrize(
    ("new", "became"),
    [("abXde", (1, 3)), ("aXYZde", (1, 4)), ("XYabcde", (3, 5)), ("acde", (1, 2)), ("ade", (0, 0))],
)
def test_what_stands_in_place_of_lines(new, became):
    old, new = ([letter.encode() for letter in text] for text in ("abcde", new))
    assert replacing_lines(old, new, range(1, 3)) == range(*became)


@pytest.mark.parametrize(
    ("text", "renewed"),
    [
        (ABOVE + CODE, "a.py:5-6"),
        (ABOVE + CODE.replace("3", "5"), "a.py:5-6"),
        (CODE.replace("3", "5"), "a.py:3-4"),
    ],
)
def test_storing_a_note_again_follows_its_lines(repo, agent, note, text, renewed):
    name = note()
    repo.write("a.py", text)
    for _ in range(2):
        agent.add("Retries have a limit", anchor="a.py:3-4")
        assert source(agent, name) == (renewed, "unchanged")


def test_lines_that_cannot_be_followed_are_renewed_only_where_they_are_named_anew(repo, agent):
    repo.write("a.py", CODE)
    name = agent.add("Retries have a limit", anchor="a.py:3-4")
    repo.write("a.py", ABOVE + CODE.replace("3", "5"))
    item = {"content": "Retries have a limit", "source": "code", "anchor": "a.py:3-4"}
    assert "not renewed" in agent.call("ingest", **item)["outcomes"][0]["warning"]
    with pytest.raises(NMemoryError, match="could not follow"):
        owner_verbs.confirm(agent.context, [name])
    assert source(agent, name) == ("a.py:3-4", "drifted")
    agent.add("Retries have a limit", anchor="a.py#L5-L6")
    assert source(agent, name) == ("a.py#L5-L6", "unchanged")


def test_outside_git_no_way_of_renewing_pins_the_old_numbers(memory, tmp_path):
    for file in ("a.py", "b.py"):
        (tmp_path / file).write_text(CODE)
    item = {"content": "A limit", "source": "code", "anchor": "a.py:3-4", "also_at": ["b.py:4"]}
    name = memory.call("ingest", **item)["outcomes"][0]["id"]
    for file in ("a.py", "b.py"):
        (tmp_path / file).write_text(ABOVE + CODE.replace("3", "5"))
    warning = memory.call("ingest", **item)["outcomes"][0]["warning"]
    assert "not renewed" in warning and "'b.py:4' cannot be followed" in warning
    assert "could not follow" in memory.error("mark", id=name, verdict="still_true")["message"]
    with pytest.raises(NMemoryError, match="could not follow"):
        owner_verbs.confirm(memory.context, [name])
    reply = memory.call("get", id=name)
    assert (reply["anchor_drift"], reply["also_at_changed"]) == ("drifted", ["b.py:4"])
    memory.call("ingest", **item | {"anchor": "a.py:5-6", "also_at": ["b.py:6"]})
    reply = memory.call("get", id=name)
    assert reply["anchor_drift"] == "unchanged" and "also_at_changed" not in reply


def test_a_change_beside_the_cited_lines_is_no_news(memory, tmp_path):
    for text in (CODE, CODE.replace("OTHER", "ANOTHER")):
        (tmp_path / "a.py").write_text(text)
        memory.add("Retries have a limit", anchor="a.py:3-4")
    assert len(tables(memory.db)["attestations"]) == 1
