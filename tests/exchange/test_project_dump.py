"""`export --format dump --project`: all of one project, and nothing of any other."""

import json
from contextlib import closing

import pytest

from tests.exchange.stores import merge, texts
from tests.support import InProcess


@pytest.fixture
def other(memory):
    """The same store, as a caller in another project has it. All its texts hold `zanzibar`."""
    with closing(InProcess(memory.db, "zanzibar")) as caller:
        yield caller


@pytest.fixture
def teammate(tmp_path):
    with closing(InProcess(tmp_path / "teammate" / "memory.sqlite3")) as store:
        yield store


@pytest.fixture
def share(sandbox, memory, teammate):
    """Dumps the project `default`, has the teammate merge that, and returns the export's run."""

    def run():
        done = sandbox.run("export", "--format", "dump", "--project", "default", "--db", memory.db)
        (path := sandbox.cwd / "memory.jsonl").write_bytes(done.stdout)
        assert "zanzibar" not in done.out
        assert "skipped" not in merge(teammate, path)
        assert merge(memory, path)["records_changed"] == 0
        assert teammate.call("check")["damage"] == []
        return done

    return run


def test_it_holds_the_project_and_carries_its_forgets(memory, other, teammate, share):
    memory.call("session_start")
    said = memory.call("transcript", turns=[{"role": "user", "text": "Use port 8443"}])
    port = memory.add("Staging listens on 8443", anchor=said["anchor"])
    memory.call("session_finish", summary="Chose the port")
    shared = memory.call("session_start")["session_id"]
    foreign = other.add("zanzibar is a client", scope="global", session_id=shared)
    other.call("transcript", session_id=shared, turns=[{"role": "user", "text": "zanzibar"}])
    cache, private = memory.add("The cache is safe to delete"), memory.add("Bob lives at no. 12")
    memory.call("session_finish", summary="Worked on zanzibar too")
    other.forget(other.add("zanzibar has a secret"))
    memory.add("zanzibar stays here", local_only=True)
    memory.relate(port, "related", foreign)
    memory.call("alias", term="zanzibar", alias="client")
    memory.call("preference", preferred_id=port, rejected_id=foreign, context="zanzibar", actor="a")
    memory.call("outcome", description="zanzibar broke", actor="ci", capsule_id=foreign)
    first = share()
    assert not first.err and "Chose the port" in first.out and "Use port 8443" not in first.out
    assert len(texts(teammate)) == 3

    memory.call("outcome", description="Deleting it broke the build", actor="ci")
    memory.relate("out-2", "falsifies", cache)
    memory.forget(private)
    memory.forget("sess-1:1")
    second = share()
    assert "Bob" not in second.out and teammate.found("bob", "cache", "staging") == ["cap-1"]
    assert "Use port" not in json.dumps(teammate.call("transcript", session_id="sess-1"))

    merge(teammate, memory)
    assert merge(memory, teammate)["records_changed"] == 0


def test_it_revives_nothing_that_is_outdated_from_outside(memory, teammate, share):
    oldest = memory.add("Staging listens on 80")
    old = memory.add("Staging listens on 8080", supersedes=oldest)
    memory.add("zanzibar moved staging to 8443", supersedes=old, project_id="zanzibar")
    wrong = memory.add("Staging needs no password")
    memory.call("outcome", description="It was refused", actor="ci", capsule_id=old)
    memory.relate("out-1", "falsifies", wrong)
    memory.add("Tests run with make")
    assert "left out 3 notes" in share().err
    assert texts(teammate) == ["Tests run with make"]


def test_a_misspelt_project_writes_nothing(sandbox, memory):
    memory.add("Tests run with make")
    done = sandbox.run(
        "export", "--format", "dump", "--project", "defualt", "--db", memory.db, status=1
    )
    assert not done.out and "defualt" in done.err
