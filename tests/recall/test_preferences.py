"""Two values of one preference are marked as a conflict; two preferences are not."""

import pytest


@pytest.mark.parametrize(
    ("one", "other", "conflict"),
    [
        ("User prefers dark themes", "User prefers light themes", True),
        ("User prefers tabs", "User prefers spaces.", True),
        ("The user wants concise answers", "The user wants detailed answers", True),
        ("User prefers uv over pip", "User prefers pip over uv", True),
        ("User prefers uv over pip", "User prefers pip", True),
        ("User prefers concise answers", "User prefers brief answers", False),
        ("User prefers small commits", "User prefers signed commits", False),
        ("User prefers tabs", "User prefers pytest", False),
        ("User prefers uv over pip", "User prefers ruff over flake8", False),
        ("User prefers dark themes in the editor", "User prefers light themes in the docs", False),
        ("The user sees the dark theme", "The user sees the light theme", False),
    ],
)
def test_preferences(memory, one, other, conflict):
    memory.add(one), memory.add(other)
    results = memory.call("retrieve", terms=["user"])["results"]
    assert ["conflicts_with" in each for each in results] == [conflict] * 2
    assert any("conflict" in gap["code"] for gap in memory.call("check")["gaps"]) == conflict
