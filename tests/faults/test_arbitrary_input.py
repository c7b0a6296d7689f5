"""Arbitrary JSON at every tool gives a reply or a named error, and leaves the store sound."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmemory.tools import TOOLS
from tests.support import notes

# These name files. Arbitrary paths would lead out of the test's folder.
PATHS = {("memory_merge", "from"), ("memory_import", "base"), ("memory_import", "dir")}
AWKWARD = [
    *(
        "cap-1",
        "cap-2",
        "cap-3",
        "cap-4",
        "out-1",
        "sess-1",
        "sess-1:1-2",
        "sess-1:2-1",
        "sess-1:0",
    ),
    *(
        "",
        " ",
        "\x00",
        '"',
        "' OR 1 --",
        "build",
        "NEAR(a b) OR *",
        "缓存",
        "\u202e\u0301",
        "7d",
        "1",
    ),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12", "99999999999d", "a:1-0"),
]
texts = st.sampled_from(AWKWARD) | st.text(st.characters(), max_size=40)
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


def fitting(shape, tool=None):
    if "enum" in shape:
        return st.sampled_from(shape["enum"])
    if "properties" in shape:
        parts = {
            name: st.sampled_from(["memory.sqlite3", ".", "absent", "a\x00b", "x" * 5000])
            if (tool, name) in PATHS
            else fitting(part)
            for name, part in shape["properties"].items()
        }
        needed = shape.get("required") or ["content", "source", "anchor"] * (
            tool == "memory_ingest"
        )
        required = {name: parts.pop(name) for name in needed}
        return st.fixed_dictionaries(required, optional=parts)
    if shape["type"] == "array":
        return st.lists(fitting(shape["items"]), max_size=3)
    return {
        "string": texts,
        "integer": st.integers(0, 3) | st.integers(min_value=0),
        "number": st.floats(0, 1) | st.floats(),
        "boolean": st.booleans(),
    }[shape["type"]]


@pytest.mark.parametrize("examples", [25, pytest.param(1000, marks=pytest.mark.long)])
@pytest.mark.parametrize("name", TOOLS)
def test_any_arguments(memory, monkeypatch, name, examples):
    monkeypatch.chdir(memory.db.parent)
    memory.call("session_start")
    memory.call("ingest", items=notes(4, "topic{n}", kind="task"))
    memory.forget("cap-4")
    shape = TOOLS[name].schema()
    names = [field for field in shape["properties"] if (name, field) not in PATHS]
    misfits = st.dictionaries(st.sampled_from([*names, "other"]), anything, max_size=1)

    @settings(max_examples=examples)
    @given(fitting(shape, name), misfits, st.sets(st.sampled_from([*names, "other"])))
    def throw(arguments, misfit, dropped):
        fewer = {key: value for key, value in arguments.items() if key not in dropped}
        for sent in (arguments, fewer, fewer | misfit):
            reply, failed = memory.raw(name.removeprefix("memory_"), sent)
            assert not failed or reply["error"]["code"] != "store_damaged", reply

    throw()
    assert memory.call("check")["damage"] == []
