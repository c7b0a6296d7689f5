from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from nmemory.export.escapes import markdown

PIECES = [*"\\`*_[]()<>&#;!~|$\"' aé1·-=:", "&amp;", "<b>", "](x)", "__", "~~", " #", "<!--"]
markup = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
parser = MarkdownIt("commonmark").enable(["strikethrough", "table"])


@given(markup, markup)
def test_markdown_reads_back_as_the_same_plain_text(first, second):
    for opening in ("- x ", "## x "):
        tokens = parser.parse(f"{opening}{markdown(first)} @ {markdown(second)}")
        (inline,) = (token for token in tokens if token.type == "inline")
        assert {child.type for child in inline.children} == {"text"}
        assert "".join(c.content for c in inline.children) == f"x {first} @ {second}".rstrip()


def test_what_cannot_be_seen_is_spelled_out_and_plain_text_is_left_alone():
    assert markdown("a\r\n# b\x1b[2J\u202e") == r"a\r\n# b\x1b\[2J\u202e"
    plain = "max_retries in src/app.py:12 (R&D), C# > Łódź ✅"
    assert markdown(plain) == plain
