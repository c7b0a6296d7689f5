from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.importers.markdown import markdown_blocks, markdown_files
from nmemory.text.front_matter import FrontMatter


def split(text):
    lines = FrontMatter(text).lines
    parts = list(markdown_blocks.parse_parts(lines))
    notes = markdown_files._notes(Path("n.md"), FrontMatter(""), "notes", lines, parts)
    spans = ((note.place[1:].split("-"), note.content) for note in notes)
    return [(int(span[0]), int(span[-1]), content) for span, content in spans]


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
    parts, previous = list(markdown_blocks.parse_parts(lines)), 0
    for own, _ in markdown_blocks.split(parts, at_every_heading=at_every_heading):
        assert previous <= own[0].start < own[-1].end <= len(lines)
        cited = "".join(lines[own[0].start : own[-1].end])
        assert "".join(markdown_blocks.text_of(lines, own).split()) in "".join(cited.split())
        previous = own[-1].end
