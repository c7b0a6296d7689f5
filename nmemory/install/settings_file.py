"""Reads a host's settings file as it was saved, and writes it back the same way."""

import codecs
import os
import re
import stat
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

from nmemory.install import settings_formats
from nmemory.install.settings_formats import CannotEdit, Table
from nmemory.system import atomic_file

T = TypeVar("T")


class SettingsFile:
    """A settings file, whose content is changed in place in `data`. A missing file is empty."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.backup = path.with_name(f"{path.name}.nmemory-backup")
        language = settings_formats.language_of(path)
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
        return bool(plain_copy(self.data) != plain_copy(self._source.read()))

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
        has_backup = os.path.lexists(self.backup)
        if not has_backup or isinstance(self._source, settings_formats.Plugin):
            is_empty = not (_real_settings(self.data) or self._source.comments())
            return None if is_empty and is_disposable and not self.path.is_symlink() else content
        with suppress(CannotEdit):
            backup = SettingsFile(self.backup)
            has_same_comments = backup._source.comments() == self._source.comments()
            if has_same_comments and _real_settings(backup.data) == _real_settings(self.data):
                return backup.saved
        return content

    def check_writable(self) -> None:
        """Raise CannotEdit if the file is read-only or hard-linked."""
        if self.saved is None:
            return
        status = self.path.stat()
        if not (status.st_mode & stat.S_IWUSR and os.access(self.path, os.W_OK)):
            raise CannotEdit("it is read-only")
        if status.st_nlink > 1:
            raise CannotEdit("it has another hard link, which replacing it would cut off")

    def replace(self, content: bytes | None) -> None:
        """Back the file up and swap in the content, keeping any symbolic link. None deletes it."""
        try:
            if content is None:
                self.path.unlink()
            elif self.saved is None:
                # A new file is its owner's alone, as settings may hold keys.
                self.path.parent.mkdir(parents=True, exist_ok=True)
                atomic_file.write(str(self.path), [content])
            else:
                atomic_file.write(str(self.backup), [self.saved], self.path.stat())
                if self.path.read_bytes() != self.saved:
                    raise CannotEdit("another program changed it just now")
                atomic_file.write(str(self.path.resolve()), [content], self.path.stat())
        except OSError as error:
            raise CannotEdit(f"it cannot be written ({error.strerror})") from None


def snippet(path: Path, data: Table) -> str:
    """Return settings in the language of this file, for its owner to paste."""
    return settings_formats.language_of(path)("").written(data).strip()


def plain_copy(value: T) -> T:
    """Return a deep copy in Python's own types, since those of tomlkit compare unreliably."""
    return value.unwrap() if hasattr(value, "unwrap") else deepcopy(value)


def read_key(table: Table, key: str, kind: type[T]) -> T:
    """Return the list or table under a key. If there is none, return an empty one, unattached."""
    value = table.get(key)
    if value is None:
        return kind()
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
    """Return the data without what sets nothing: an empty table, or a hooks file's version."""
    pairs = plain_copy(data).items()
    return {key: value for key, value in pairs if value not in ({}, None) and key != "version"}
