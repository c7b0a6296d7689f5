"""Work in the graph and on the page, and views whose host does not answer."""

import pytest
from playwright.sync_api import expect

from conformance.browser import ids
from tests.support import notes

NEVER = "bridge.oncalltool = () => new Promise(() => {}); null"
HELD_BACK = """bridge.oncalltool = (call) => new Promise((resolve) => {
    window.answer = () => resolve(callTool(call.name, call.arguments));
}); null"""
ANSWERS = "bridge.oncalltool = (call) => callTool(call.name, call.arguments); null"


def add_work(caller):
    """Two loops, a task that waits for a fact, and a ready one."""
    for text in ("Rename", "Drain", "Split", "Move", "Export", "Document"):
        caller.add(text, kind="task")
    caller.add("The vendor's API is frozen", kind="fact")
    for start, end in ((1, 2), (2, 1), (3, 4), (4, 3), (7, 5)):
        caller.relate(f"cap-{start}", "blocks", f"cap-{end}")


def test_every_loop_is_marked_and_a_fact_is_not_ready(server, hosted):
    add_work(server)
    view = hosted("visual", view="dag")
    expect(view.locator(".node.cycle")).to_have_count(4)
    expect(view.locator(".node.ready .id")).to_have_text(["cap-6"])
    expect(view.locator(".node.unresolved .id")).to_have_text(["cap-7"])


def test_the_page_has_filters_for_ready_and_blocked_work(memory, page, export):
    add_work(memory)
    export()
    page.get_by_role("link", name="ready 1").click()
    expect(ids(page)).to_have_text(["cap-6"])
    page.get_by_role("link", name="blocked 5").click()
    expect(ids(page)).to_have_text([f"cap-{number}" for number in (5, 4, 3, 2, 1)])


def test_ready_work_is_in_sight_however_long_a_chain_is(server, hosted, page):
    server.call("ingest", items=notes(27, "item{n} already", kind="task"))
    for number in range(1, 20):
        server.relate(f"cap-{number}", "blocks", f"cap-{number + 1}")
    page.set_viewport_size({"width": 390, "height": 700})
    view = hosted("visual", view="dag")
    view.locator("#ready").get_by_role("button", name="cap-21").click()
    expect(view.locator("dialog .text")).to_contain_text("item20")
    page.keyboard.press("Escape")
    expect(view.locator("#ready")).to_be_in_viewport(ratio=1)
    view.get_by_role("button", name="All 8").click()
    expect(view.locator(".node:not(.neighbour) .badge")).to_have_text(["ready"] * 8)


def test_a_node_opens_at_once_and_takes_a_late_answer(server, hosted, page):
    server.add("Ship it\nafter the audit", kind="task")
    page.clock.install()
    view = hosted("visual", view="dag")
    page.evaluate(HELD_BACK)
    view.locator(".node").click()
    expect(view.locator("dialog .text")).to_have_text("Ship it…")
    page.clock.fast_forward(11_000)
    expect(view.locator("dialog footer")).to_contain_text("The host has not answered.")
    page.evaluate("answer()")
    expect(view.locator("dialog .text")).to_contain_text("after the audit")


def test_a_graph_that_does_not_come_can_be_asked_for_again(server, hosted, page):
    add_work(server)
    page.clock.install()
    view = hosted("visual", view="dag")
    page.evaluate(NEVER)
    view.get_by_role("button", name="Tiers").click()
    page.clock.fast_forward(11_000)
    page.evaluate(ANSWERS)
    view.get_by_role("button", name="Try again").click()
    expect(view.locator(".heading")).to_have_text(["active"])


@pytest.mark.parametrize(("tool", "arguments"), [("visual", {"view": "dag"}), ("export", {})])
def test_a_view_that_gets_no_result_says_so_and_can_ask(server, hosted, page, tool, arguments):
    server.add("Ship it", kind="task")
    page.clock.install()
    view = hosted(tool, sends_result=False, **arguments)
    page.clock.fast_forward(11_000)
    expect(view.locator("#status")).to_contain_text("The host has not answered.")
    view.get_by_role("button", name="Try again").click()
    expect(view.locator("main")).to_contain_text("Ship it")


def test_the_page_shows_the_newest_notes_while_its_host_hangs(server, hosted, page):
    server.call("ingest", items=notes(16, "item{n} " + "and so on " * 2000))
    page.clock.install()
    view = hosted("export", sends_result=False)
    page.evaluate(NEVER)
    result = server.result("export", {}).model_dump(mode="json", by_alias=True, exclude_none=True)
    page.evaluate("result => bridge.sendToolResult(result)", result)
    expect(ids(view).first).to_have_text("cap-16")
    page.clock.fast_forward(11_000)
    expect(view.locator("#status")).to_contain_text("could be read. The host has not answered.")
    page.evaluate(ANSWERS)
    view.get_by_role("button", name="Try again").click()
    expect(view.locator("#status")).to_have_text("16 notes")
