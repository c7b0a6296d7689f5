"""What `lint-imports` does not check: cycles inside a layer, and what one tool loads."""

import subprocess
import sys
from graphlib import TopologicalSorter

import grimp

from nmemory.cli.verbs import VERBS


def test_no_import_cycle():
    graph = grimp.build_graph("nmemory", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # The command imports its verbs by name, which the graph does not show.
    imports["nmemory.cli"] |= {f"nmemory.cli.{it}" for it, _ in [*VERBS.values(), ("serve", "")]}
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_a_tool_loads_no_other():
    probe = "import sys, nmemory.tools as t; t.find('memory_list').schema(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "nmemory.browse.listing" in loaded
    assert not {"nmemory.browse.get", "nmemory.recall", "nmemory.exchange"} & set(loaded)
