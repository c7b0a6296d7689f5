"""A host's settings file: read as it was saved, and written back the same way."""

import codecs
import os
import re
import stat
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

from nmemory.install import settings_formats
from nmemory.install.settings_formats import CannotEdit as CannotEdit
from nmemory.install.settings_formats import Table as Table
from nmemory.system import atomic_file

T = TypeVar("T")


class SettingsFile:
    """`data` is the file's content, to be changed in place. A missing file is an empty one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = path.with_name(f"{path.name}.nmemory-backup")
        language = settings_formats.of(path)
        try:
            self.saved = path.read_bytes() if os.path.lexists(path) else None
            self._source = language((self.saved or b"").decode("utf-8-sig"))
            self.data: Table = self._source.read()
        except OSError as error:
            raise CannotEdit(f"it cannot be read ({error.strerror})") from None
        except UnicodeDecodeError:
            raise CannotEdit("it is not UTF-8 text") from None
        except settings_formats.INVALID as error:
            raise CannotEdit(f"it is not valid {language.name} ({error})") from None
        if not isinstance(self.data, dict):
            raise CannotEdit(f"it does not hold a {language.name} object")

    @property
    def is_changed(self) -> bool:
        if isinstance(self._source, settings_formats.Plugin) and self.data:
            # Its code may be an earlier version's.
            return self.encoded() != self.saved
        return bool(plain(self.data) != plain(self._source.read()))

    def encoded(self) -> bytes:
        """`data`, with the comments, indentation, line ends and byte-order mark of the file."""
        text, before = self._source.written(self.data), self._source.text
        if before.count("\r\n") == before.count("\n") > 0:
            text = re.sub(r"\r?\n", "\r\n", text)
        mark = codecs.BOM_UTF8 if (self.saved or b"").startswith(codecs.BOM_UTF8) else b""
        # Half of a surrogate pair goes back to being the JSON escape that it was.
        return mark + text.encode(errors="backslashreplace")

    def as_before(self, is_disposable: bool) -> bytes | None:
        """After an undo: the backup, if it says the same; None if `init` made the file."""
        content = self.encoded()
        has_backup = os.path.lexists(self.backup)
        if not has_backup or isinstance(self._source, settings_formats.Plugin):
            is_empty = not (_filled(self.data) or self._source.comments())
            return None if is_empty and is_disposable and not self.path.is_symlink() else content
        with suppress(CannotEdit):
            backup = SettingsFile(self.backup)
            has_same_comments = backup._source.comments() == self._source.comments()
            if has_same_comments and _filled(backup.data) == _filled(self.data):
                return backup.saved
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


def snippet(path: Path, data: Table) -> str:
    """Settings in the language of this file, for its owner to paste."""
    return settings_formats.of(path)("").written(data).strip()


def plain(value: T) -> T:
    """A copy in Python's own types. Those of tomlkit also hold layout, and compare unreliably."""
    return value.unwrap() if hasattr(value, "unwrap") else deepcopy(value)


def part(table: Table, key: str, kind: type[T]) -> T:
    """What is under a key; an empty one, which is not added, if there is nothing."""
    value = table.get(key)
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise CannotEdit(
            f"its {key!r} is not {'a list' if kind is list else 'a table of settings'}"
        )
    return value


def made(table: Table, key: str, kind: type[T]) -> T:
    """What is under a key, which is added if there is nothing."""
    if table.get(key) is None:
        table[key] = kind()
    return part(table, key, kind)


def _filled(data: Table) -> Table:
    """Without what sets nothing: an empty table, or the version of a file of hooks."""
    return {key: it for key, it in plain(data).items() if it not in ({}, None) and key != "version"}


def _write(path: Path, content: bytes, like: os.stat_result | None) -> None:
    """A new file is its owner's alone, since settings come to hold keys."""
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic_file.write(str(path), [content], like)
