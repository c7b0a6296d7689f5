"""The work graph of one project."""


def test_a_blocker_in_another_project_blocks_and_is_not_drawn(inside, sandbox):
    owner = inside(sandbox.cwd, None)
    ship = owner.add("Ship", kind="task")
    owner.relate(owner.add("Open the port", kind="task", project_id="infra"), "blocks", ship)
    diagram = inside(sandbox.cwd).call("visual", view="dag")["mermaid"]
    assert 'cap_1["cap-1: Ship"]:::blocked' in diagram and "port" not in diagram
