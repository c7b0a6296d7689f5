import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from nmemory import Memory, NMemoryError

SAID = {"source": "user", "anchor": "a talk"}


@pytest.fixture
def opened(tmp_path):
    with Memory(tmp_path / "memory.sqlite3", project="acme") as memory:
        yield memory


def test_the_everyday_methods(opened):
    old = opened.remember("Staging listens on port 8080", **SAID)
    new = opened.remember("Staging listens on port 8443", tags=("ops",), confidence=1, **SAID)
    opened.relate(new, "supersedes", old)
    assert opened.get(old)["superseded"] is True
    assert opened.get(new)["tags"] == ["ops"]
    assert opened.forget(old, reason="wrong")["outcome"] == "tombstoned"
    assert opened.call("list") == opened.call("memory_list", project_id="acme")


def test_failures_raise_with_their_code(opened):
    attempts = {
        "invalid_value": lambda: opened.remember("A fact", source=" ", anchor="a talk"),
        "unknown_capsule": lambda: opened.get("cap-9"),
        "unknown_tool": lambda: opened.call("guess"),
        "invalid_arguments": lambda: opened.call("list", limit=object()),
    }
    for code, attempt in attempts.items():
        with pytest.raises(NMemoryError) as raised:
            attempt()
        assert raised.value.code == code


def test_threads_share_one_memory(opened):
    def store_and_read(n):
        return opened.get(opened.remember(f"Fact {n}", **SAID))["capsule"]["content"]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(store_and_read, range(64))) == [f"Fact {n}" for n in range(64)]


def test_importing_the_package_loads_nothing_else():
    probe = "import sys; was = set(sys.modules); import nmemory; print(set(sys.modules) - was)"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "{'nmemory'}\n"


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text()
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"(?s)```python\n(.*?)```", page)[1], {})


@pytest.mark.parametrize(
    ("tool", "argument", "most"),
    [
        ("retrieve", "terms", "256"),
        ("retrieve", "query_embedding", "8,192"),
        ("list", "tags", "256"),
        ("ingest", "items", "10,000"),
        ("transcript", "turns", "10,000"),
    ],
)
def test_a_list_far_past_its_limit_is_refused_before_its_members_are_read(
    opened, tool, argument, most
):
    with pytest.raises(NMemoryError, match=f"has 50,000 .* the limit is {most}") as caught:
        opened.call(tool, **{argument: [object()] * 50_000})
    assert caught.value.code == "limit_exceeded"


def test_an_embedding_may_be_an_array(opened):
    fact, embedding = opened.remember("Staging is up", **SAID), np.ones(3, dtype=np.float32)
    assert opened.call("vector", id=fact, embedding=embedding, model_tag="m")["dimension"] == 3
    assert opened.recall(terms=["zeppelin"], query_embedding=embedding)["results"][0]["id"] == fact


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    with Memory("~/memory.sqlite3") as memory:
        memory.remember("Staging is up", **SAID)
    assert (tmp_path / "home/memory.sqlite3").exists()
