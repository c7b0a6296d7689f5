"""What `lint-imports` does not check: cycles inside a layer, and what one tool loads."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from importlib import import_module
from pathlib import Path

import grimp
import pytest

from nmemory import cli
from nmemory.cli.verbs import VERBS
from nmemory.tools import TOOLS, load_handler


def functions_of(tool):
    return list(filter(None, (tool.handler, tool.brief, tool.view_data)))


def test_every_row_of_the_table_of_tools_names_functions_that_take_its_request():
    for tool in TOOLS.values():
        requests = {load_handler(path).__annotations__["request"] for path in functions_of(tool)}
        assert len(requests) == 1, tool.name


def test_every_screen_names_a_function():
    source = "".join(path.read_text() for path in Path(cli.__file__).parent.glob("*.py"))
    screens = re.findall(r'\.(?:show|draw)\(\s*"(\w+)\.(\w+)"', source)
    assert len(screens) == len(re.findall(r'\.(?:show|draw)\(\s*"', source)) > 10
    for module, function in screens:
        assert callable(getattr(import_module(f"nmemory.cli.terminal.{module}"), function))


@pytest.mark.parametrize("words", ["recall port", "get cap-1", "list", "digest", "bootstrap"])
def test_a_reading_verb_loads_no_handler_but_its_own(sandbox, words):
    handlers = {
        "recall": "nmemory.recall.retrieve",
        "get": "nmemory.browse.get",
        "list": "nmemory.browse.list_notes",
        "digest": "nmemory.browse.digest",
        "bootstrap": "nmemory.browse.bootstrap",
    }
    probe = "import sys; from nmemory.cli import main; main(); print(*sys.modules, flush=True)"
    done = sandbox.run(*words.split(), command=(sys.executable, "-c", probe), status=None)
    loaded = {verb for verb, module in handlers.items() if module in done.out.split()}
    assert loaded == {words.split()[0]}


def test_no_import_cycle():
    graph = grimp.build_graph("nmemory", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # The command imports its verbs by name, which the graph does not show.
    imports["nmemory.cli"] |= {f"nmemory.cli.{it}" for it, _ in VERBS.values()}
    # So does the table of tools.
    paths = [path for tool in TOOLS.values() for path in functions_of(tool)]
    imports["nmemory.tools"] |= {path.rpartition(".")[0] for path in paths}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_a_tool_loads_no_other():
    probe = "import sys, nmemory.tools as t; t.find('memory_list').schema(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "nmemory.browse.list_notes" in loaded
    assert not {"nmemory.browse.get", "nmemory.recall", "nmemory.exchange"} & set(loaded)


def test_the_hook_and_the_reading_verbs_load_no_slow_library():
    modules = [f"cli.{VERBS[verb][0]}" for verb in ("hook", "recall", "digest", "bootstrap")]
    modules += ["recall.retrieve", "recall.lanes.by_question", "browse.digest", "browse.bootstrap"]
    probe = f"import sys, nmemory.{', nmemory.'.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert not {"orjson", "dataclasses", "inspect", "tempfile", "subprocess"} & set(loaded)
