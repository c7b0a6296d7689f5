"""Edits YAML by whole lines, so that its comments and its other lines stay as they are."""

import textwrap
from typing import Any

import yaml


def edited(text: str, data: dict[str, Any]) -> str:
    """The text, changed to say `data`. YAML has many forms, so the caller must check it."""
    lines = [f"{line}\n" for line in text.removesuffix("\n").split("\n")] if text else []
    root = yaml.compose(text, yaml.SafeLoader)
    _change(lines, root.value if root else [], yaml.safe_load(text) or {}, data, len(lines))
    return "".join(lines)


def written(data: dict[str, Any]) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True)


def _change(lines: list[str], pairs: list[Any], old: Any, new: dict[str, Any], end: int) -> None:
    """Brings one mapping, which ends before line `end`, up to date: from its last line upwards."""
    margin = " " * pairs[0][0].start_mark.column if pairs else ""

    def block(table: dict[str, Any]) -> list[str]:
        return [textwrap.indent(written(table), margin)] if table else []

    lines[end:end] = block({key: it for key, it in new.items() if key not in old})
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
    """The line after its last value. A block's own end lies past the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line) + bool(node.end_mark.column)
