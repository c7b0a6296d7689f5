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


def test_an_edge_alone_passes_nothing_on_and_says_so(memory):
    old, new = memory.add("Never deploy on Friday", kind="constraint"), memory.add("Nor Thursday")
    assert f"again with supersedes: {old}." in memory.relate(new, "supersedes", old)["warning"]
    memory.add("Nor Thursday", supersedes=old)
    assert labelled(memory, new)[0] == "constraint"
