"""An edit of a settings file keeps its comments, and says what it was meant to."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.install.settings_file import CannotEdit, Json, Yaml

KEYS = st.sampled_from(["a", "b", "//c", "é"])
VALUES = st.recursive(
    st.sampled_from([None, True, 1, "/* x */", ", ]"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
TABLES = st.dictionaries(KEYS, VALUES, max_size=3)


@settings(max_examples=150)
@given(TABLES, TABLES, st.sampled_from([" // {}\n", " /* {} */", "\r\n// {}\r\n"]), st.booleans())
def test_any_change_to_json_keeps_every_comment(old, new, comment, trailing_commas):
    lines = json.dumps(old, indent=1).split("\n")
    for at, following in enumerate(lines[1:]):
        lines[at] += "," * (trailing_commas and following.strip()[0] in "]}")
    before = Json("".join(line + comment.format(at) for at, line in enumerate(lines)))
    after = Json(before.written(new))
    assert after.read() == new and after.comments() == before.comments()


def test_json_gains_an_entry_and_loses_it_without_a_trace():
    text = '// Mine\n{\n\t"a": 1 // why\n\t/* end */\n}\n'
    added = Json(text).written({"a": 1, "servers": {"x": []}})
    assert (
        added == '// Mine\n{\n\t"a": 1, // why\n\t/* end */\n\t"servers": {\n\t\t"x": []\n\t}\n}\n'
    )
    assert Json(added).written({"a": 1}) == text


def test_json_that_is_not_changed_keeps_every_digit_and_space():
    theirs = '{"ratio":0.12345678901234567890123,  "big": 1e999}'
    before = Json(f'{{"hooks": ["ours", {theirs}]}}')
    assert theirs in before.written({"hooks": before.read()["hooks"][1:], "servers": {}})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# Only a comment",
        "model: o  # why\n",
        "extensions: {}\nmodel: o\n",
        "extensions:\n    a:  # why\n        args:\n        - x\n\n# Next\nmodel: 'o'\n",
        "extensions:\n  a:\n    about: |\n      two\n      lines\nmodel: o\n",
        "extensions:\r\n  nmemory:\r\n    # Mine\r\n    cmd: old\r\n    args: [x]\r\n",
    ],
)
def test_yaml_gains_an_entry_and_keeps_its_other_lines(text):
    data = Yaml(text).read()
    data.setdefault("extensions", {})["nmemory"] = {"cmd": "/a b/nmemory", "args": ["x"]}
    after = Yaml(text).written(data)
    assert Yaml(after).read() == data
    assert set(text.splitlines()) - set(after.splitlines()) <= {"extensions: {}", "    cmd: old"}


def test_yaml_whose_comment_would_go_is_refused():
    with pytest.raises(CannotEdit, match="comment"):
        Yaml("extensions: {}  # none yet\n").written({"extensions": {"a": 1}})
