"""Writes docs/tools.md and nmemory/server/schemas.json: `python -m tests.tool_reference`."""

import json
from pathlib import Path

from nmemory.server.opening import SCHEMAS
from nmemory.tools import TOOLS

PAGE = Path(__file__).parents[1] / "docs" / "tools.md"

OPENING = """\
# Tools

<!-- Generated from nmemory/tools.py by `python -m tests.tool_reference`. -->

Each tool is offered over MCP, by `nmemory call TOOL JSON` and by `Memory.call`, with the
descriptions below. `--tools core` offers only the core ones. An integer is never negative. A failed
call gives `{"error": {"code", "message", "hint"}}`.

| Tool | Effect | Core |
|---|---|---|"""
EFFECTS = {
    "reads": "reads",
    "repeatable": "writes; safe to repeat",
    "appends": "adds a record each time",
    "erases": "can erase for good",
}


def reference():
    lines = [OPENING]
    for name, tool in TOOLS.items():
        lines.append(row(f"[`{name}`](#{name})", EFFECTS[tool.effect], "yes" if tool.core else ""))
    for name, tool in TOOLS.items():
        lines += ["", f"## {name}", "", escaped(tool.description), "", *arguments(tool.schema())]
    return "\n".join(lines) + "\n"


def schemas():
    every = {name: tool.schema() for name, tool in TOOLS.items()}
    return json.dumps(every, indent=1, ensure_ascii=False) + "\n"


def arguments(schema):
    if not schema["properties"]:
        return ["No arguments."]
    lines = ["| Argument | Type | Default | Meaning |", "|---|---|---|---|"]
    for name, shape in schema["properties"].items():
        default = f"`{json.dumps(shape['default'])}`" if "default" in shape else ""
        if name in schema.get("required", ()):
            default = "required"
        lines.append(row(f"`{name}`", kind(shape), default, escaped(shape.get("description", ""))))
    return lines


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
