"""Conflicts are found through `subjects`, by recall and by check alike."""

from conformance.test_check import tamper
from nmemory.store import capsules, conflicts


def ingest(memory, notes):
    memory.call("ingest", items=[{"content": it, "source": "a", "anchor": "b"} for it in notes])


def by_recall(memory, term):
    results = memory.call("retrieve", terms=[term], token_budget=100_000)["results"]
    return {it["id"]: it["conflicts_with"] for it in results if "conflicts_with" in it}


def by_check(memory):
    return [gap["ids"] for gap in memory.call("check")["gaps"] if gap["code"] == "conflict"]


def test_a_conflict_is_found_among_many_notes_that_look_alike(memory):
    ingest(memory, [f"Ticket {n} has a timeout of 30 s" for n in range(60)])
    ingest(memory, [f"Host h{n} has a timeout of 30 s" for n in range(60)])
    ingest(memory, ["Ticket 0 has a timeout of 45 s", "Host h0 has a timeout of 45 s"])
    pairs = {"cap-1": "cap-121", "cap-121": "cap-1", "cap-61": "cap-122", "cap-122": "cap-61"}
    assert by_recall(memory, "timeout") == {one: [other] for one, other in pairs.items()}
    assert by_check(memory) == [["cap-122", "cap-121", "cap-61", "cap-1"]]


def test_only_current_notes_of_one_project_conflict(memory):
    memory.add("Alembic must run first")
    memory.add("Alembic mustn't run first", project_id="other")
    assert not by_recall(memory, "alembic") and not by_check(memory)
    denial = memory.add("Alembic mustn't run first")
    assert by_recall(memory, "alembic") == {"cap-1": [denial], denial: ["cap-1"]}
    memory.call("classify", capsule_id=denial, tier="archived")
    assert not by_recall(memory, "alembic") and not by_check(memory)
    memory.forget(denial)
    assert memory.call("check")["ok"]


def test_check_verifies_the_subjects(memory):
    memory.add("Staging listens on port 8443")
    tamper(memory.db, "DELETE FROM subjects")
    assert ["`subjects`" in it["message"] for it in memory.call("check")["damage"]] == [True]


def test_a_global_note_conflicts_with_those_of_the_project_that_reads_it(inside, sandbox):
    shop, blog, wiki = (inside(sandbox.cwd, name) for name in ("shop", "blog", "wiki"))
    everywhere = shop.add("Staging listens on port 8443", scope="global", kind="constraint")
    own = blog.add("Staging listens on port 9443", kind="constraint")
    rows = blog.call("bootstrap")["constraints"]
    assert {r["id"]: r["conflicts_with"] for r in rows} == {everywhere: [own], own: [everywhere]}
    assert "conflicts_with" not in wiki.call("bootstrap")["constraints"][0]
    assert [gap["ids"] for gap in blog.call("check")["gaps"]] == [[own, everywhere]]


def test_listing_conflicts_reads_no_text_of_a_note_that_is_only_a_version(memory, monkeypatch):
    old = memory.add("Deploys go through Jenkins")
    one = memory.add("Argo rolls out each release", supersedes=old)
    other = memory.add("Flux watches the cluster", supersedes=old)
    memory.add("Grafana has the dashboards", topic="monitoring")
    assert by_check(memory) == [[other, one]]
    monkeypatch.delattr(capsules, "load")
    with memory.store.read() as tx:
        assert conflicts.everywhere(tx, 4 * 10**15) == [3, 2]
