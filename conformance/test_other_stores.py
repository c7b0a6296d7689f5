import json
import os
import re
from contextlib import closing

import pytest

from conformance.harness import Sandbox, Server
from nmemory.system.os_calls import IS_WINDOWS
from tests.support import InProcess

PORT = "Staging listens on port 8443"


# Windows lets nobody delete an open store, so there each test has a server of its own.
@pytest.fixture(scope="function" if IS_WINDOWS else "module")
def running(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("also"))
    started = Server(sandbox, "--also", sandbox.home / "team.sqlite3", "--also", sandbox.db)
    yield started
    started.close()


@pytest.fixture
def server(running):
    if not IS_WINDOWS:
        running.start_afresh()
    return running


@pytest.fixture
def team(server):
    caller = InProcess(server.sandbox.home / "team.sqlite3")
    caller.environ["NMEMORY_ANCHOR_ROOT"] = str(server.sandbox.cwd)
    caller.now = 1_600_000_000_000_000
    yield caller
    caller.close()


def plain(reply, server):
    """Without what depends on where the sandbox is, or on the day."""
    text = json.dumps(reply).replace(server.sandbox.root.resolve().as_posix(), "")
    text = re.sub(r'(?<="decayed_weight": )[\d.]+', "0", text)
    return json.loads(re.sub(r"@team-\w{6}", "@team", text))


def test_each_result_names_its_store_which_is_left_as_it_was(server, team, wire):
    team.call("session_finish", handoff="Next: move staging")
    team.add(PORT, local_only=True)
    team.add("Staging listens on port 9443")
    team.close()
    before = team.db.read_bytes()
    server.add("Staging is rebuilt nightly")
    reply = server.call("retrieve", terms=["staging", "8443", "kafka"], token_budget=9_000)
    wire(plain(reply, server))
    wire(plain(server.call("get", id=reply["results"][0]["id"]), server))
    assert team.db.read_bytes() == before


def test_an_id_from_another_store_changes_nothing_here(server, team):
    team.add(PORT)
    own = server.add("Something of our own")
    (theirs,) = server.found("staging")
    for tool, arguments in [
        ("forget", {"id": theirs, "mode": "purged", "reason": "x"}),
        ("relate", {"from": own, "kind": "supersedes", "to": theirs}),
        ("classify", {"capsule_id": theirs, "tier": "archived"}),
        ("traverse", {"id": theirs}),
        ("get", {"id": "@gone-000000/cap-1"}),
    ]:
        assert server.error(tool, **arguments)["code"] == "unknown_capsule"
    assert server.call("digest")["most_recalled"] == []


@pytest.mark.parametrize("project", ["default", "mine"])
def test_what_this_store_superseded_or_forgot_stays_excluded(server, team, project):
    team.add(PORT)
    (theirs,) = server.found("8443")
    own = server.add(PORT, project_id=project)
    server.add("It has moved", supersedes=own)
    assert server.call("retrieve", terms=["8443"])["excluded"] == {"superseded": 2}
    assert server.call("get", id=theirs)["excluded_here"] == {"as": own, "reason": "superseded"}
    server.forget(own)
    assert server.call("retrieve", terms=["8443"])["excluded"] == {"tombstoned": 1}
    assert "near_misses" not in server.call("retrieve", question="which port has the mail relay")
    assert server.error("get", id=theirs)["code"] == "tombstoned_capsule"


def test_no_near_miss_shows_what_this_store_forgot_however_many_there_are(memory, tmp_path):
    texts = [f"Service {n} listens on port {8000 + n}" for n in range(20)]
    with closing(InProcess(tmp_path / "team.sqlite3")) as team:
        for text in texts:
            team.add(text)
    question = "which port has the mail relay"
    with closing(InProcess(memory.db, NMEMORY_ALSO=str(team.db))) as reader:
        assert reader.call("retrieve", question=question)["near_misses"]
        for text in texts:
            reader.forget(reader.add(text))
        assert "near_misses" not in reader.call("retrieve", question=question)


def test_a_capsule_that_both_hold_comes_once(server, team):
    team.add(PORT)
    own = server.add(PORT)
    reply = server.call("retrieve", question="staging port")
    assert ([result["id"] for result in reply["results"]], reply["matched"]) == ([own], 1)


def test_fences_and_limits_span_the_stores(server, team):
    team.add(PORT, project_id="acme")
    server.add("Staging is rebuilt nightly")
    reply = server.call("retrieve", terms=["staging"], project_id="acme")
    assert (reply["matched"], "warning" in reply) == (1, False)
    assert "warning" in server.call("retrieve", terms=["staging"], project_id="acne")
    assert server.call("retrieve", terms=["staging"], limit=1)["trimmed_by_limit"] == 1


def test_another_checkouts_anchor_is_not_called_drifted(server, team):
    (server.sandbox.cwd / "app.py").write_text("port = 8443\n")
    team.add(PORT, anchor="app.py:1")
    assert len(server.found("staging", verified_only=True)) == 1
    (server.sandbox.cwd / "app.py").write_text("another program\n")
    assert server.call("retrieve", terms=["staging"])["results"][0]["anchor_drift"] == "unknown"


@pytest.mark.parametrize(
    ("content", "code"), [(None, "no_store"), (b"", "no_store"), (b"prose " * 99, "foreign_store")]
)
def test_an_unreadable_store_is_never_taken_as_empty(server, team, content, code):
    if content is not None:
        team.db.write_bytes(content)
    server.add(PORT)
    reply = server.call("retrieve", terms=["staging"])
    assert (reply["outcome"], reply["unreadable_stores"][0]["code"]) == ("grounded", code)
    assert server.error("retrieve", terms=["kafka"])["code"] == "store_unreadable"
    assert (team.db.read_bytes() if team.db.exists() else None) == content


def test_the_variable_lists_stores_that_share_a_file_name(sandbox):
    paths = [sandbox.home / name / "memory.sqlite3" for name in ("one", "two")]
    for path in paths:
        caller = InProcess(path)
        caller.add(f"Staging note {path.parent.name}")
        caller.close()
    env = {"NMEMORY_ALSO": os.pathsep.join([str(paths[0]), "", "~/two/memory.sqlite3"])}
    reply = sandbox.json("call", "memory_retrieve", '{"terms": ["staging"]}', env=env)
    assert [result["store"] for result in reply["results"]] == [
        p.resolve().as_posix() for p in paths
    ]
    assert len({result["id"] for result in reply["results"]}) == 2


def test_the_shell_and_the_hook_read_further_stores(server, team):
    def prompted(*flags):
        event = {
            "hook_event_name": "UserPromptSubmit",
            "session_id": "s",
            "prompt": "staging port?",
        }
        return server.sandbox.run("hook", *flags, input=json.dumps(event))

    team.add(PORT)
    server.add("Something of our own")
    (result,) = server.sandbox.json("recall", "staging port", "--also", team.db)["results"]
    assert server.sandbox.json("get", result["id"], "--also", team.db)["capsule"]["content"] == PORT
    assert "gone does not exist" in prompted("--also", "gone").err
    first = prompted("--also", team.db, "--also", "gone").out
    assert f'- {result["id"]}: "{PORT}"' in first
    assert "a store could not be read" in first
    assert f"{result['id']} reminder: " in prompted("--also", team.db).out
