"""The views in Chromium: through the official MCP Apps bridge, as a file, and in Mermaid."""

import os
import random
import shutil
import subprocess
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

PACKAGES = Path(__file__).parents[1] / "tests" / "node_modules"
ITEM = {"source": "user", "anchor": "a conversation"}
MARKUP = [
    '</script><img src=x onerror="document.title=1"><!--',
    "**bold** `code` [link](x) _it_ &amp; &middot; a · b \\* $$x$$ $reply",
    '"] --> evil["x"] %%{init: {}}%% #quot; fa:fa-user ::: Łódź 缓存',
    "style a fill:#f00; direction LR then click cap_1 href www.example.invalid",
]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def host_script():
    bundle = [PACKAGES / ".bin" / "esbuild", "--bundle", Path(__file__).with_name("app_host.js")]
    env = {**os.environ, "NODE_PATH": str(PACKAGES)}
    return subprocess.run(bundle, env=env, capture_output=True, check=True, text=True).stdout


@pytest.fixture
def page(browser):
    """A page that must end with no error, and with no request for anything but itself."""
    tab = browser.new_page(viewport={"width": 900, "height": 720}, offline=True)
    faults = []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield tab
    tab.close()
    assert not faults


@pytest.fixture
def hosted(server, page, host_script):
    """Calls a tool and shows the result in its view, as a host would."""

    def result(tool, arguments):
        called = server.result(tool.removeprefix("memory_"), arguments)
        return called.model_dump(mode="json", by_alias=True, exclude_none=True)

    def show(tool, theme="light", **arguments):
        uri = f"ui://nmemory/{'document' if tool == 'export' else tool}"
        html = server.wait(server.client.read_resource, uri).contents[0].text
        page.expose_function("callTool", result)
        page.add_script_tag(content=host_script)
        page.evaluate("given => host(...given)", [html, theme, arguments, result(tool, arguments)])
        return page.frame_locator("iframe")

    return show


def add_markup(server):
    ids = [server.add(t, source=t, anchor=t, project_id=MARKUP[0], kind="task") for t in MARKUP]
    for start, end in ((0, 1), (1, 2), (0, 2), (2, 3)):
        server.relate(ids[start], "blocks", ids[end])


def unspaced(texts):
    return sorted("".join(text.split()) for text in texts)


def check_document(view):
    expect(view.locator("li > div > bdi")).to_contain_text(MARKUP)
    expect(view.locator("h2").first).to_have_text(f"project {MARKUP[0]}")
    expect(view.locator(".details").nth(1)).to_contain_text(f"{MARKUP[1]} @ {MARKUP[1]}")
    expect(view.locator("main :is(img, a, b, code, script)")).to_have_count(0)
    view.get_by_label("Search").fill("łódź EVIL")
    expect(view.locator("li > .id")).to_have_text(["cap-3"])
    view.locator("li > .id").click()
    expect(view.locator("li > .id")).to_have_text(["cap-3", "cap-1", "cap-2", "cap-3"])


def test_the_document_shows_markup_as_text_and_can_be_searched(server, hosted):
    add_markup(server)
    check_document(hosted("export"))


def test_the_exported_file_is_the_same_document(server, page, tmp_path):
    add_markup(server)
    file = tmp_path / "memory.html"
    file.write_bytes(server.sandbox.run("export", "--format", "html").stdout)
    page.goto(file.as_uri())
    check_document(page)


def test_the_document_shows_each_state(server, hosted):
    newer = server.add("Newer", supersedes=server.add("Older"), instruction_taint=True)
    server.relate(newer, "falsifies", server.add("Wrong"))
    server.forget(server.add("Gone"))
    view = hosted("export")
    expect(view.locator(".badge")).to_have_text(["tainted", "falsified", "tombstoned (purged)"])
    expect(view.locator("li", has_text="Older")).to_contain_text("superseded by cap-2")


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
    page.add_script_tag(path=PACKAGES / "mermaid" / "dist" / "mermaid.min.js")
    for view, texts in (("dag", MARKUP), ("relations", MARKUP), ("tiers", MARKUP + noise)):
        page.evaluate(
            "async text => { document.body.innerHTML = (await mermaid.render('m', text)).svg }",
            server.call("visual", view=view)["mermaid"],
        )
        # Mermaid wraps a label into lines, so spaces do not count.
        labels = page.locator(".node").filter(has_not_text="A loop").all_text_contents()
        wanted = [f"cap-{number}: {text}" for number, text in enumerate(texts, 1)]
        assert unspaced(labels) == unspaced(wanted)
