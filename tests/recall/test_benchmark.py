"""The recall benchmark, on a set small enough to work out by hand."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

CASE = {
    "name": "tiny",
    "memories": [
        {"id": "a", "content": "Staging listens on port 8443", "session": "one"},
        {"id": "b", "content": "Tokens expire hourly", "at": "2026-01-01T00:00:00Z"},
    ],
    "questions": [
        {"question": "staging port?", "kind": "answerable", "evidence": ["a"]},
        {"question": "token expiring?", "kind": "answerable", "evidence": ["b"]},
        {"question": "which port has the mail relay?", "kind": "never_stored"},
    ],
}


def test_it_reports_each_system_and_draws_the_curve(tmp_path):
    (tmp_path / "tiny.json").write_text(json.dumps([CASE]))
    script = Path(__file__).parents[2] / "benchmarks" / "recall.py"
    command = [sys.executable, script, tmp_path, "--curve", tmp_path / "curve.svg"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert table.splitlines()[2:] == [
        "| tiny | nMEMORY question | 1.000 | 1.000 | 1.000 |  | 1.000 |",
        "| tiny | plain FTS5 bm25 | 0.500 | 0.500 | 0.000 |  | 0.500 |",
        "| tiny | any-term grounding | 0.500 | 0.500 | 0.000 |  | 0.500 |",
    ]
    assert len(ElementTree.parse(tmp_path / "curve.svg").findall("{*}polyline")) == 1
