"""A host's settings file, in JSON or TOML: read as it was saved, and written back the same way."""

import codecs
import json
import os
import re
import stat
import tomllib
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from nmemory import atomic_file

Table = dict[str, Any]

# Each matches a string first, to pass over what only looks like a comment or a comma inside it.
_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = _STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TRAILING_COMMA = _STRING + r"|,(?=\s*+[]}])"


class CannotEdit(Exception):
    """Why a file has to be left to its owner."""


class Settings:
    """`data` is the file's content, to be changed in place. A missing file is an empty one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = path.with_name(f"{path.name}.nmemory-backup")
        self._is_toml = ".toml" in path.suffixes
        # What writing the file back would lose.
        self._loss: str | None = None
        try:
            self.saved = path.read_bytes() if os.path.lexists(path) else None
            self._text = (self.saved or b"").decode("utf-8-sig")
            self.data: Table = tomlkit.parse(self._text) if self._is_toml else self._json()
        except OSError as error:
            raise CannotEdit(f"it cannot be read ({error.strerror})") from None
        except UnicodeDecodeError:
            raise CannotEdit("it is not UTF-8 text") from None
        except (ValueError, ArithmeticError, TOMLKitError, RecursionError) as error:
            language = "TOML" if self._is_toml else "JSON"
            raise CannotEdit(f"it is not valid {language} ({error})") from None
        if not isinstance(self.data, dict):
            raise CannotEdit("it does not hold a JSON object")

    def encoded(self) -> bytes:
        """`data`, with the indentation, line ends and byte-order mark that the file had."""
        if self._loss:
            raise CannotEdit(f"writing it back would lose {self._loss}")
        if self._is_toml:
            text = tomlkit.dumps(self.data)
            # Among dotted keys, tomlkit can open a table above keys that do not belong in it.
            if not _says(text, self.data):
                raise CannotEdit("an edit would change the meaning of its other keys")
        else:
            indented = re.search(r'(?m)^([ \t]++)"', self._text)
            text = json.dumps(self.data, indent=indented[1] if indented else 2, ensure_ascii=False)
            text += "" if self._text.endswith("}") else "\n"
        if self._text.count("\r\n") == self._text.count("\n") > 0:
            text = re.sub(r"\r?\n", "\r\n", text)
        mark = codecs.BOM_UTF8 if (self.saved or b"").startswith(codecs.BOM_UTF8) else b""
        # Half of a surrogate pair goes back to being the JSON escape that it was.
        return mark + text.encode(errors="backslashreplace")

    def as_before(self, is_disposable: bool) -> bytes | None:
        """After an undo: the backup, if it says the same; None if `init` made the file."""
        content = self.encoded()
        if not os.path.lexists(self.backup):
            is_empty = not content.strip(b"{}\r\n")
            return None if is_empty and is_disposable and not self.path.is_symlink() else content
        with suppress(CannotEdit):
            backup = Settings(self.backup)
            if self._is_toml:
                same = (backup.saved or b"").split() == content.split()
            else:
                same = _filled(backup.data) == _filled(self.data)
            return backup.saved if same else content
        return content

    def check_writable(self) -> None:
        if self.saved is None:
            return
        status = self.path.stat()
        if not (status.st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            raise CannotEdit("it is read-only")
        if status.st_nlink > 1:
            raise CannotEdit("it has another hard link, which replacing it would cut off")

    def replace(self, content: bytes | None) -> None:
        """Backs the file up, then swaps it whole; None removes it. A link keeps leading to it."""
        try:
            if content is None:
                self.path.unlink()
            elif self.saved is None:
                _write(self.path, content, None)
            else:
                _write(self.backup, self.saved, self.path.stat())
                if self.path.read_bytes() != self.saved:
                    raise CannotEdit("another program changed it just now")
                _write(self.path.resolve(), content, self.path.stat())
        except OSError as error:
            raise CannotEdit(f"it cannot be written ({error.strerror})") from None

    def _json(self) -> Any:
        bare = _without(_COMMENT, self._text)
        if bare != self._text:
            self._loss = "its comments"
        bare = _without(_TRAILING_COMMA, bare)
        if not bare.strip():
            return {}
        return json.loads(bare, object_pairs_hook=self._table, parse_float=self._number)

    def _table(self, pairs: list[tuple[str, Any]]) -> Table:
        if len(table := dict(pairs)) < len(pairs):
            self._loss = "a key that it has twice"
        return table

    def _number(self, text: str) -> float:
        if len(text) > 30 or Decimal(text) != Decimal(repr(float(text))):
            self._loss = f"digits of the number {text[:30]}"
        return float(text)


def snippet(path: Path, data: Table) -> str:
    """Settings in the language of this file, for its owner to paste."""
    if path.suffix == ".toml":
        return tomlkit.dumps(data).strip()
    return json.dumps(data, indent=2, ensure_ascii=False)


def _says(toml: str, data: Table) -> bool:
    try:
        return data == tomllib.loads(toml)
    except tomllib.TOMLDecodeError:
        return False


def _filled(data: Table) -> Table:
    return {key: value for key, value in data.items() if value not in ({}, None)}


def _without(pattern: str, text: str) -> str:
    """Blanks what matches, so that the line and column of an error stay true."""
    return re.sub(pattern, lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _write(path: Path, content: bytes, like: os.stat_result | None) -> None:
    """A new file is its owner's alone, since settings come to hold keys."""
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic_file.write(str(path), [content], like)
