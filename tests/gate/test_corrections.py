import pytest

from nmemory.browse.bootstrap import BootstrapRequest
from nmemory.records.times import DAY, timestamp
from nmemory.render.brief import bootstrap_as_lines
from nmemory.review import owner_verbs
from nmemory.review.review_queue import ReviewQueue
from tests.exchange.stores import dump_of


def labelled(memory, name):
    reply = memory.call("get", id=name)
    kind = reply.get("classification", {})
    return kind.get("kind"), kind.get("scope"), reply.get("tags")


def test_a_corrected_constraint_still_opens_the_session(memory):
    old = memory.add("Never deploy on Friday", kind="constraint", scope="global", tags=["ops"])
    new = memory.add("Never deploy on Thursday or Friday", supersedes=old)
    assert [row["id"] for row in memory.call("bootstrap")["constraints"]] == [new]
    assert labelled(memory, new) == ("constraint", "global", ["ops"])


def test_what_the_call_says_wins(memory):
    old = memory.add("Use pip", kind="constraint", scope="global", tags=["ops"])
    new = memory.add("We chose uv", supersedes=old, kind="decision", scope="project", tags=[])
    assert labelled(memory, new) == ("decision", "project", None)


def test_a_corrected_task_keeps_its_place(memory):
    first, second, third = (memory.add(f"Step {n}", kind="task") for n in range(3))
    memory.relate(first, "blocks", second)
    memory.relate(second, "blocks", third)
    first, second = (
        memory.add("Step one", supersedes=first),
        memory.add("Step two", supersedes=second),
    )
    dag = memory.call("digest")["dag"]
    assert (dag["ready"], dag["blocked"]) == ([first], [third, second])
    memory.relate(memory.add("It is merged"), "witnesses", first)
    first = memory.add("The first step", supersedes=first)
    dag = memory.call("digest")["dag"]
    assert (dag["done"], dag["ready"]) == ([first], [second])
    assert memory.call("check")["damage"] == []


def test_a_task_that_gives_way_to_a_decision_blocks_no_more(memory):
    blocker, waiting = memory.add("Port it", kind="task"), memory.add("Ship it", kind="task")
    memory.relate(blocker, "blocks", waiting)
    memory.add("There will be no port", supersedes=blocker, kind="decision")
    assert memory.call("digest")["dag"]["ready"] == [waiting]


def test_a_corrected_witness_vouches_for_nothing(memory):
    task, witness = memory.add("Fix the build", kind="task"), memory.add("The build passes")
    memory.relate(witness, "witnesses", task)
    memory.add("The build fails", supersedes=witness)
    assert memory.call("digest")["dag"]["ready"] == [task]


def test_a_correction_of_a_local_only_capsule_stays_here(memory):
    old = memory.add("The door code is 1", local_only=True, kind="fact", tags=["quillon"])
    new = memory.add("The door code is 2", supersedes=old)
    assert b"door" not in dump_of(memory)
    shared = memory.add("The door has a code", supersedes=new, local_only=False)
    assert labelled(memory, shared) == ("fact", "project", None)
    assert b"has a code" in dump_of(memory) and b"quillon" not in dump_of(memory)


def test_an_edited_import_keeps_what_its_owner_set_but_not_its_former_kind(memory):
    path = memory.db.with_name("CLAUDE.md")
    path.write_text("- [ ] Add the refund endpoint\n")
    memory.call("import", source="project-claude-md")
    memory.call("classify", id="cap-1", scope="global")
    path.write_text("- [x] Add the refund endpoint\n")
    assert memory.call("import", source="project-claude-md")["outcomes"][0]["superseded"] == "cap-1"
    assert labelled(memory, "cap-2") == (None, "global", None)


def test_superseded_text_says_what_hides_it_and_comes_back_without_a_loop(memory):
    monday = memory.add("Deploys run on Monday")
    friday = memory.add("Deploys run on Friday", supersedes=monday)
    sunday = memory.add("Deploys run on Sunday", supersedes=friday)
    assert (
        f"capture it with supersedes: {sunday}." in memory.offer("Deploys run on Monday")["warning"]
    )
    assert "warning" not in memory.offer("Deploys run on Monday", supersedes=sunday)
    assert memory.found("deploys") == [monday]
    assert memory.call("check")["gaps"] == []
    assert [it["id"] for it in memory.call("get", id=monday)["history"]] == [friday, sunday, monday]


def test_falsified_and_archived_text_says_what_hides_it(memory):
    memory.relate(memory.add("It broke"), "falsifies", memory.add("The cache is safe"))
    assert "cap-2 is falsified by cap-1" in memory.offer("The cache is safe")["warning"]
    memory.call("classify", id="cap-1", tier="archived")
    assert "cap-1 is archived" in memory.offer("It broke")["warning"]


def constraints(memory):
    return {row["id"]: row.get("conflicts_with") for row in memory.call("bootstrap")["constraints"]}


def correct(memory, way, old, text, **more):
    how = {"relate": {}, "topic": {"topic": "pay"}}.get(way, {"supersedes": old})
    new = memory.add(text, staged=way == "approval", **how, **more)
    if way == "relate":
        memory.relate(new, "supersedes", old)
    if way == "approval":
        owner_verbs.confirm(memory.context, [new])
    return new


WAYS = ["supersedes", "relate", "topic", "approval"]
KEPT = {
    "kind": "constraint",
    "scope": "global",
    "tags": ["ops"],
    "applies_to": ["**"],
    "topic": "pay",
}


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_correcting_keeps_the_same(memory, way):
    old = memory.add("Payouts run on Tuesdays", asked_as=["When do sellers get money?"], **KEPT)
    owner_verbs.pin(memory.context, [old], False)
    new = correct(memory, way, old, "Payouts run on Thursdays", asked_as=["Which weekday?"])
    reply = memory.call("get", id=new)
    assert labelled(memory, new) == ("constraint", "global", ["ops"])
    assert (reply["topic"], reply["pinned"], reply["applies_to"]) == ("pay", True, ["**"])
    assert reply["asked_as"] == ["Which weekday?", "When do sellers get money?"]
    assert constraints(memory) == {new: None}


def test_an_edge_from_a_fact_or_an_outdated_note_keeps_the_constraint(memory):
    old, between = memory.add("Use pip", kind="constraint"), memory.add("Use poetry", kind="fact")
    new = memory.add("Install with uv", supersedes=between)
    memory.relate(between, "supersedes", old)
    assert constraints(memory) == {new: None}


def test_a_retracted_edge_takes_back_what_it_passed_on(memory):
    old, new = memory.add("Use pip", **KEPT), memory.add("Lunch is at noon")
    memory.now += DAY
    memory.relate(new, "supersedes", old)
    memory.call("relate", **{"from": new}, kind="supersedes", to=old, retract=True)
    assert constraints(memory) == {old: None}
    assert labelled(memory, new) == (None, None, None)


def test_a_correction_stays_in_the_project_of_what_it_corrects(memory):
    old = memory.add("Use pip", kind="constraint", project_id="shop")
    new = memory.add("Install with uv", supersedes=old)
    assert memory.call("bootstrap", project_id="shop")["constraints"][0]["id"] == new


@pytest.mark.parametrize("way", WAYS)
def test_each_later_version_takes_over_on_its_day(memory, way):
    start, versions = memory.now, [memory.add("Deploy on Friday", **KEPT)]
    for days, text in (10, "Deploy on Monday"), (20, "Deploy at any time"):
        since = timestamp(start + days * DAY)
        versions.append(correct(memory, way, versions[-1], text, valid_from=since))
    for after, place in (0, 0), (10 * DAY - 1, 0), (10 * DAY, 1), (20 * DAY, 2):
        memory.now = start + after
        assert memory.found("deploy") == list(constraints(memory)) == [versions[place]]
        assert memory.call("get", topic="pay")["id"] == versions[place]
    assert memory.call("retrieve", terms=["deploy"])["excluded"] == {"superseded": 2}
    assert memory.call("check")["damage"] == []


@pytest.mark.parametrize("how", ["forget", "archive", "replace"])
def test_a_later_version_that_is_called_off_never_takes_over(memory, how):
    holds = memory.add("Deploy on Friday", kind="constraint")
    later = memory.add("Deploy on Monday", supersedes=holds, valid_from=timestamp(memory.now + DAY))
    if how == "forget":
        memory.call("forget", id=later, mode="purged", reason="a mistake")
    elif how == "archive":
        memory.call("classify", id=later, tier="archived")
    else:
        holds = memory.add("Deploy at any time", supersedes=later)
    for _ in range(2):
        assert constraints(memory) == {holds: None}
        memory.now += 2 * DAY
    assert memory.call("check")["damage"] == []


def test_a_global_topic_has_one_current_version(memory):
    memory.add("Answer in English", project_id="shop", **KEPT)
    new = memory.add("Write replies in German", project_id="blog", topic="Pay", scope="global")
    assert constraints(memory) == {new: None}
    own = memory.offer("Tickets are in French", project_id="wiki", topic="pay")
    assert ("superseded" in own, own["conflicts_with"]) == (False, [new])


def test_two_corrections_of_one_note_conflict_until_the_owner_lets_both_stand(memory):
    old = memory.add("Staging is on port 8080", kind="constraint")
    one = memory.add("Staging has moved", supersedes=old)
    one = memory.add("Staging moved to 9000", supersedes=one)
    row = memory.offer("The test service now listens on 9443", supersedes=old)
    other = row["id"]
    assert row["conflicts_with"] == [one]
    assert constraints(memory) == {one: [other], other: [one]}
    assert memory.call("retrieve", terms=["9000"])["results"][0]["conflicts_with"] == [other]
    assert memory.call("get", id=one)["conflicts_with"] == [other]
    assert "conflict" in review(memory)["items"][0]["reasons"]
    owner_verbs.confirm(memory.context, [one, other])
    assert constraints(memory) == {one: None, other: None}


@pytest.mark.parametrize("where", [{}, {"scope": "global", "project_id": "home"}])
def test_a_start_marks_constraints_that_contradict(memory, where):
    old = memory.add("Staging is on port 8080", kind="constraint", **where)
    assert memory.offer("Staging is on port 9443", kind="constraint")["conflicts_with"] == [old]
    assert f"conflicts with {old}" in bootstrap_as_lines(memory.context, BootstrapRequest())


def test_an_ingest_names_the_note_whose_lines_it_cites_once_those_have_changed(memory, tmp_path):
    (tmp_path / "deps.txt").write_text("flour\nyeast\nsalt\n")
    old = memory.add("Any version will do", anchor="deps.txt:1-2")
    memory.add("This is for the taste", anchor="deps.txt:3")
    assert "conflicts_with" not in memory.offer("It makes the dough rise", anchor="deps.txt:1")
    (tmp_path / "deps.txt").write_text("flour\nyeast==1\nsalt==2\n")
    assert memory.offer("Old ones broke the till", anchor="deps.txt:2")["conflicts_with"] == [old]
    assert "conflicts_with" not in memory.offer("It is pinned", anchor="deps.txt:2", supersedes=old)


def review(memory):
    shell = memory.connection.context("nmemory-cli")
    return ReviewQueue(shell, shell.default_fence).listed(50).reply()


def test_review_lists_what_agents_forgot_or_replaced_this_week(memory):
    old, gone = memory.add("Use pip"), memory.add("Lunch is at noon")
    new = memory.add("Install with uv", supersedes=old)
    memory.call("forget", id=gone, mode="purged", reason="idle")
    rows = [
        (r["id"], r["change"], r.get("superseded_by"), r.get("headline"))
        for r in review(memory)["retired"]
    ]
    assert rows == [(gone, "forgotten", None, None), (old, "replaced", new, "Use pip")]
    assert ReviewQueue(memory.context, memory.context.default_fence).retired() == []
    memory.now += 8 * DAY
    assert "retired" not in review(memory)


def test_review_lists_what_agents_archived_until_it_is_restored(memory):
    marked, filed, restored = map(memory.add, ("## Style\n\nUse tabs", "Use pip", "Ship at noon"))
    memory.call("mark", id=marked, verdict="obsolete")
    memory.call("classify", capsule_id=filed, tier="quarantined")
    memory.call("mark", id=restored, verdict="obsolete")
    memory.call("classify", capsule_id=restored, tier="active")
    rows = [(row["id"], row["change"], row["headline"]) for row in review(memory)["retired"]]
    assert rows == [(filed, "quarantined", "Use pip"), (marked, "archived", "Style: Use tabs")]


def test_a_constraint_gives_way_only_to_a_note_that_lasts(memory):
    rule = memory.add("Never deploy on Friday", kind="constraint", topic="deploys")
    shelved, ends = memory.add("Deploy at will"), timestamp(memory.now + DAY)
    memory.call("classify", id=shelved, tier="archived")
    edge = {"from": shelved, "kind": "supersedes", "to": rule}
    assert "is archived" in memory.error("relate", **edge)["message"]
    for way in ({"supersedes": rule}, {"topic": "deploys"}):
        assert "expires" in memory.offer("This Friday is fine", valid_to=ends, **way)["error"]
    assert "stays a constraint" in memory.offer("Never deploy on Friday", kind="fact")["warning"]
    assert list(constraints(memory)) == [rule]
    known = memory.add("Never deploy after Thursday", kind="fact")
    memory.add("Never deploy after Thursday", supersedes=rule)
    assert list(constraints(memory)) == [known]


def test_forgetting_a_constraints_correction_revives_no_outdated_rule(memory):
    memory.add("Never deploy on Friday", kind="constraint", topic="deploys")
    second = memory.add("Deploy before noon", topic="deploys")
    third = memory.add("Deploy at will", supersedes=second)
    assert "warning" not in memory.forget(second)
    assert list(constraints(memory)) == [third]
    memory.forget(third)
    assert memory.call("bootstrap")["constraints_total"] == 0
    assert memory.call("check")["damage"] == []
