from conformance.terminal import on_terminal
from conformance.test_transcript import said


def test_history_has_every_version_and_attestation(server, wire):
    server.add("Timeout is 30 s")
    server.add("Timeout is 30 s", source="README", anchor="docs")
    server.add("Timeout is 60 s", supersedes="cap-1")
    server.add("Timeout is 90 s", supersedes="cap-2")
    server.forget("cap-2")
    wire(server.call("get", id="cap-3")["history"])
    assert server.call("get", id="cap-1")["history"] == server.call("get", id="cap-3")["history"]
    assert "history" not in server.call("get", id=server.add("Said once"))


def test_a_loop_of_versions_ends_with_the_last_assertion(server):
    first, second = server.add("Use npm"), server.add("Use pnpm", supersedes="cap-1")
    server.relate(first, "supersedes", second)
    assert [each["id"] for each in server.call("get", id=second)["history"]] == [second, first]


def test_cited_turns_are_shown_and_checked(server, wire):
    def anchor():
        (result,) = server.call("retrieve", terms=["staging"])["results"]
        return result["anchor_live"], result["anchor_drift"]

    server.call("session_start")
    server.call("transcript", turns=said("Hello", "Which port?", "8443"))
    server.add("Staging listens on 8443", anchor="sess-1:2-3")
    wire(server.call("get", id="cap-1")["turns"])
    assert server.call("get", id="sess-1:2-3")["turns"] == server.call("get", id="cap-1")["turns"]
    assert anchor() == (True, "unchanged")
    assert server.found("staging", verified_only=True) == ["cap-1"]
    server.forget("sess-1:2")
    assert anchor() == (True, "drifted")
    server.forget("sess-1:3")
    assert anchor() == (False, "unknown")


def test_turns_that_did_not_exist_at_capture_are_never_taken_as_cited(server):
    server.call("session_start")
    server.add("Staging listens on 8443", anchor="sess-1:1")
    assert server.error("get", id="sess-1:1")["code"] == "unknown_capsule"
    server.call("transcript", turns=said("Something else"))
    assert "turns" not in server.call("get", id="cap-1")
    assert server.found("staging", verified_only=True) == []


def test_a_long_citation_is_cut_to_a_page_and_an_overlong_one_refused(server):
    server.call("session_start")
    server.call("transcript", turns=said(*["ok"] * 1_001))
    assert server.offer("All of it", anchor="sess-1:1-1001")["code"] == "limit_exceeded"
    reply = server.call("get", id=server.add("Most of it", anchor="sess-1:1-1000"))
    assert len(reply["turns"]) + reply["turns_left_out"] == 1_000


def test_a_client_that_repeats_itself_is_told(server, wire):
    server.add("The staging server listens on port 8443")
    wire(server.offer("Staging server listens on port 8443."))
    assert "notice" not in server.offer("The staging server listens on port 9443")
    item = '{"content": "The staging server listens on port 8443!", "source": "a", "anchor": "b"}'
    assert "notice" not in server.sandbox.json("call", "memory_ingest", item)["outcomes"][0]


def test_a_terminal_shows_turns_and_history(server):
    server.call("session_start")
    server.call("transcript", turns=said("Which port? \x1b]0;title\x07", "8443"))
    server.add("Staging listens on 8443", anchor="sess-1:1-2", supersedes=server.add("On 8080"))
    screen = on_terminal(server.sandbox, "get", "cap-2")
    assert all(part in screen for part in ("2 assistant: 8443", "On 8080", "tester"))
    assert "\x1b]0;" not in screen
    assert "Which port?" in on_terminal(server.sandbox, "get", "sess-1:1")
