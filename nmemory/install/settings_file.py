"""Reads and writes a host's settings in JSON, TOML, YAML or a plugin, keeping the formatting."""

import codecs
import json
import os
import re
import stat
import textwrap
import tomllib
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any, TypeVar

import tomlkit
import yaml
from tomlkit.exceptions import TOMLKitError

from nmemory.install import commented_json
from nmemory.system import scratch

T = TypeVar("T")
Table = dict[str, Any]

# What reading an invalid text raises.
_INVALID = (ValueError, RecursionError, TOMLKitError, yaml.YAMLError)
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
        """Return the file's text changed to hold `data`, with as much formatting kept as can be."""
        raise NotImplementedError

    def comments(self) -> list[str]:
        return [line.partition("#")[2].strip() for line in self.text.split("\n") if "#" in line]


class Json(Language):
    name = "JSON"

    def read(self, **options: Any) -> Any:
        return json.loads(commented_json.as_strict_json(self.text).rstrip() or "{}", **options)

    def written(self, data: Table) -> str:
        self.read(object_pairs_hook=self._refuse_repeats)
        return commented_json.edited(self.text, data)

    def comments(self) -> list[str]:
        return commented_json.comments(self.text)

    def _refuse_repeats(self, pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            raise CannotEdit("it has a key twice")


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
        with suppress(*_INVALID):
            root = yaml.compose(self.text, yaml.SafeLoader)
            _update_mapping(lines, root.value if root else [], self.read(), data, len(lines))
            edited = Yaml("".join(lines))
            if not set(self.comments()) <= set(edited.comments()):
                raise CannotEdit("writing it back would lose a comment")
            if edited.read() == data:
                return edited.text
        raise CannotEdit(_CHANGES_OTHER_KEYS)


class Plugin(Language):
    """The format of our OpenCode plugin file, whose settings are the JSON in one statement."""

    name = "as nMEMORY's plugin"
    _BEFORE = "\nconst SETTINGS = "

    def read(self) -> Any:
        settings = self.text.partition(self._BEFORE)[2] if self.text.strip() else "{}"
        return json.JSONDecoder().raw_decode(settings)[0]

    def written(self, data: Table) -> str:
        code = (Path(__file__).parents[1] / "hooks/opencode.js").read_text()
        return code.replace(self._BEFORE + "{}", self._BEFORE + json.dumps(data, indent=2))

    def comments(self) -> list[str]:
        return []


def _language_of(path: Path) -> type[Language]:
    """Return a file's language by its extension, which in a backup's name is not the last."""
    by_suffix = {".toml": Toml, ".yaml": Yaml, ".js": Plugin}
    return next((by_suffix[suffix] for suffix in path.suffixes if suffix in by_suffix), Json)


def _update_mapping(lines: list[str], pairs: list[Any], old: Any, new: Table, end: int) -> None:
    """Edit in place the YAML lines of one mapping, so that it holds `new` in place of `old`."""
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
    """Return the number of the line after a YAML node's last value, before trailing comments."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.line) + bool(node.end_mark.column)


class SettingsFile:
    """A settings file, whose content is changed in place in `data`. A missing file is empty."""

    def __init__(self, path: Path) -> None:
        self.path, self.backup, language = path, backup_of(path), _language_of(path)
        try:
            self.saved = path.read_bytes() if os.path.lexists(path) else None
            self._source = language((self.saved or b"").decode("utf-8-sig"))
            self.data: Table = self._source.read()
        except OSError as error:
            raise CannotEdit(f"it cannot be read ({error.strerror})") from None
        except UnicodeDecodeError:
            raise CannotEdit("it is not UTF-8 text") from None
        except _INVALID as error:
            raise CannotEdit(f"it is not valid {language.name} ({error})") from None
        if not isinstance(self.data, dict):
            raise CannotEdit(f"it does not hold a {language.name} object")

    @property
    def has_old_code(self) -> bool:
        """Return whether the file is our OpenCode plugin, with an earlier version's code."""
        return isinstance(self._source, Plugin) and bool(self.data) and self.encoded() != self.saved

    def encoded(self) -> bytes:
        """Return `data` as bytes, with the file's comments, indentation, line ends and BOM."""
        text, before = self._source.written(self.data), self._source.text
        if before.count("\r\n") == before.count("\n") > 0:
            text = re.sub(r"\r?\n", "\r\n", text)
        mark = codecs.BOM_UTF8 if (self.saved or b"").startswith(codecs.BOM_UTF8) else b""
        # Half of a surrogate pair goes back to being the JSON escape that it was.
        return mark + text.encode(errors="backslashreplace")

    def as_before(self, is_disposable: bool) -> bytes | None:
        """Return the bytes to save after an undo: the backup's, if that says the same as `data`.

        Return None if the file is to be deleted, because `init` made it and nothing is left in it.
        """
        content = self.encoded()
        if os.path.lexists(self.backup) and not isinstance(self._source, Plugin):
            with suppress(CannotEdit):
                backup = SettingsFile(self.backup)
                has_same_comments = backup._source.comments() == self._source.comments()
                if has_same_comments and _real_settings(backup.data) == _real_settings(self.data):
                    return backup.saved
        is_empty = not (_real_settings(self.data) or self._source.comments())
        return None if is_empty and is_disposable and not self.path.is_symlink() else content

    def replace(self, content: bytes | None, dry_run: bool) -> None:
        """Back the file up and swap in the content, keeping any symbolic link. None deletes it."""
        status = None if self.saved is None else self.path.stat()
        if status and not (status.st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            raise CannotEdit("it is read-only")
        if status and status.st_nlink > 1:
            raise CannotEdit("it has another hard link, which replacing it would cut off")
        if dry_run:
            return
        try:
            if content is None:
                self.path.unlink()
                return
            if self.saved is not None:
                scratch.write_atomically(str(self.backup), [self.saved], status)
                if self.path.read_bytes() != self.saved:
                    raise CannotEdit("another program changed it just now")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            # A new file is its owner's alone, as settings may hold keys.
            scratch.write_atomically(str(self.path.resolve()), [content], status)
        except OSError as error:
            raise CannotEdit(f"it cannot be written ({error.strerror})") from None


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.nmemory-backup")


def snippet(path: Path, data: Table) -> str:
    """Return settings as JSON, TOML or YAML, whichever a file uses, for its owner to paste."""
    return _language_of(path)("").written(data).strip()


def plain_copy(value: T) -> T:
    """Return a deep copy in Python's own types, since those of tomlkit compare unreliably."""
    return value.unwrap() if hasattr(value, "unwrap") else deepcopy(value)


def read_key(table: Table, key: str, kind: type[T]) -> T:
    """Return the list or dict under a key, or if it is missing an empty one that is not stored."""
    value = kind() if table.get(key) is None else table[key]
    if not isinstance(value, kind):
        expected = "a list" if kind is list else "a table of settings"
        raise CannotEdit(f"its {key!r} is not {expected}")
    return value


def ensure_key(table: Table, key: str, kind: type[T]) -> T:
    """Return the list or table under a key, adding an empty one if there is none."""
    if table.get(key) is None:
        table[key] = kind()
    return read_key(table, key, kind)


def _real_settings(data: Table) -> Table:
    """Return a copy of settings without top-level keys that are null, `{}` or named `version`."""
    pairs = plain_copy(data).items()
    return {key: value for key, value in pairs if value not in ({}, None) and key != "version"}
