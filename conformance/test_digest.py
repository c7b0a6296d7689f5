import sqlite3
from contextlib import closing


def tamper(server, sql):
    with closing(sqlite3.connect(server.sandbox.db)) as db, db:
        db.execute(sql)


def tasks(server, count):
    items = [
        {"content": f"Task {n}", "source": "user", "anchor": "plan", "kind": "task"}
        for n in range(1, count + 1)
    ]
    server.call("ingest", items=items)


def test_an_empty_store_and_a_used_one(server, wire):
    wire(server.call("digest"))
    server.add("Ship the importer", kind="task", project_id="acme")
    server.call("session_finish", handoff="Next: the importer")
    server.call("session_start")
    server.relate("cap-2", "related", "cap-1")
    assert server.found("ship") == ["cap-1"]
    assert server.found("kafka") == []
    wire(server.call("digest"))


def test_the_prefix_narrows_capsules_but_not_the_totals_of_the_store(server):
    server.add("a", project_id="acme/api")
    server.add("b", project_id="other")
    digest = server.call("digest", project_prefix="acme")
    assert (digest["total"], [row["id"] for row in digest["newest"]]) == (1, ["cap-1"])
    assert digest["tiers"]["active"] == 2
    assert server.call("digest", headlines=0)["newest"] == []


def test_every_open_task_is_ready_in_numeric_order(server):
    tasks(server, 12)
    dag = server.call("digest")["dag"]
    assert (dag["ready"], dag["ready_total"]) == ([f"cap-{n}" for n in range(1, 11)], 12)


def test_a_witness_finishes_a_task_only_while_it_stands(server):
    tasks(server, 2)
    server.relate("cap-1", "blocks", "cap-2")
    server.relate(server.add("CI passed"), "witnesses", "cap-1")
    dag = server.call("digest")["dag"]
    assert (dag["done"], dag["ready"], dag["blocked"]) == (["cap-1"], ["cap-2"], [])
    server.relate(server.add("That run was cached"), "falsifies", "cap-3")
    dag = server.call("digest")["dag"]
    assert (dag["done"], dag["ready"], dag["blocked"]) == ([], ["cap-1"], ["cap-2"])


def test_a_loop_blocks_only_what_depends_on_it(server):
    tasks(server, 5)
    for start, end in ((3, 2), (2, 3), (3, 4), (1, 2)):
        server.relate(f"cap-{start}", "blocks", f"cap-{end}")
    dag = server.call("digest")["dag"]
    assert (dag["status"], dag["cycle"], dag["entangled_total"]) == ("cycle", ["cap-2", "cap-3"], 3)
    assert dag["ready"] == ["cap-1", "cap-5"]
    server.relate("cap-2", "blocks", "cap-3", retract=True)
    assert server.call("digest")["dag"]["status"] == "ok"


def test_an_edited_journal_row_breaks_the_chain(server):
    tasks(server, 3)
    tamper(server, "UPDATE journal SET actor = 'someone else' WHERE seq = 3")
    assert server.call("digest")["journal"] == {
        "chain": "broken",
        "broken_seq": 3,
        "out_of_band": 0,
    }


def test_text_swapped_together_with_its_hash_is_out_of_band(server):
    tasks(server, 3)
    tamper(
        server,
        "UPDATE capsules SET (content, source_hash) ="
        " (SELECT content, source_hash FROM capsules WHERE id = 1) WHERE id = 2",
    )
    assert server.call("digest")["journal"]["out_of_band"] == 1
