"""Writes docs/tools.md and nmemory/server/schemas.json: `python -m tests.tool_reference`."""

import json
from collections import Counter
from pathlib import Path

from nmemory.server.catalog import SCHEMAS
from nmemory.tools import TOOLS

PAGE = Path(__file__).parents[1] / "docs" / "tools.md"

OPENING = """\
# Tools

<!-- Generated from nmemory/tools.py by `python -m tests.tool_reference`. -->

Each tool is offered over MCP, by `nmemory call TOOL JSON` and by `Memory.call`, with the
descriptions below. `--tools core`, which `init` registers, lists only the tools and arguments in
bold, and accepts the rest. The tools call a note a *capsule*. An integer is never negative.

| Effect | Tools |
|---|---|"""
EFFECTS = {
    "reads": "Reads",
    "repeatable": "Writes; safe to repeat",
    "appends": "Adds a record each time",
    "erases": "Can erase for good",
}
# An argument that is just the same in this many tools is described once.
COMMON_FROM = 3


def reference():
    rows = {name: argument_rows(tool) for name, tool in TOOLS.items()}
    uses = Counter(line for each in rows.values() for line in each.values())
    common = [line for line, count in uses.items() if count >= COMMON_FROM]
    parts = ["\n".join([OPENING, *map(effect_row, EFFECTS)]), "## Common arguments", table(common)]
    for name, tool in TOOLS.items():
        parts += [f"## {name}", escaped(tool.description), *arguments(rows[name], common)]
    return "\n\n".join(parts) + "\n"


def effect_row(effect):
    links = [
        f"**[`{name}`](#{name})**" if tool.core else f"[`{name}`](#{name})"
        for name, tool in TOOLS.items()
        if tool.effect == effect
    ]
    return row(EFFECTS[effect], ", ".join(links))


def schemas():
    every = {name: tool.schema() for name, tool in TOOLS.items()}
    return json.dumps(every, indent=1, ensure_ascii=False) + "\n"


def arguments(rows, common):
    if not rows:
        yield "No arguments."
    if own := [line for line in rows.values() if line not in common]:
        yield table(own)
    if names := [f"`{name}`" for name, line in rows.items() if line in common]:
        yield f"It also takes {', '.join(names)} ([see above](#common-arguments))."


def argument_rows(tool):
    rows, schema = {}, tool.schema()
    for name, shape in schema["properties"].items():
        form = kind(shape)
        if name in schema.get("required", ()):
            form += "; required"
        elif "default" in shape:
            form += f"; default `{json.dumps(shape['default'])}`"
        label = f"**`{name}`**" if name in tool.core else f"`{name}`"
        rows[name] = row(label, form, escaped(shape.get("description", "")))
    return rows


def table(rows):
    return "\n".join(["| Argument | Type | Meaning |", "|---|---|---|", *rows])


def kind(shape):
    if "enum" in shape:
        return ", ".join(f"`{value}`" for value in shape["enum"])
    if shape["type"] == "array":
        return f"list of {kind(shape['items'])}"
    if "required" in shape:
        return f"objects with {', '.join(f'`{name}`' for name in shape['required'])}"
    return shape["type"]


def escaped(text):
    return text.replace("|", "\\|").replace("<", "\\<")


def row(*cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
    Path(SCHEMAS).write_text(schemas(), encoding="utf-8")
