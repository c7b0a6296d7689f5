"""What each host's settings said of nMEMORY before the first `init`, for `init --undo`.

A settings file's backup cannot tell: each later `init` replaces it.
"""

import json
from contextlib import suppress

from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace
from nmemory.install.settings_file import Table
from nmemory.system import atomic_file


class FormerEntries:
    """By settings file: `server` and `hooks` as they were. Both are absent if `init` made them."""

    def __init__(self) -> None:
        # Not beside the store, which may be another one at the undo.
        self._path = Folders().home / ".local/state/nmemory/before-init.json"
        self._kept: dict[str, Table] = {}
        with suppress(OSError, ValueError, AttributeError):
            saved = json.loads(self._path.read_bytes())
            self._kept = {file: it for file, it in saved.items() if isinstance(it, dict)}

    def of(self, place: SettingsPlace) -> Table:
        return self._kept.get(str(place.file), {})

    def keep(self, place: SettingsPlace, former: Table) -> None:
        """Only the first counts: what a later `init` finds is the work of the first."""
        if str(place.file) not in self._kept:
            self._kept[str(place.file)] = former
            self._save()

    def drop(self, place: SettingsPlace) -> None:
        if self._kept.pop(str(place.file), None) is not None:
            self._save()

    def _save(self) -> None:
        if self._kept:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            text = json.dumps(self._kept, indent=2, default=str)
            atomic_file.write(str(self._path), [text.encode()])
        else:
            self._path.unlink(missing_ok=True)
