import random

import pytest

from nmemory.gate.writer import writing
from nmemory.records.fences import Fence
from nmemory.records.times import DAY, timestamp
from nmemory.store import capsules, task_graph
from nmemory.tools import find
from tests.support import notes

PROJECTS = ("acme", "acme/api", "acme/web", "acme-old", "other")
COLOURS = ("red", "green", "red green", "", "", "", "", "")
SECTIONS = {"constraints": "constraint", "decisions": "decision", "traps": "failure_pattern"}


def fill(memory, count):
    chance = random.Random(count)
    items = []
    for number in range(count):
        starts = memory.now + chance.randint(-200, 10) * DAY
        items.append(
            {
                "content": f"note {number} {chance.choice(COLOURS)}",
                "source": "user",
                "anchor": "here",
                "project_id": chance.choice(PROJECTS),
                "kind": chance.choice([*SECTIONS.values(), "task", None]),
                "scope": chance.choice(["global", *[None] * 9]),
                "confidence": chance.choice([0.3, 0.6, 0.9]),
                "valid_from": timestamp(starts),
                "valid_to": chance.choice([None, None, timestamp(starts + 100 * DAY)]),
            }
        )
    memory.call("ingest", items=items)
    with writing(memory.context, "test") as writer:
        for _ in range(count // 5):
            start, end = chance.sample(range(1, count + 1), 2)
            writer.relate(chance.choice(["blocks", "witnesses", "supersedes"]), start, end)
            writer.label(start, {"tier": chance.choice(["active", "archived", "quarantined"])})


def is_inside(capsule, fence):
    return (fence.with_global and capsule.scope == "global") or (
        fence.project in (None, capsule.project)
        and (fence.prefix is None or f"{capsule.project}/".startswith(f"{fence.prefix}/"))
    )


@pytest.mark.parametrize("terms", [[], ["red", "Green", "?"]])
def test_every_fence_gives_what_reading_the_whole_store_would(memory, terms):
    fill(memory, 700)
    now = memory.now
    with memory.store.read() as tx:
        current = [c for c in capsules.load(tx, range(1, 701)) if not c.exclusion(now)]
    current.sort(
        key=lambda c: (
            -sum(term.lower() in c.content for term in terms),
            -round(c.decayed_weight(now), 9),
        )
    )
    for fence in (
        Fence(),
        Fence("acme"),
        Fence(None, "acme"),
        Fence("acme/api", "acme"),
        Fence("other", None, with_global=True),
        Fence("new", None, with_global=True),
    ):
        context = memory.context._replace(default_fence=fence)
        reply = find("memory_bootstrap").call(context, {"terms": terms, "token_budget": 10**6})
        for name, kind in SECTIONS.items():
            wanted = [f"cap-{c.id}" for c in current if c.kind == kind and is_inside(c, fence)]
            shown = [row["id"] for row in reply[name]]
            assert shown == (wanted if name == "constraints" else wanted[:10])
            assert reply[f"{name}_total"] == len(wanted)
        with memory.store.read() as tx:
            first, total = task_graph.nodes(tx, fence, "ready", now, 11)
        ready = reply["ready"]
        assert [int(r["id"][4:]) for r in (ready["next_action"], *ready["ready"])] == first
        assert ready["ready_total"] == total


def test_a_term_finds_an_old_decision_under_hundreds_of_newer_ones(memory):
    old = memory.add("We chose alembic", kind="decision")
    memory.now += DAY
    item = {"source": "user", "anchor": "here", "kind": "decision"}
    memory.call("ingest", items=[{**item, "content": f"Choice {n}"} for n in range(400)])
    memory.call("ingest", items=notes(300, "alembic"))
    assert memory.call("bootstrap", terms=["alembic"])["decisions"][0]["id"] == old


def test_a_handoff_is_as_old_as_the_last_time_it_was_left(memory):
    memory.call("session_finish", handoff="Carry on")
    memory.now += 3 * DAY
    assert memory.call("bootstrap")["handoff"]["age_seconds"] == 3 * 86_400
    memory.call("session_finish", handoff="Carry on")
    assert memory.call("bootstrap")["handoff"]["age_seconds"] == 0


def test_work_follows_the_clock_without_a_write(memory):
    window = {
        "valid_from": timestamp(memory.now + DAY),
        "valid_to": timestamp(memory.now + 2 * DAY),
    }
    dated = memory.add("Only tomorrow", kind="task", **window)
    first, second = memory.add("First", kind="task"), memory.add("Second", kind="task")
    memory.relate(first, "blocks", second)
    memory.relate(memory.add("Holds for a day", **window), "witnesses", first)
    for ready in ([first], [dated, second], [dated, second], [first]):
        reply = memory.call("bootstrap")
        assert (reply["handles"], reply["ready"]["ready_total"]) == (ready, len(ready))
        assert memory.call("digest")["dag"]["ready"] == ready
        memory.now += DAY


def test_sections_share_the_budget(memory):
    for kind, count in (("constraint", 6), ("task", 12), ("decision", 12), ("failure_pattern", 14)):
        memory.call("ingest", items=notes(count, f"{kind} " + "and so on " * 40, kind=kind))
    reply = memory.call("bootstrap")
    counts = [len(rows) for rows in (reply["traps"], reply["decisions"], reply["ready"]["ready"])]
    assert min(counts) >= 2 and max(counts) - min(counts) <= 1
    assert "content" in reply["constraints"][0]
    assert reply["budget"]["used_tokens"] <= 1500
    assert reply["budget"]["trimmed_by_budget"] == 30 - sum(counts)


@pytest.mark.parametrize(
    ("text", "headline"),
    [
        ("## Decision\n\nWe will use NATS.", "Decision: We will use NATS."),
        ("# Queue\r\n\r\n## Decision\r\nNATS.\r\nNot Kafka.", "Queue: Decision: NATS.…"),
        ("## Only a title\n", "Only a title"),
        ("#include <x.h>\ngoes first", "#include <x.h>…"),
    ],
)
def test_a_row_is_never_a_bare_heading(memory, text, headline):
    memory.add(text, kind="decision")
    (row,) = memory.call("bootstrap")["decisions"]
    assert (row["headline"], row["content"]) == (headline, text)


def test_drift_shows_in_bootstrap_and_get_as_in_recall(memory):
    cited = memory.db.parent / "ci.yml"
    cited.write_text("python: 3.11\n")
    rule = memory.add("Support Python 3.11", kind="constraint", anchor="ci.yml:1")

    def said():
        replies = (
            memory.call("retrieve", terms=["python"])["results"][0],
            memory.call("bootstrap")["constraints"][0],
            memory.call("get", id=rule),
        )
        return {(it["anchor_live"], it["anchor_drift"], it.get("anchor_now")) for it in replies}

    cited.write_text("\npython: 3.11\n")
    assert said() == {(True, "unchanged", "ci.yml:2")}
    cited.write_text("python: 3.12\n")
    assert said() == {(True, "drifted", None)}
    cited.unlink()
    assert said() == {(False, "unknown", None)}
