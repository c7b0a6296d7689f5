"""`nmemory model`, and the other verbs and the hook once a model is in use."""

import json
import re
import signal
from contextlib import closing

import pytest

from conformance.harness import NMEMORY, OPENING, tool_call
from conformance.terminal import Person
from tests import models, needs
from tests.support import InProcess, notes, tables

PORT = "Staging listens on port 8443"
IN_OTHER_WORDS = "which socket accepts preproduction?"


@pytest.fixture
def tiny(sandbox):
    return models.tiny_model(sandbox.home / "tiny")


@pytest.fixture
def stored(sandbox):
    with closing(InProcess(sandbox.db)) as memory:
        memory.now //= 2
        memory.add(PORT)
        yield memory


def hook(sandbox, prompt, **options):
    event = {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    return sandbox.run("hook", input=json.dumps(event), **options)


def test_a_model_is_chosen_used_and_turned_off(sandbox, stored, tiny):
    assert hook(sandbox, IN_OTHER_WORDS).out == ""
    chosen = sandbox.run("model", "use", "../home/tiny")
    assert chosen.out == "~/tiny: 1 of 1 notes have a vector.\n"
    assert PORT in hook(sandbox, IN_OTHER_WORDS).out
    sandbox.run("remember", "Invoices are archived monthly")
    assert "2 of 2" in sandbox.run("model").out
    assert "words alone" in sandbox.run("model", "off").out
    assert tables(sandbox.db)["model_vectors"] == []


def test_a_folder_that_does_not_work_changes_nothing(sandbox):
    assert "model_unusable" in sandbox.run("model", "use", sandbox.cwd, status=1).err
    assert "No model is in use" in sandbox.run("model", "index", status=1).err
    assert not sandbox.db.exists()


def test_without_its_model_the_hook_goes_by_words_and_says_so(sandbox, stored):
    done = hook(sandbox, "which port does staging use?", env={"NMEMORY_MODEL": "~/gone"})
    assert PORT in done.out and "words alone" in done.err and "gone" in done.err


def test_without_a_model_numpy_is_not_loaded(sandbox):
    timed = {"env": {"PYTHONPROFILEIMPORTTIME": "1"}}
    runs = [sandbox.run("remember", PORT, **timed), sandbox.run("recall", "port?", **timed)]
    for done in (*runs, hook(sandbox, "staging port?", **timed)):
        assert "sqlite3" in done.err and not re.search("numpy|tokenizers|nmemory.encoder", done.err)


def no_network_socket(sandbox, folder, asked):
    log = sandbox.root / "strace.log"
    needs.program("strace")
    trace = ["strace", "-fA", "--seccomp-bpf", "-e", "trace=%network,execve", "-o", log, NMEMORY]
    sandbox.run("model", "use", folder, command=trace)
    assert PORT in hook(sandbox, asked, command=trace).out
    assert set(re.findall(r"(?m)^\d+ +(\w+)\(", log.read_text())) == {"execve"}

    feed = OPENING + tool_call(1, "ingest", content="The kettle whistles", source="me", anchor="x")
    served = sandbox.run(input=feed + tool_call(2, "retrieve", question=asked), command=trace)
    assert "meaning" in served.out and len(tables(sandbox.db)["model_vectors"]) == 2
    # The server's event loop wakes itself through a pair of connected, nameless local sockets.
    calls = re.findall(r"(?m)^\d+ +(\w+)\(", log.read_text())
    assert set(calls) <= {"execve", "socketpair", "getsockname", "sendto", "recvfrom"}
    assert calls.count("execve") == 3


def test_no_network_socket_with_a_model(sandbox, stored, tiny):
    no_network_socket(sandbox, tiny, IN_OTHER_WORDS)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "asked"),
    [
        (models.ENGLISH, "point the smoke tests at the staging server"),
        (models.MULTILINGUAL, "Auf welchem Port hört Staging?"),
    ],
)
def test_no_network_socket_with_a_real_model(sandbox, stored, name, asked):
    no_network_socket(sandbox, models.fetched(name), asked)


@pytest.mark.long
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_indexing_shows_its_progress_and_carries_on_after_a_stop(sandbox, stored, tiny, stop):
    stored.call("ingest", items=notes(5_000, "kettle"))
    with Person(sandbox, "model", "use", tiny) as person:
        person.reads("Indexing: 1%")
        person.process.send_signal(stop)
        person.process.wait(60)
    done = tables(sandbox.db)["model_vectors"]
    assert 32 <= len(done) < 5_001 and "does the rest" in sandbox.run("model").out
    assert "5,001 of 5,001" in sandbox.run("model", "index").out
    assert tables(sandbox.db)["model_vectors"][: len(done)] == done
