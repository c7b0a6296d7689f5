import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.importers.markdown.markdown_blocks import blocks
from nmemory.importers.markdown.markdown_parts import parse_parts
from nmemory.text.front_matter import FrontMatter


def split(text):
    found = blocks(lines := FrontMatter(text).lines, parse_parts(lines))
    return [(block.first_line, block.last_line, block.content) for block in found]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_bom_and_front_matter_are_dropped_and_lines_stay_true(line_end):
    text = "\ufeff---\ntitle: x\n---\n\nUse uv.".replace("\n", line_end)
    assert split(text) == [(5, 5, "Use uv.")]
    assert FrontMatter(text).text("title") == "x"


def test_front_matter_that_never_closes_is_text():
    assert split("---\nUse uv.") == [(2, 2, "Use uv.")]


def test_sections_are_cut_at_the_shallowest_repeated_level():
    text = (
        "# Title\nIntro.\n\n## A\n```sh\n# build first\n\n- x\n```\n### Deep\nmore\n\n## B\nb\n\n"
    )
    assert split(text) == [
        (1, 2, "# Title\nIntro."),
        (4, 11, "Title > A:\n```sh\n# build first\n\n- x\n```\n### Deep\nmore"),
        (13, 14, "Title > B: b"),
    ]


def test_without_headings_blank_lines_cut_except_after_a_lead_in():
    assert split(
        "one\ntwo\n\n\nBuild with:\n\n```\nmake\n\nmake test\n```\n\n***\n\n<!-- c -->"
    ) == [
        (1, 2, "one\ntwo"),
        (5, 11, "Build with:\n\n```\nmake\n\nmake test\n```"),
    ]


def test_each_bullet_is_a_block_under_its_headings_and_lead_in():
    text = (
        "# CLAUDE.md\n## Git\n\nNever do these:\n- push to main\n  - or to release\n\n* rebase\n\n"
        "Ask first.\n## Tests\n### Speed\n-\n- keep them\nquick"
    )
    assert split(text) == [
        (5, 6, "Git > Never do these: push to main\n- or to release"),
        (8, 8, "Git > Never do these: rebase"),
        (10, 10, "Git: Ask first."),
        (14, 15, "Tests > Speed: keep them\nquick"),
    ]


def test_no_break_spaces_do_not_hide_headings_and_bullets():
    assert split("#\xa0Git\n-\xa0sign\n-\xa0rebase") == [(2, 2, "Git: sign"), (3, 3, "Git: rebase")]


def test_numbered_steps_stay_together():
    assert split("1. build\n\n2. sign") == [(1, 3, "1. build\n\n2. sign")]


def test_a_heading_with_nothing_under_it_is_kept():
    assert split("# Always use uv") == [(1, 1, "# Always use uv")]


PIECES = [
    "# ",
    "## ",
    "- ",
    "  ",
    "1. ",
    "> ",
    "```",
    "---",
    ":",
    "**",
    "\n",
    "\n\n",
    "\r",
    "\t",
    "w",
    "\nRules\n",
    "\n<a_b>\n",
    "\n</a_b>\n",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), st.booleans())
def test_blocks_are_in_order_and_lie_on_the_lines_they_name(text, at_every_heading):
    lines = FrontMatter(text).lines
    previous = 0
    for block in blocks(lines, parse_parts(lines), at_every_heading=at_every_heading):
        assert previous < block.first_line <= block.last_line <= len(lines)
        cited = "".join(lines[block.first_line - 1 : block.last_line])
        assert block.text.strip()
        assert "".join(block.text.split()) in "".join(cited.split())
        previous = block.last_line
