import json

import pytest

PAST = {"valid_from": "2020-01-01T00:00:00Z", "valid_to": "2020-02-01T00:00:00Z"}


def listed(server, **filters):
    return [row["id"] for row in server.call("list", **filters)["entries"]]


@pytest.mark.parametrize("name", ["cap-2", "cap-01", "CAP-1", "cap-1 ", "out-1", "cap-" + "9" * 30])
def test_ids_match_exactly(server, name):
    server.add("The only one")
    assert server.error("get", id=name)["code"] == "unknown_capsule"


def test_a_listing_shows_each_capsule_with_its_state(server, wire):
    server.add("First line\nsecond line", kind="doc")
    server.add("Replaces it", supersedes="cap-1")
    server.add("Over", **PAST)
    server.add("To come", valid_from="2999-01-01T00:00:00Z")
    server.relate("cap-2", "falsifies", "cap-3")
    server.forget(server.add("Gone"))
    wire(server.call("list"))


def test_filters_all_apply(server):
    server.add("a", project_id="acme", kind="task", tags=["CI", "db"])
    server.add("b", project_id="acme/api", kind="task", tags=["ci"], **PAST)
    server.add("c", project_id="acme-web", kind="fact")
    server.add("d", project_id="Acme/api")
    assert listed(server, project_prefix="acme") == ["cap-1", "cap-2"]
    assert listed(server, project_prefix="acme", project_id="acme/api") == ["cap-2"]
    assert listed(server, kind="task", expired=False) == ["cap-1"]
    assert listed(server, expired=True) == ["cap-2"]
    assert listed(server, tags=["ci"]) == ["cap-1", "cap-2"]
    assert listed(server, tags=["ci", "DB"]) == ["cap-1"]
    assert listed(server, tier="archived") == []
    assert listed(server, tier="active", limit="2") == ["cap-3", "cap-4"]
    assert listed(server, limit=0) == []
    assert len(listed(server, limit=10**30, kind="")) == 4


def test_a_mistyped_project_is_named(server):
    server.add("a", project_id="acme")
    assert "No such project" in server.call("list", project_id="acne")["warning"]
    assert "No such project" in server.call("digest", project_prefix="acne")["warning"]
    both = server.call("list", project_id="acme", project_prefix="other")
    assert "exists under 'other': 'acme'" in both["warning"]
    assert "warning" not in server.call("list", project_id="acme", kind="task")


def test_pages_stay_small_and_miss_nothing_while_captures_go_on(server):
    items = [{"content": f"{n} " + "é" * 200, "source": "s", "anchor": "a"} for n in range(100)]
    server.call("ingest", items=items)
    seen, cursor = [], ""
    while cursor is not None:
        (block,) = server.result("list", {"cursor": cursor}).content
        assert len(block.text.encode()) < 10 * 1024
        reply = json.loads(block.text)
        seen = [row["id"] for row in reply["entries"]] + seen
        cursor = reply.get("next_cursor")
        server.add(f"Captured after {len(seen)}")
    assert seen == [f"cap-{n}" for n in range(1, 101)]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"project_prefix": "acme/"}, "invalid_value"),
        ({"project_prefix": " "}, "invalid_value"),
        ({"cursor": "next"}, "invalid_value"),
        ({"limit": -1}, "invalid_arguments"),
        ({"limit": 1.5}, "invalid_arguments"),
        ({"limit": True}, "invalid_arguments"),
        ({"expired": "maybe"}, "invalid_arguments"),
    ],
)
def test_a_bad_filter_is_an_error(server, arguments, code):
    assert server.error("list", **arguments)["code"] == code
