"""Reads and writes the languages of hosts' settings: JSON, TOML, YAML and OpenCode's plugin."""

import json
import re
import textwrap
import tomllib
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
import yaml
from tomlkit.exceptions import TOMLKitError

from nmemory.install import commented_json

Table = dict[str, Any]

# What reading an invalid text raises.
INVALID = (ValueError, ArithmeticError, RecursionError, TOMLKitError, yaml.YAMLError)
_CHANGES_OTHER_KEYS = "an edit would change the meaning of its other keys"


class CannotEdit(Exception):
    """Raised with the reason why a settings file has to be left to its owner."""


class Language:
    """The text of one settings file. A subclass parses and rewrites it in one language."""

    name: str

    def __init__(self, text: str) -> None:
        self.text = text

    def read(self) -> Any:
        raise NotImplementedError

    def written(self, data: Table) -> str:
        """Return a text that says `data`, and is otherwise as near to this one as can be."""
        raise NotImplementedError

    def comments(self) -> list[str]:
        return [line.partition("#")[2].strip() for line in self.text.split("\n") if "#" in line]


class Json(Language):
    name = "JSON"
    # What writing the file back would lose.
    _loss: str | None = None

    def read(self) -> Any:
        strict = commented_json.as_strict_json(self.text)
        if not strict.strip():
            return {}
        return json.loads(strict, object_pairs_hook=self._table, parse_float=self._number)

    def written(self, data: Table) -> str:
        if self._loss:
            raise CannotEdit(f"writing it back would lose {self._loss}")
        indented = re.search(r'(?m)^([ \t]++)"', self.text)
        indent = indented[1] if indented else "  "
        if self.comments():
            return commented_json.edited(self.text, data, indent)
        text = json.dumps(data, indent=indent, ensure_ascii=False)
        return text if self.text.endswith("}") else f"{text}\n"

    def comments(self) -> list[str]:
        return commented_json.comments(self.text)

    def _table(self, pairs: list[tuple[str, Any]]) -> Table:
        if len(table := dict(pairs)) < len(pairs):
            self._loss = "a key that it has twice"
        return table

    def _number(self, text: str) -> float:
        if len(text) > 30 or Decimal(text) != Decimal(repr(float(text))):
            self._loss = f"digits of the number {text[:30]}"
        return float(text)


class Toml(Language):
    name = "TOML"

    def read(self) -> Any:
        return tomlkit.parse(self.text)

    def written(self, data: Table) -> str:
        text = tomlkit.dumps(data)
        # Among dotted keys, tomlkit can open a table above keys that do not belong in it.
        with suppress(tomllib.TOMLDecodeError):
            if data == tomllib.loads(text):
                return text
        raise CannotEdit(_CHANGES_OTHER_KEYS)


class Yaml(Language):
    name = "YAML"

    def read(self) -> Any:
        return yaml.safe_load(self.text) or {}

    def written(self, data: Table) -> str:
        # Whole lines are changed, so that comments stay. YAML has many forms, hence the checks.
        lines = [f"{line}\n" for line in self.text.removesuffix("\n").split("\n") if self.text]
        try:
            root = yaml.compose(self.text, yaml.SafeLoader)
            _update_mapping(lines, root.value if root else [], self.read(), data, len(lines))
            edited = Yaml("".join(lines))
            is_right = edited.read() == data
        except INVALID:
            is_right = False
        if not is_right:
            raise CannotEdit(_CHANGES_OTHER_KEYS)
        if not set(self.comments()) <= set(edited.comments()):
            raise CannotEdit("writing it back would lose a comment")
        return edited.text


class Plugin(Language):
    """Our plugin for OpenCode. Its settings are the JSON in one of its statements."""

    name = "as nMEMORY's plugin"
    _BEFORE = "\nconst SETTINGS = "

    def read(self) -> Any:
        if not self.text.strip():
            return {}
        return json.JSONDecoder().raw_decode(self.text.partition(self._BEFORE)[2])[0]

    def written(self, data: Table) -> str:
        code = (Path(__file__).parents[1] / "hooks/adapters/opencode.js").read_text()
        return code.replace(self._BEFORE + "{}", self._BEFORE + json.dumps(data, indent=2))

    def comments(self) -> list[str]:
        return []


def language_of(path: Path) -> type[Language]:
    """Return a file's language by its extension, which in a backup's name is not the last."""
    by_suffix = {".toml": Toml, ".yaml": Yaml, ".js": Plugin}
    return next((by_suffix[suffix] for suffix in path.suffixes if suffix in by_suffix), Json)


def _update_mapping(lines: list[str], pairs: list[Any], old: Any, new: Table, end: int) -> None:
    """Update the lines of one mapping, which ends before line `end`, from its last line upwards."""
    margin = " " * pairs[0][0].start_mark.column if pairs else ""

    def block(table: Table) -> list[str]:
        text = yaml.safe_dump(table, sort_keys=False, allow_unicode=True)
        return [textwrap.indent(text, margin)] if table else []

    lines[end:end] = block({key: value for key, value in new.items() if key not in old})
    for key_node, node in reversed(pairs):
        key, start, stop = key_node.value, key_node.start_mark.line, _end_of(node)
        if key not in old or (key in new and old[key] == new[key]):
            continue
        is_block = isinstance(node, yaml.MappingNode) and not node.flow_style
        if is_block and new.get(key) and isinstance(new[key], dict):
            _update_mapping(lines, node.value, old[key], new[key], stop)
        else:
            comments = [line for line in lines[start:stop] if line.lstrip().startswith("#")]
            lines[start:stop] = comments + block({key: new[key]} if key in new else {})


def _end_of(node: Any) -> int:
    """Return the line after a node's last value. A block's own end lies past trailing comments."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line) + bool(node.end_mark.column)
