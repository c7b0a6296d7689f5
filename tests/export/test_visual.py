"""The work graph of one project."""


def test_a_blocker_in_another_project_is_drawn_with_what_holds_it_up(inside, sandbox):
    memory = inside(sandbox.cwd)
    ship = memory.add("Ship", kind="task")
    open_port, approve, unrelated = (
        memory.add(text, kind="task", project_id="infra: eu")
        for text in ("Open the port", "Approve it", "Paint the shed")
    )
    for start, end in ((open_port, ship), (approve, open_port), (approve, unrelated)):
        memory.relate(start, "blocks", end)
    assert memory.call("visual", view="dag")["mermaid"].splitlines()[2:7] == [
        '  cap_1["cap-1: Ship"]:::blocked',
        '  cap_2["cap-2 in infra#58; eu: Open the port"]:::blocked',
        '  cap_3["cap-3 in infra#58; eu: Approve it"]:::ready',
        "  cap_2 --> cap_1",
        "  cap_3 --> cap_2",
    ]
