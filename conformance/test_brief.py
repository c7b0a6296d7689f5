"""`--brief`, and the flags of `recall` that find by date and in transcripts."""


def test_a_brief_server_answers_four_tools_in_lines_and_the_rest_in_json(launch, snapshot):
    server = launch("--brief")
    dated = {"valid_from": "2026-03-01T09:00:00Z"}
    rule = server.add("Never push to main.\nOpen a pull request.", kind="constraint", **dated)
    server.add("Staging listens on port 8443", **dated)
    calls = [("retrieve", {"question": "staging port?"}), ("bootstrap", {}), ("list", {})]
    texts = [server.result(*call).content[0].text for call in [*calls, ("digest", {})]]
    assert "".join(texts) == snapshot
    assert server.call("get", id=rule)["id"] == rule
    assert server.error("retrieve")["code"] == "invalid_value"


def test_the_verb_recalls_by_date_and_from_transcripts(server):
    old = server.add("Sessions live in Redis", valid_from="2020-03-01T09:00:00Z")
    new = server.add("Moved thumbnails to WebP")
    server.call("session_start")
    server.call("transcript", turns=[{"role": "user", "text": "The invoice job runs at 03:15"}])

    def found(*flags):
        return [result["id"] for result in server.sandbox.json("recall", *flags)["results"]]

    assert found("--since", "1d") == [new]
    assert found("--until", "2020-03") == [old]
    assert found("when does the invoice job run", "--transcripts") == ["sess-1:1"]
