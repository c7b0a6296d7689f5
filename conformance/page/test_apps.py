"""The views in Chromium: through the official MCP Apps bridge, as a file, and in Mermaid."""

import random
from functools import partial
from itertools import combinations

import pytest
from playwright.sync_api import expect

from conformance.browser import ids, show_in_host
from nmemory.records.times import DAY
from tests import needs
from tests.support import notes

PHONE, DESKTOP = {"width": 360, "height": 700}, {"width": 1280, "height": 800}
LONG = "It is safe to rerun the job with the force flag, " * 4 + "\n\texcept during quarter close."
ITEM = {"source": "user", "anchor": "a conversation"}
MARKUP = [
    '</script><img src=x onerror="document.title=1"><!--',
    "**bold** `code` [link](x) _it_ &amp; &middot; a · b \\* $$x$$ $reply",
    '"] --> evil["x"] %%{init: {}}%% #quot; fa:fa-user ::: Łódź 缓存',
    "style a fill:#f00; direction LR then click cap_1 href www.example.invalid",
]


def top(locator):
    return round(locator.bounding_box()["y"])


def add_markup(server):
    ids = [server.add(t, source=t, anchor=t, project_id=MARKUP[0], kind="task") for t in MARKUP]
    for start, end in ((0, 1), (1, 2), (0, 2), (2, 3)):
        server.relate(ids[start], "blocks", ids[end])


def unspaced(texts):
    return sorted("".join(text.split()) for text in texts)


def check_document(view):
    drawn = [text.replace("**bold** `code`", "bold code") for text in MARKUP]
    expect(view.locator(".text")).to_have_text(drawn[::-1])
    expect(view.locator("#cap-2 .origin")).to_contain_text(MARKUP[0])
    expect(view.locator("#cap-2 .origin")).to_contain_text(f"{MARKUP[1]} @ {MARKUP[1]}")
    expect(view.locator("main :is(img, b, script, a:not([href^='#']))")).to_have_count(0)
    view.get_by_label("Search").fill("ŁODZ EVIL")
    expect(ids(view)).to_have_text(["cap-3"])
    view.get_by_role("link", name="blocks cap-4").click()
    expect(view.locator(".opened .text")).to_have_text(MARKUP[3])
    view.get_by_role("link", name="Back").click()
    expect(view.get_by_role("link", name="blocks cap-4")).to_be_focused()
    expect(view.get_by_label("Search")).to_have_value("ŁODZ EVIL")


@pytest.mark.parametrize("calls_tools", [True, pytest.param(False, marks=pytest.mark.long)])
def test_the_document_shows_markup_as_text_and_can_be_searched(server, hosted, calls_tools):
    add_markup(server)
    check_document(hosted("export", calls_tools=calls_tools))


def test_the_exported_file_is_the_same_document(memory, page, export):
    add_markup(memory)
    export()
    check_document(page)


def test_a_view_gets_the_whole_texts_that_the_model_does_not(server, hosted):
    server.relate(server.add(LONG, project_id="acme"), "related", server.add("Elsewhere"))
    assert "quarter" not in server.result("export", {}).model_dump_json(exclude={"meta"})
    view = hosted("export", project_id="acme")
    expect(view.locator(".text")).to_have_text([LONG])
    view.get_by_role("link", name="related to cap-2").click()
    expect(view.locator(".opened .text")).to_have_text("Elsewhere")


def test_without_tools_a_view_still_shows_each_state(server, hosted):
    newer = server.add("Newer", supersedes=server.add("Older"))
    server.relate(newer, "falsifies", server.add("Wrong"))
    server.add("Perhaps", staged=True)
    server.forget(server.add("Gone"))
    view = hosted("export", calls_tools=False)
    badges = view.locator("header > .badge")
    expect(badges).to_have_text(["forgotten", "proposed", "falsified", "superseded"])
    expect(view.locator("#cap-1")).to_contain_text("superseded by cap-2 Newer")


def test_badges_views_filters_and_the_words_that_are_searched(memory, page, export):
    cited = memory.db.with_name("app.py")
    cited.write_text("PORT = 8443\n")
    memory.add(LONG, anchor="app.py:1", tags=["Jobs"], scope="global", asked_as=["retry payroll"])
    memory.add("Tokens expire after 15 minutes")
    memory.add("Tokens expire after 30 minutes")
    memory.now += 8 * DAY
    task = memory.add("Ship it", kind="task", project_id="web")
    memory.relate(proof := memory.add("It shipped", kind="failure_pattern"), "witnesses", task)
    memory.relate(memory.add("Only to Europe, as jobs go"), "corrects", proof)
    memory.add("Ship it twice", staged=True, supersedes=proof)
    cited.write_text("PORT = 9000\n")
    export()
    badges = ["proposed", "corrected", "done", "conflicting", "conflicting", "drifted"]
    expect(page.locator("header > .badge")).to_have_text(badges)
    assert page.locator("#cap-1 .text").inner_text() == LONG
    expect(page.locator("#cap-5")).to_contain_text("corrected by cap-6 Only to Europe")
    expect(page.locator("#cap-7")).to_contain_text("once approved, supersedes cap-5 It shipped")

    def shows(*numbers):
        expect(ids(page)).to_have_text([f"cap-{number}" for number in numbers])

    for name, wanted in (
        ("Needs attention 6", (7, 1, 3, 6, 5, 4)),
        ("This week 4", (7, 6, 5, 4)),
        ("web 1", (4,)),
    ):
        page.get_by_role("link", name=name).click()
        shows(*wanted)
        expect(page.locator("[aria-current]:focus")).to_have_count(1)
    page.get_by_role("link", name="web ×").click()
    page.get_by_role("link", name="Newest").click()
    for typed, wanted in (
        ("quarter close", (1,)),
        ("jobs", (6, 1)),
        ("#jobs global scope drifted", (1,)),
        ("failure pattern", (5,)),
        ("corrected by", (5,)),
        ("cap-2", (2, 3)),
        ("failure_pattern", ()),
        ("payroll", (1,)),
    ):
        page.get_by_label("Search").fill(typed)
        shows(*wanted)
    # What a note was found by is shown and marked, though a list leaves such details out.
    marked = "[...CSS.highlights.get('found')].map(it => [it.startContainer.data, it.startOffset])"
    assert page.evaluate(marked) == [["retry payroll", 6]]


def test_a_note_has_its_history_and_a_subject_only_its_notes(memory, page, export):
    for day in ("Monday", "Tuesday", "Friday", "Sunday"):
        memory.add(f"Deploys go out on {day}", topic="deploys", tags=["deploy"])
    memory.relate("cap-2", "related", memory.add("Zelda's number"))
    export("deploy")
    expect(page.locator("#status")).to_have_text("4 notes tagged deploy")
    assert "Zelda" not in page.content()
    ids(page).get_by_text("cap-2").click()
    shown = page.locator("#notes :is(h2, .note > header > .id)")
    history = ["cap-2", "Later versions", "cap-4", "cap-3", "Earlier versions", "cap-1"]
    expect(shown).to_have_text(history)
    page.get_by_role("link", name="related to cap-5").first.click()
    expect(page.locator(".empty")).to_have_text("cap-5 is not in this export")


@pytest.mark.parametrize(("size", "theme"), [(PHONE, "dark"), (DESKTOP, "light")])
def test_the_reader_keeps_their_place(memory, page, export, size, theme):
    wide = "x" * 200
    memory.call("ingest", items=notes(50, "item{n}" + wide, project_id=wide, tags=[wide[:60]]))
    page.set_viewport_size(size)
    page.emulate_media(color_scheme=theme)
    export()
    background = {"dark": "rgb(21, 23, 28)", "light": "rgb(255, 255, 255)"}[theme]
    expect(page.locator("body")).to_have_css("background-color", background)
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]

    page.locator("#more").focus()
    before = top(page.locator("#cap-21"))
    page.keyboard.press("Enter")
    expect(page.locator("#cap-20")).to_be_focused()
    assert top(page.locator("#cap-21")) == before
    expect(page.get_by_label("Search")).to_be_in_viewport(ratio=1)

    link = ids(page).get_by_text("cap-9", exact=True)
    link.focus()
    before = top(link)
    page.keyboard.press("Enter")
    expect(page.locator(".opened")).to_be_in_viewport()
    # The note that a new export adds on top moves nothing either.
    memory.add("One more")
    export(opens=False)
    for step in (page.go_back, page.reload):
        step()
        expect(link).to_be_focused()
        assert abs(top(link) - before) <= 1
    page.keyboard.type("/item12x")
    expect(ids(page)).to_have_text(["cap-13"])
    page.reload()
    expect(page.get_by_label("Search")).to_be_focused()
    expect(ids(page)).to_have_text(["cap-13"])
    page.go_back()
    expect(ids(page)).to_have_count(51)
    assert abs(top(link) - before) <= 1


def test_open_work_comes_first_with_its_blockers_and_a_node_opens(launch, page):
    server = launch("--project", "auto")
    done, task = server.add("Design it", kind="task"), server.add(LONG, kind="task")
    server.relate(server.add("The design was approved"), "witnesses", done)
    elsewhere = {"project_id": "infra: eu", "scope": "global"}
    for blocker in (done, server.add("Open the port: 443", kind="task", **elsewhere)):
        server.relate(blocker, "blocks", task)
    page.set_viewport_size(PHONE)
    view = show_in_host(page, server, "visual", view="dag")
    expect(view.locator(".node p")).to_contain_text(["Open the port: 443", "It is", "Design it"])
    expect(view.locator(".node small")).to_have_text(["after cap-1", "before cap-2"])
    tops = list(map(top, view.locator(".node").all()))
    assert tops == sorted(set(tops))
    node = view.locator(".node.blocked")
    for opens in (node.click, partial(page.keyboard.press, "Enter")):
        opens()
        expect(view.locator("dialog .text")).to_have_text(LONG)
        view.get_by_role("link", name="blocked by cap-1 done").click()
        expect(view.locator("dialog .links")).to_contain_text("The design was approved")
        page.keyboard.press("Escape")
        expect(node).to_be_focused()


@pytest.mark.long
def test_finished_work_never_crowds_out_open_work(server, hosted):
    server.call("ingest", items=notes(260, "item{n}", kind="task"))
    proof = server.add("All of it shipped")
    for number in range(1, 201):
        server.relate(proof, "witnesses", f"cap-{number}")
    for number in range(201, 260):
        server.relate("cap-260", "blocks", f"cap-{number}")
    view = hosted("visual", view="dag")
    expect(view.locator(".node:not(.done)")).to_have_count(60)
    expect(view.locator(".node.ready")).to_be_in_viewport()


@pytest.mark.long
def test_a_view_reads_on_until_it_has_every_note(server, hosted):
    server.call("ingest", items=notes(40, "item{n} " + "and so on " * 2000))
    view = hosted("export")
    expect(view.locator("#status")).to_have_text("40 notes")
    expect(view.locator("#more")).to_have_text("Show more (35 left)")
    view.get_by_label("Search").fill("item0")
    expect(ids(view)).to_have_text(["cap-1"])


@pytest.mark.long
def test_a_long_history_leads_on_to_its_rest(memory, page, export):
    memory.call("ingest", items=notes(40, "item{n}", topic="plan"))
    export()
    ids(page).first.click()
    expect(page.locator("#notes h2")).to_have_text("Earlier versions (30 of 39)")
    expect(page.locator(".links")).to_contain_text(["supersedes cap-9 "])


def test_the_graph_is_drawn_searched_and_switched(server, hosted):
    add_markup(server)
    view = hosted("visual", view="dag")
    expect(view.locator(".node p")).to_have_text(MARKUP)
    expect(view.locator(".edge path")).to_have_count(4)
    expect(view.locator(".node .badge")).to_have_text(["ready", "blocked", "blocked", "blocked"])
    tops = [node.bounding_box()["y"] for node in view.locator(".node").all()]
    assert tops == sorted(set(tops))
    view.get_by_label("Search").fill("cap-4")
    expect(view.locator(".node:not(.neighbour) .id")).to_have_text(["cap-4"])
    expect(view.locator(".neighbour .id")).to_have_text(["cap-3"])
    view.get_by_role("button", name="Tiers").click()
    expect(view.locator(".heading")).to_have_text(["active"])


def test_the_graph_comes_as_data_beside_the_reply_and_only_to_a_host_with_views(launch, page):
    add_markup(server := launch())
    plain = server.result("visual", {"view": "dag"})
    assert "nmemory/view" not in (plain.meta or {})
    view = show_in_host(page, server, "visual", calls_tools=False, view="dag")
    expect(view.locator(".node p")).to_have_text(MARKUP)
    drawn = server.result("visual", {"view": "dag"})
    assert (drawn.content, drawn.structured_content) == (plain.content, plain.structured_content)
    assert [node["label"] for node in drawn.meta["nmemory/view"]["nodes"]] == MARKUP


def test_a_view_asks_for_the_graph_if_its_host_drops_the_data(server, hosted, monkeypatch):
    add_markup(server)
    result = server.result
    monkeypatch.setattr(
        server, "result", lambda *call: result(*call).model_copy(update={"meta": None})
    )
    expect(hosted("visual", view="dag").locator(".node p")).to_have_text(MARKUP)


def test_a_tangled_graph_has_no_node_on_another_and_says_what_it_left_out(server, hosted):
    server.call("ingest", items=[{**ITEM, "content": f"Note {n}"} for n in range(210)])
    chance = random.Random(1)
    for start in range(1, 211):
        end = chance.choice(
            [n for n in range(max(1, start - 6), min(211, start + 6)) if n != start]
        )
        server.relate(f"cap-{start}", chance.choice(["blocks", "related"]), f"cap-{end}")
    view = hosted("visual", view="relations")
    expect(view.locator("#status")).to_contain_text("Only 200 nodes")
    boxes = view.locator(".node").evaluate_all(
        "all => all.map(n => n.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) == 200
    for a, b in combinations(boxes, 2):
        assert abs(a["x"] - b["x"]) >= a["width"] or abs(a["y"] - b["y"]) >= a["height"]


def test_a_graph_without_edges_counts_only_its_nodes(server, hosted):
    server.call("ingest", items=[{**ITEM, "content": f"Note {n}"} for n in range(201)])
    expect(hosted("visual", view="tiers").locator("#status")).to_contain_text("200 nodes are drawn")


def test_a_view_follows_the_hosts_theme_and_shows_an_error(hosted, page):
    view = hosted("visual", "dark", view="dag", project_prefix="acme")
    expect(view.locator("#status")).to_contain_text("takes no project_prefix")
    expect(view.locator("body")).to_have_css("background-color", "rgb(21, 23, 28)")
    page.evaluate("bridge.setHostContext({theme: 'light'})")
    expect(view.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert page.evaluate("bridge.teardownResource({})") == {}


def test_mermaid_itself_reads_stored_text_as_text(server, page):
    add_markup(server)
    server.relate("cap-4", "blocks", "cap-3")
    server.relate("cap-1", "related", "cap-4")
    chance = random.Random(1)
    pieces = [*"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ a1", "end", "<br>", "\\n", "direction TB", "$$"]
    noise = [f"{n} {''.join(chance.choices(pieces, k=12))} x" for n in range(40)]
    server.call("ingest", items=[{**ITEM, "content": text} for text in noise])
    page.add_script_tag(path=needs.npm_file("mermaid/dist/mermaid.min.js"))
    for view, texts in (("dag", MARKUP), ("relations", MARKUP), ("tiers", MARKUP + noise)):
        page.evaluate(
            "async text => { document.body.innerHTML = (await mermaid.render('m', text)).svg }",
            server.call("visual", view=view)["mermaid"],
        )
        # Mermaid wraps a label into lines, so spaces do not count.
        labels = page.locator(".node").filter(has_not_text="Loops hold").all_text_contents()
        wanted = [f"cap-{number}: {text}" for number, text in enumerate(texts, 1)]
        assert unspaced(labels) == unspaced(wanted)
