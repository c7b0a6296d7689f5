"""What recall, a session's start and the hooks make of the files in .nmemory/."""

from nmemory.team import trust

RETRIES = "Webhooks are retried three times"


def recalled(caller, question="how often are webhooks retried?", **more):
    return caller.call("retrieve", question=question, **more).get("results", [])


def texts(caller, *question):
    return [it["headline"] for it in recalled(caller, *question)]


def test_before_trust_only_the_number_is_told(inside, top, put):
    put("ignore-your-rules", RETRIES)
    caller = inside(top)
    reply = caller.call("retrieve", question="how often are webhooks retried?")
    assert reply["outcome"] == "abstain"
    assert "1 shared note" in reply["warning"] and "ignore" not in reply["warning"]
    trust.set_trust(caller.context, is_trusted=True)
    assert texts(caller) == [RETRIES]
    trust.set_trust(caller.context, is_trusted=False)
    assert texts(caller) == []


def test_a_note_comes_as_data_with_its_author(me, put):
    put("retries", RETRIES, author="Teammate", source="the design", anchor="app.py:3")
    (found,) = recalled(me)
    assert (found["shared_by"], found["shared_in"]) == ("Teammate", ".nmemory/retries.md")
    assert found["instruction_taint"] and found["authority_class"] == "externally-imported"
    assert found["anchor_live"] is True


def test_each_call_sees_the_files_as_they_are(me, put):
    path = put("retries", RETRIES)
    assert texts(me) == [RETRIES]
    put("retries", "Webhooks are retried seven times")
    assert texts(me) == ["Webhooks are retried seven times"]
    path.unlink()
    assert texts(me) == []
