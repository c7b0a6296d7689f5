"""Edits YAML by whole lines, so that its comments and its other lines stay as they are."""

import textwrap
from typing import Any

import yaml


def edited(text: str, data: dict[str, Any]) -> str:
    """Return the YAML text, changed to say `data`. YAML has many forms, so check the result."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
    root = yaml.compose(text, yaml.SafeLoader)
    _change(lines, root.value if root else [], yaml.safe_load(text) or {}, data, len(lines))
    return "".join(lines)


def _change(lines: list[str], pairs: list[Any], old: Any, new: dict[str, Any], end: int) -> None:
    """Update the lines of one mapping, which ends before line `end`, from its last line upwards."""
    margin = " " * pairs[0][0].start_mark.column if pairs else ""

    def block(table: dict[str, Any]) -> list[str]:
        text = yaml.safe_dump(table, sort_keys=False, allow_unicode=True)
        return [textwrap.indent(text, margin)] if table else []

    lines[end:end] = block({key: value for key, value in new.items() if key not in old})
    for key_node, node in reversed(pairs):
        key, start, stop = key_node.value, key_node.start_mark.line, _end_of(node)
        if key not in old or (key in new and old[key] == new[key]):
            continue
        is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
        if is_block and new.get(key) and isinstance(new[key], dict):
            _change(lines, node.value, old[key], new[key], stop)
        else:
            comments = [line for line in lines[start:stop] if line.lstrip().startswith("#")]
            lines[start:stop] = comments + block({key: new[key]} if key in new else {})


def _end_of(node: Any) -> int:
    """Return the line after a node's last value. A block's own end lies past trailing comments."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line) + bool(node.end_mark.column)
