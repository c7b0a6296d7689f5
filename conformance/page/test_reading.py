"""Reading the page: Markdown, long notes, the search box, the keyboard and a phone."""

import pytest
from playwright.sync_api import expect

from conformance.browser import ids
from tests.support import notes

RUNBOOK = """## Rolling back
**Never** skip *this*, or `make smoke`.

```sh
make rollback TAG=<previous>
```

| Env | Port |
|---|---|
| staging | 8443 |

7. Tell finance
"""
AS_WRITTEN = [
    "Keep `x` <img src=x onerror=alert(1)> <script>alert(1)</script> <!-- hidden -->",
    "See `x` [a](javascript:alert(1)) ![b](http://127.0.0.1/b.png) <http://127.0.0.1/>",
    "Keep `x` in __init__.py, src/**/*.py, lib/*/a/*.go, 2*3*4, COUNT(*) and SUM(*)",
    "Keep `x` in C:\\_work\\*.txt as &lt;b&gt; or &#x202e;",
    "Keep `x`\n[hidden]: http://127.0.0.1/ 'and this'",
    "config `x`:\n  retries:\n    most: 3",
]


def test_markdown_is_drawn_and_an_open_note_has_the_stored_text(memory, page, export):
    memory.add(RUNBOOK)
    export()
    text = page.locator(".text")
    expect(text.locator(".heading, strong, em, th, td")).to_have_text(
        ["Rolling back", "Never", "this", "Env", "Port", "staging", "8443"]
    )
    expect(text.locator("code")).to_have_text(["make smoke", "make rollback TAG=<previous>"])
    assert "monospace" in text.locator("pre").evaluate("pre => getComputedStyle(pre).fontFamily")
    expect(text.locator("li")).to_have_attribute("value", "7")
    ids(page).click()
    page.get_by_text("The text as it is stored").click()
    assert page.locator(".stored pre").text_content().strip() == RUNBOOK.strip()


def test_markdown_makes_no_html_link_or_image_and_hides_nothing(memory, page, export):
    for text in AS_WRITTEN:
        memory.add(text)
    memory.add(surplus := "| Step |\n|---|\n| Test | then delete the backups |")
    export()
    drawn = [surplus, *(text.replace("`x`", "x") for text in reversed(AS_WRITTEN))]
    assert page.locator(".text").all_inner_texts() == drawn
    expect(page.locator(".text :not(p, code)")).to_have_count(0)


@pytest.mark.parametrize(
    "text", ["**a " * 1500 + "b** " * 1500, "`a` " * 30_000], ids=["deep", "long"]
)
def test_markdown_that_is_too_deep_or_too_long_stays_plain(memory, page, export, text):
    memory.add(text.strip())
    export()
    assert page.locator(".text").text_content() == text.strip()


@pytest.mark.parametrize("form", ["{}", "```\n{}\n```"])
def test_a_long_note_is_folded_around_the_match(memory, page, export, form):
    lines = (f"Check the {'ledger' if n == 300 else 'queue'} in step {n}" for n in range(400))
    memory.add(form.format("\n".join(lines)))
    memory.add("A short one")
    export()
    expect(page.locator(".unfold")).to_have_count(1)
    page.get_by_label("Search").fill("check ledger")
    box = page.locator("#cap-1 .text").bounding_box()
    match = page.evaluate("""() => {
        const [{ startContainer: node, startOffset }] = [...CSS.highlights.get("found")]
            .filter((mark) => mark.startContainer.data.startsWith("ledger", mark.startOffset));
        const range = new Range();
        range.setStart(node, startOffset);
        range.setEnd(node, startOffset + 1);
        return range.getBoundingClientRect().top;
    }""")
    assert box["height"] < 300 and box["y"] < match < box["y"] + box["height"]
    page.get_by_role("button", name="Show the whole note").click()
    assert page.locator("#cap-1 .text").bounding_box()["height"] > 5000


def test_a_search_takes_phrases_punctuation_and_words_without_their_marks(memory, page, export):
    for text in (
        "**Seller** payouts go out on Tuesday",
        "Payouts to a seller need --force in .env",
        "المُدَفوعَات تُرسَل يَومَ الثُلاثاء",
        "שָׁלוֹם in der Straße, and it’s C++",
    ):
        memory.add(text)
    export()
    for typed, wanted in {
        '"seller payouts"': [1],
        "“Seller payouts” tuesday": [1],
        '"seller pay': [1],
        "seller payouts": [2, 1],
        "TUESDAY, payouts": [1],
        "(tuesday),payouts?": [1],
        "--force .env.": [2],
        "المدفوعات، الثلاثاء": [3],
        "الـمدفوعات": [3],
        "שלום strasse it's c++": [4],
        '"" ,': [4, 3, 2, 1],
        "*": [1],
    }.items():
        page.get_by_label("Search").fill(typed)
        assert ids(page).all_inner_texts() == [f"cap-{number}" for number in wanted], typed


def test_a_search_inside_a_filter_offers_the_other_notes(memory, page, export):
    memory.add("Refunds need an approver", kind="constraint")
    memory.add("Refunds were slow in May", kind="fact")
    export()
    page.get_by_role("link", name="constraint 1").click()
    page.get_by_label("Search").fill("slow")
    expect(page.locator(".empty")).to_have_text("No match")
    page.get_by_role("link", name="1 more without the filter").click()
    expect(ids(page)).to_have_text(["cap-2"])


def test_the_notes_and_the_filters_are_each_a_few_keys_from_the_top(memory, page, export):
    memory.call("ingest", items=notes(5, "item{n}", tags=[f"tag{n}" for n in range(15)]))
    export()
    for _ in range(7):
        page.keyboard.press("Tab")
    expect(ids(page).first).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#filters a").first).to_be_focused()


def test_a_card_opens_anywhere_unless_its_text_is_being_selected(memory, page, export):
    memory.add("Deploys go out on Tuesdays")
    export()
    box = page.locator(".text").bounding_box()
    page.mouse.move(box["x"] + 1, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + 90, box["y"] + 10)
    page.mouse.up()
    assert page.evaluate("String(getSelection())").startswith("Deploys")
    expect(page.locator(".opened")).to_have_count(0)
    page.locator("time").click()
    expect(page.locator(".opened")).to_be_focused()


def test_a_badge_explains_itself_when_it_is_pressed(memory, page, export):
    memory.add("Perhaps", staged=True)
    export()
    page.get_by_role("button", name="proposed").click()
    expect(page.get_by_text("Not recalled until you approve it")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Not recalled until you approve it")).to_have_count(0)
    expect(page.locator(".opened")).to_have_count(0)


def test_nothing_is_cut_off_on_the_narrowest_phone(memory, page, export):
    memory.call("ingest", items=notes(120, "item{n}", staged=True))
    memory.add(RUNBOOK.replace("8443", "8443" * 30), staged=True)
    page.set_viewport_size({"width": 320, "height": 640})
    export()
    for view in page.locator("#views a").all():
        view.click()
        expect(view.locator(".count")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
