import pytest

KINDS = ("supersedes", "derived_from", "witnesses", "blocks", "falsifies", "related", "corrects")


@pytest.fixture
def pair(server):
    return server.add("Deploys run on Friday"), server.add("Deploys run on Monday")


def edges(server, capsule):
    return [(e["from"], e["kind"], e["to"]) for e in server.call("get", id=capsule)["relations"]]


def test_an_edge_its_repeat_and_its_retraction(server, pair, wire):
    wire(server.relate("cap-2", "supersedes", "cap-1"))
    first = server.call("get", id="cap-1")["relations"]
    assert server.relate("cap-2", "supersedes", "cap-1")["already_recorded"]
    assert server.call("get", id="cap-1")["relations"] == first
    wire(server.relate("cap-2", "supersedes", "cap-1", retract=True))
    assert not server.relate("cap-2", "supersedes", "cap-1", retract=True)["retracted"]
    assert (edges(server, "cap-1"), server.call("digest")["relations"]) == ([], 0)


@pytest.mark.parametrize("kind", KINDS)
def test_only_two_kinds_take_a_capsule_out_of_recall_and_retraction_restores_it(server, pair, kind):
    server.relate("cap-2", kind, "cap-1")
    assert server.found("friday") == ([] if kind in ("supersedes", "falsifies") else ["cap-1"])
    server.relate("cap-2", kind, "cap-1", retract=True)
    assert server.found("friday") == ["cap-1"]


def test_related_has_no_direction(server, pair):
    server.relate("cap-1", "related", "cap-2")
    assert server.relate("cap-2", "related", "cap-1")["already_recorded"]
    assert len(edges(server, "cap-1")) == 1
    assert server.relate("cap-2", "related", "cap-1", retract=True)["retracted"]


def test_a_corrected_capsule_points_at_its_correction(server, pair):
    server.relate("cap-2", "corrects", "cap-1")
    assert server.call("get", id="cap-1")["corrected_by"] == ["cap-2"]
    assert server.call("retrieve", terms=["friday"])["results"][0]["corrected_by"] == ["cap-2"]


def test_in_a_supersession_loop_the_last_assertion_is_current(server, pair):
    for newer, older in (("Monday", "cap-1"), ("Friday", "cap-2"), ("Monday", "cap-1")):
        current = server.add(f"Deploys run on {newer}", supersedes=older)
        assert server.found("deploys") == [current]


def test_ends_must_be_two_known_capsules_forgotten_or_not(server, pair):
    for start, end, code in (
        ("cap-9", "cap-9", "invalid_value"),
        ("cap-1", "cap-9", "unknown_capsule"),
        ("out-1", "cap-1", "unknown_capsule"),
    ):
        assert server.error("relate", kind="falsifies", to=end, **{"from": start})["code"] == code
    server.forget("cap-2")
    server.relate("cap-2", "supersedes", "cap-1")
    assert server.found("friday") == []


def test_an_alias_is_recorded_listed_and_retracted(server, wire):
    server.add("We run postgres")
    wire(server.call("alias", term=" DB ", alias="Postgrés"))
    assert server.call("alias", term="db", alias="postgres")["already_recorded"]
    wire(server.call("alias"))
    assert server.found("db") == ["cap-1"]
    wire(server.call("alias", term="db", alias="postgres", retract=True))
    assert (server.found("db"), server.call("alias")["total"]) == ([], 0)


def test_aliases_come_in_pages(server):
    names = [f"{n:02d} " + "x" * 500 for n in range(30)]
    for name in reversed(names):
        server.call("alias", term="long", alias=name)
    first = server.call("alias")
    second = server.call("alias", cursor=first["next_cursor"])
    assert [entry["alias"] for entry in first["aliases"] + second["aliases"]] == names
    assert "next_cursor" not in second


@pytest.mark.parametrize(
    "arguments",
    [{"term": "db"}, {"retract": True}, {"term": "db", "alias": " "}, {"term": "É", "alias": "e"}],
)
def test_half_an_alias_is_an_error(server, arguments):
    assert server.error("alias", **arguments)["code"] == "invalid_value"
