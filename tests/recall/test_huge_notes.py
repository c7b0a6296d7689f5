"""A huge note is read only around the words of the question, and gets the same verdict."""

from nmemory.store import index


def verdicts(reply):
    return [(it["id"], it["support"], it["matched_terms"]) for it in reply["results"]]


def test_it_has_the_support_that_it_would_have_if_read_whole(memory, monkeypatch):
    filler = "".join(f"Row {n} of the log.\n" for n in range(1_000))
    memory.add(f"Staging is slow.\n{filler}It listens for nothing.\n{filler}Close the port")
    memory.add(f"{filler}Staging listens on port 8443.\n{filler}")
    memory.add(f"{filler}Staging listens on port 8080")
    asked = {"question": "which port does staging listen on", "min_support": 0}
    whole = memory.call("retrieve", **asked)
    monkeypatch.setattr(index, "_HUGE", 1_000)
    assert verdicts(memory.call("retrieve", **asked)) == verdicts(whole)
    assert len({support for _, support, _ in verdicts(whole)}) > 1
    with memory.store.read() as tx:
        words, length = index.words_near(tx, [2], ["port"])[2]
    assert len(words) < 600 and length == 10_005
