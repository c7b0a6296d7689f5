"""memory_retrieve through the real process: its three outcomes, and their shapes on the wire."""

import sqlite3
from contextlib import closing

import pytest

from conformance.harness import ERAS


@pytest.mark.parametrize("server", ERAS, indirect=True)
def test_terms_give_evidence_with_its_source(server, wire):
    server.add("Deploys go through Argo.\nThe canary takes a tenth of the traffic.", kind="fact")
    server.add(
        "Argo syncs every three minutes", evidence_state="observed", proof_hint="see its log"
    )
    wire(server.call("retrieve", terms=["argo", "canary", "helm"]))


def test_a_question_gives_evidence_with_its_support(server, wire):
    server.add("Access tokens expire after 15 minutes")
    wire(server.call("retrieve", question="When does an access token expire?"))


def test_one_shared_word_is_not_evidence(server, wire):
    capsule = server.add("Staging listens on port 8443")
    wire(server.call("retrieve", question="which port does the mail relay use"))
    assert server.call("retrieve", question="staging port")["results"][0]["id"] == capsule


def test_what_was_superseded_is_missing_evidence(server, wire):
    old = server.add("We deploy with Capistrano")
    server.add("We deploy with Argo", supersedes=old)
    wire(server.call("retrieve", terms=["capistrano"]))


def test_nothing_stored_is_an_abstention(server, wire):
    server.add("We deploy with Argo")
    wire(server.call("retrieve", terms=["kafka"]))
    assert server.call("retrieve", question="Where does Kafka run?")["outcome"] == "abstain"


def test_arguments_may_come_as_strings(server):
    for place in range(5):
        server.add(f"ci runs job {'x' * (place + 1)}")
    arguments = {"terms": '["ci","db"]', "limit": "3", "since": "", "verified_only": "false"}
    reply = server.call("retrieve", **arguments)
    assert (reply["returned"], reply["unmatched_terms"]) == (3, ["db"])


def test_a_note_is_checked_against_its_source(server):
    source = server.sandbox.cwd / "settings.py"
    source.write_text("DEBUG = False\nTIMEOUT = 30\n")
    server.add("The timeout is set in settings", anchor="settings.py:2")

    def check():
        (result,) = server.call("retrieve", terms=["timeout"])["results"]
        return result["anchor_live"], result["anchor_drift"], result.get("anchor_now")

    assert check() == (True, "unchanged", None)
    source.write_text("import os\n\nDEBUG = False\nTIMEOUT = 30\n")
    assert check() == (True, "unchanged", "settings.py:4")
    source.write_text("DEBUG = False\nTIMEOUT = 90\n")
    assert check() == check() == (True, "drifted", None)
    server.add("The timeout is set in settings", anchor="settings.py:2")
    assert check() == (True, "unchanged", None)
    source.unlink()
    assert check() == (False, "unknown", None)


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE search",
        "DELETE FROM search",
        "DELETE FROM search_data WHERE id > 10",
        "UPDATE search_data SET block = x'ffffffffffffffff' WHERE id > 10",
    ],
)
@pytest.mark.parametrize("ask", [{"terms": ["argo"]}, {"question": "What is Argo for?"}])
def test_a_broken_index_is_an_error_and_never_an_abstention(server, damage, ask):
    server.add("We deploy with Argo")
    with closing(sqlite3.connect(server.sandbox.db)) as other, other:
        other.execute(damage)
    assert server.error("retrieve", **ask)["code"] == "store_damaged"


def test_lost_word_counts_are_an_error_to_a_question(server):
    server.add("We deploy with Argo")
    with closing(sqlite3.connect(server.sandbox.db)) as other, other:
        other.execute("DELETE FROM forms")
    assert server.error("retrieve", question="What is Argo for?")["code"] == "store_damaged"


def test_a_recall_that_stops_early_leaves_no_reader_in_the_way_of_a_forget(server):
    capsules = [server.add("redis " + "x " * length) for length in range(6)]
    assert server.found("redis", limit=1) == capsules[:1]
    assert server.forget(capsules[0]).get("erasure") != "pending"


def test_recall_answers_while_another_process_writes(server):
    capsule = server.add("We deploy with Argo")
    with closing(sqlite3.connect(server.sandbox.db, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert server.found("argo") == [capsule]
        assert server.call("retrieve", terms=["kafka"])["outcome"] == "abstain"
    assert server.call("digest")["most_recalled"] == []
