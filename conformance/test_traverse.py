import pytest


@pytest.fixture
def graph(server):
    for n in range(1, 6):
        server.add(f"Note {n}")
    server.relate("cap-1", "derived_from", "cap-2")
    server.relate("cap-4", "supersedes", "cap-2")
    server.relate("cap-2", "blocks", "cap-3")
    server.relate("cap-3", "blocks", "cap-1")
    server.relate("cap-4", "related", "cap-5")
    return server


def reached(server, start, **arguments):
    return [row["id"] for row in server.call("traverse", id=start, **arguments)["reached"]]


def test_each_row_has_its_path_and_state(graph, wire):
    graph.call("outcome", description="It failed", actor="ci")
    graph.relate("out-1", "falsifies", "cap-3")
    graph.forget("cap-4")
    wire(graph.call("traverse", id="cap-1", hops=3))


def test_hops_kinds_and_direction(graph):
    assert reached(graph, "cap-1", hops=0) == []
    assert reached(graph, "cap-1", hops=1) == ["cap-2", "cap-3"]
    assert reached(graph, "cap-1", hops=20, direction="out") == ["cap-2", "cap-3"]
    assert reached(graph, "cap-1", direction="in") == ["cap-3", "cap-2"]
    assert reached(graph, "cap-2", kinds=["supersedes", "related"]) == ["cap-4", "cap-5"]
    for direction in ("in", "out"):
        assert reached(graph, "cap-5", hops=1, direction=direction) == ["cap-4"]
    graph.relate("cap-4", "related", "cap-5", retract=True)
    assert reached(graph, "cap-5") == []


def test_suggestions_are_current_unlinked_and_never_stored(server, wire):
    notes = [f"The billing service retries failed {what}" for what in ["a", "b", "c", "d"]]
    start, linked, _, archived = map(server.add, notes)
    server.add(notes[0], project_id="other")
    server.add("Migrations use alembic and run at night")
    server.relate(start, "related", linked)
    server.call("classify", capsule_id=archived, tier="archived")
    wire(server.call("traverse", id=start, suggest=True)["suggestions"])
    assert server.call("digest")["relations"] == 1


def test_a_wide_graph_is_paged(server):
    hub = server.add("The hub")
    items = [{"content": f"Note {n}", "source": "a", "anchor": "b"} for n in range(120)]
    server.call("ingest", items=[{**item, "supersedes": hub} for item in items])
    pages = [server.call("traverse", id=hub)]
    while "next_cursor" in pages[-1]:
        pages.append(server.call("traverse", id=hub, cursor=pages[-1]["next_cursor"]))
    assert len(pages) > 1
    found = [row["id"] for page in pages for row in page["reached"]]
    assert found == [f"cap-{n}" for n in range(2, 122)]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"id": "cap-9"}, "unknown_capsule"),
        ({"hops": 21}, "limit_exceeded"),
        ({"kinds": ["likes"]}, "invalid_arguments"),
        ({"cursor": "next"}, "invalid_value"),
    ],
)
def test_refusals(server, arguments, code):
    assert server.error("traverse", **{"id": server.add("One"), **arguments})["code"] == code
