"""Measures how much of a reply is the text of the notes, as JSON and under `--brief`.

    python -m benchmarks.brief benchmarks/notes.json [--anchor app/services/payouts.rb:12-30]

Each project's notes fill a fresh store. A share is of characters, summed over all replies; those
of `retrieve` are the grounded ones, to every prompt, with default arguments.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from contextlib import closing
from itertools import cycle
from pathlib import Path

from nmemory.context import Connection, read_settings
from nmemory.records.replies import to_text
from nmemory.tools import find

TOOLS = ("retrieve", "bootstrap", "list", "digest")
# The notes have no kinds, and a session's start shows only notes that have one.
KINDS = ("constraint", "decision", "failure_pattern", "decision", "fact", "fact", "task")
TEXT_OF_A_LINE = re.compile(r'(?m)^- [^:"]+: "((?:[^"\\]|\\.)*)"')


def note_text(value):
    """The characters of notes in a JSON reply."""
    if isinstance(value, list):
        return sum(map(note_text, value))
    if not isinstance(value, dict):
        return 0
    if "headline" in value:
        return len(value.get("content") or value["headline"] + value.get("excerpt", ""))
    return note_text(list(value.values()))


def replies(context, tool, arguments):
    """By form, the characters of notes and of the whole reply. Empty if it is not grounded."""
    found = find(f"memory_{tool}")
    reply = found.call(context, arguments)
    if reply.get("outcome", "grounded") != "grounded":
        return {}
    brief = found.run_brief(context, found.parse(arguments))
    # An escape counts as the one character that it stands for.
    texts = (re.sub(r"\\(u[0-9a-f]{4}|.)", "_", text) for text in TEXT_OF_A_LINE.findall(brief))
    return {
        "JSON": (note_text(reply), len(to_text(reply))),
        "brief": (sum(map(len, texts)), len(brief)),
    }


def shares(cases, anchor=None):
    notes, whole = Counter(), Counter()
    for case in cases:
        with tempfile.TemporaryDirectory() as folder:
            settings = read_settings(f"{folder}/memory.sqlite3", client="benchmark", environ={})
            context = Connection(settings).context()
            with closing(context.store):
                items = [
                    {"content": it["content"], "source": "benchmark", "anchor": anchor or it["id"]}
                    for it in case["memories"]
                ]
                items = [{**item, "kind": kind} for item, kind in zip(items, cycle(KINDS))]
                find("memory_ingest").call(context, {"items": items})
                calls = [("retrieve", {"question": it["question"]}) for it in case["questions"]]
                for tool, arguments in [*calls, *((tool, {}) for tool in TOOLS[1:])]:
                    for form, (text, size) in replies(context, tool, arguments).items():
                        notes[tool, form] += text
                        whole[tool, form] += size
    return {
        tool: {form: notes[tool, form] / whole[tool, form] for form in ("JSON", "brief")}
        for tool in TOOLS
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("notes", type=Path)
    parser.add_argument("--anchor", help="give every note this anchor, in place of its id")
    options = parser.parse_args()
    print("| tool | JSON | brief |\n|---|--:|--:|")
    for tool, share in shares(json.loads(options.notes.read_text()), options.anchor).items():
        print(f"| {tool} | {share['JSON']:.2f} | {share['brief']:.2f} |")


if __name__ == "__main__":
    main()
