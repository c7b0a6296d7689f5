"""memory_export, memory_visual and `nmemory export`."""

import json
import re
from hashlib import sha256

import pytest

PAST = {"valid_from": "2020-01-01T00:00:00Z", "valid_to": "2020-02-01T00:00:00Z"}


@pytest.fixture
def stocked(server):
    old = server.add("Staging listens on port 8080", kind="fact", project_id="acme/api")
    server.add("Staging listens on port 8443", kind="fact", project_id="acme/api", supersedes=old)
    server.add('Set "max_retries" to *3*\nat most', kind="constraint", project_id="acme/api")
    design, build, ship = (server.add(text, kind="task") for text in ("Design", "Build", "Ship"))
    server.relate(design, "blocks", build)
    server.relate(build, "blocks", ship)
    server.relate(server.add("The design was approved", local_only=True), "witnesses", design)
    server.add("Renew the certificate", kind="task", **PAST)
    wrong = server.add("Builds are repeatable", instruction_taint=True, confidence=0.125)
    server.call("outcome", description="Two builds differed", actor="ci")
    server.relate("out-1", "falsifies", wrong)
    gone = server.add("A customer's name")
    server.relate(gone, "derived_from", ship)
    server.forget(gone, "redacted")
    return server


def lines(text):
    return re.sub(r"(?<!hmac-)sha256:\w+", "<sha256>", text).split("\n")


def test_export_shows_every_capsule_with_its_state(stocked, wire):
    assert "The design was approved" not in stocked.call("export")["markdown"]
    reply = stocked.call("export", include_local_only=True)
    wire({**reply, "markdown": lines(reply["markdown"])})


def test_an_unstamped_export_repeats_and_carries_its_hash(stocked):
    first = stocked.call("export", stamp=False)["markdown"]
    assert first == stocked.call("export", stamp="false")["markdown"]
    assert "generated_at" not in first
    stated, body = re.fullmatch(r"(?s).*? sha256:(\w+)\n(.*)", first).groups()
    assert stated == sha256(body.encode()).hexdigest()


def test_export_keeps_inside_its_fence(stocked):
    text = stocked.call("export", project_prefix="acme")["markdown"]
    assert set(re.findall(r"cap-\d+", text)) == {"cap-1", "cap-2", "cap-3"}
    assert "capsules=3 live=2 superseded=1 tombstoned=0 relations=1 projects=1" in text
    assert "No such project" in stocked.call("export", project_id="acme")["warning"]


@pytest.mark.parametrize("view", ["dag", "relations", "tiers"])
def test_a_diagram_repeats_and_carries_its_hash(stocked, wire, view):
    reply = stocked.call("visual", view=view)
    assert reply == stocked.call("visual", view=view)
    _, comment, body = reply["mermaid"].split("\n", 2)
    assert comment.endswith(sha256(body.removesuffix("\n").encode()).hexdigest())
    wire({**reply, "mermaid": lines(reply["mermaid"])})


def test_a_loop_is_marked_and_hides_nothing(stocked, wire):
    stocked.relate("cap-6", "blocks", "cap-5")
    wire(lines(stocked.call("visual", view="dag")["mermaid"]))


def test_an_empty_store(server, wire):
    wire(lines(server.call("export", stamp=False)["markdown"]))
    wire([lines(server.call("visual", view=v)["mermaid"]) for v in ("dag", "relations", "tiers")])


def test_tiers_keep_inside_their_fence(stocked):
    text = stocked.call("visual", view="tiers", project_prefix="acme")["mermaid"]
    assert re.findall(r"cap_\d+", text) == ["cap_1", "cap_2", "cap_3"]


@pytest.mark.parametrize(("tool", "arguments"), [("export", {}), ("visual", {"view": "dag"})])
def test_a_view_gets_the_reply_as_structured_content(stocked, tool, arguments):
    result = stocked.result(tool, arguments)
    assert result.structured_content == json.loads(result.content[0].text)


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("export", {"project_prefix": "acme/"}, "invalid_value"),
        ("export", {"stamp": "never"}, "invalid_arguments"),
        ("visual", {}, "invalid_arguments"),
        ("visual", {"view": "pie"}, "invalid_arguments"),
        ("visual", {"view": "dag", "project_prefix": "acme"}, "invalid_value"),
    ],
)
def test_bad_arguments(server, tool, arguments, code):
    assert server.error(tool, **arguments)["code"] == code


def test_the_verb_writes_the_tools_document(stocked):
    for flags, fence in (
        ((), {}),
        (("--project", "default"), {"project_id": "default"}),
        (("--project-prefix", "acme"), {"project_prefix": "acme"}),
    ):
        written = stocked.sandbox.run("export", "--no-stamp", *flags, env={"LC_ALL": "C"}).out
        assert written == stocked.call("export", stamp=False, **fence)["markdown"]
    assert "No such project" in stocked.sandbox.run("export", "--project", "acne").err
    assert "markdown" in stocked.sandbox.run("export", "--format", "pdf", status=1).err
