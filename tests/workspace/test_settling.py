"""An agent keeps the notes true: what a start offers, memory_mark, and followed renames."""

import re

import pytest

from nmemory.hooks import adapters
from nmemory.hooks.session_start import at_start
from nmemory.review.git_scan import RenameFollower

CODE = "import os\n\nPORT = 8443\nHOST = 'staging'\n\nprint(PORT)\n"


@pytest.fixture
def note(repo, agent):
    repo.write("app.py", CODE)
    repo.commit()
    return agent.add("Staging listens on 8443", anchor="app.py:3")


def start(agent):
    return at_start(agent.context, set(), adapters.named()).text


def test_a_drifted_note_is_offered_and_its_renewal_follows_the_lines(repo, agent, note):
    assert "memory_mark" not in start(agent)
    commit = repo.git("rev-parse", "HEAD")[:10]
    repo.write("app.py", "# Settings\n" + CODE.replace("8443", "8443  # TLS"))
    offer = start(agent)
    assert f"- {note}: " in offer and f'{note} (see "git diff {commit} -- app.py"' in offer
    reply = agent.call("mark", id=note, verdict="still_true")
    assert (reply["changes"], reply["anchor"]) == (["renewed"], "app.py:4")
    assert reply["lines_now"] == "PORT = 8443  # TLS" and "confirmed" not in reply
    assert start(agent) == ""
    assert agent.call("check")["damage"] == []


def test_three_are_offered_and_the_others_counted(repo, agent, note):
    rule = agent.add("Never change the port", anchor="app.py:3", kind="constraint")
    for word in ("one", "two", "three"):
        agent.add(f"Rename the port in step {word}", anchor="app.py:3", kind="task")
    repo.write("app.py", "pass\n")
    offer = start(agent)
    assert re.findall(r"(cap-\d+) \(see", offer) == [rule, "cap-3", "cap-5"]
    assert offer.count("Never change the port") == 1
    assert "2 more notes with changed lines: the user can run `nmemory review`." in offer
    assert agent.call("mark", id="cap-3", verdict="done")["changes"] == ["done"]
    assert agent.call("mark", id=rule, verdict="obsolete")["changes"] == ["archived"]
    assert re.findall(r"(cap-\d+) \(see", start(agent)) == ["cap-4", "cap-5", note]


def test_lines_that_are_gone_need_an_anchor(repo, agent, note):
    (repo.top / "app.py").unlink()
    repo.write("settings.toml", "port = 8443\n")
    assert "anchor" in agent.raw("mark", {"id": note, "verdict": "still_true"})[0]["error"]["hint"]
    agent.call("mark", id=note, verdict="still_true", anchor="settings.toml:1")
    assert agent.call("retrieve", terms=["staging"])["results"][0]["anchor_drift"] == "unchanged"


@pytest.mark.parametrize("verdict", ["still_true", "done", "obsolete"])
def test_a_proposal_is_left_to_its_owner(agent, verdict):
    name = agent.add("Ship on Fridays", kind="task", staged=True)
    assert agent.raw("mark", {"id": name, "verdict": verdict})[1]
    assert agent.call("digest")["proposals_waiting"] == 1


def test_a_rename_is_followed_once_head_has_moved(repo, agent, note):
    def hit():
        follower.update(agent.context)
        return agent.call("retrieve", terms=["staging"])["results"][0]

    follower = RenameFollower()
    assert hit()["anchor_drift"] == "unchanged"
    repo.git("mv", "app.py", "server.py")
    assert hit()["anchor_live"] is False
    repo.commit()
    assert hit()["anchor_now"] == "server.py:3"
