"""What a reply or a briefing adds to help: linked notes, repeated misses, tags, a first day."""

from conformance.repositories import repository
from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import Event
from nmemory.review.review_queue import ReviewQueue


def test_a_hit_links_to_three_current_neighbours_of_its_project(memory):
    hit = memory.add("Payouts run on Tuesdays")
    gone, away = memory.add("An old reason"), memory.add("Their reason", project_id="other")
    memory.add("A newer thought", supersedes=gone)
    reasons = [memory.add(f"Reason {word}") for word in ("one", "two", "three", "four")]
    for other in (gone, away, *reasons):
        memory.relate(hit, "derived_from", other)
    (result,) = memory.call("retrieve", terms=["payouts"])["results"]
    assert [link["id"] for link in result["linked"]] == reasons[:3]
    assert result["linked"][0] == {
        "id": reasons[0],
        "headline": "Reason one",
        "edge": f"{hit} derived_from {reasons[0]}",
        "is_evidence": False,
    }


def test_the_third_identical_miss_says_so(memory):
    def warning(question):
        return memory.call("retrieve", question=question).get("warning", "")

    assert [warning(asked) for asked in ("Which port?", "Which host?", "which port?")] == [""] * 3
    assert "3 times" in warning("Which port?")
    memory.add("The port is 8443")
    assert warning("Which port?") == ""


def test_the_digest_counts_current_notes_by_tag(memory):
    old = memory.add("One", tags=["Billing", "old"])
    memory.add("Two", tags=["billing", "api"])
    memory.add("Three", tags=["Billing"], supersedes=old)
    by_tag = memory.call("digest")["by_tag"]
    assert by_tag == [{"tag": "billing", "count": 2}, {"tag": "api", "count": 1}]


def test_an_empty_project_is_told_of_get_started_once(sandbox, inside):
    inside(repository(sandbox, "other", "https://example.com/acme/other.git")).add("Theirs")
    caller = inside(repository(sandbox, "shop", "https://example.com/acme/shop.git"))
    host, texts = adapters.named("claude-code"), []
    for session in ("one", "two"):
        event = Event("start", "", session, "")
        output = dispatch.answer(caller.context, event, host)
        session_history.save(caller.context, event, host, output)
        texts.append(output.text)
    assert "get_started" in texts[0] and texts[1] == ""


def test_a_new_version_of_a_topic_names_what_it_dropped(memory):
    def store(text):
        item = {"content": text, "source": "user", "anchor": "chat", "topic": "release"}
        item["authority_class"] = "user-stated"
        return memory.call("ingest", **item)["outcomes"][0].get("dropped")

    steps = "# Steps\r\n1. Run the tests\r\n2. Sign the wheel\r\n3. Upload to port 8443\r\n"
    assert store(steps + "## Rollback\n- [ ] Yank it\n") is None
    shorter = "# steps\n1. Upload to port 9443\n2. Run the tests\n"
    assert store(shorter) == ["Sign the wheel", "Rollback", "Yank it"]
    (item,) = ReviewQueue(memory.context, memory.context.default_fence)
    assert item.reasons == ["dropped"] and "Rollback" in item.reply(memory.now)["dropped"]
    assert store(shorter + "3. Tell the team\n") is None
