"""Registers the server and the hooks in a host's settings, and takes them out again."""

import json
import os
import sys
import sysconfig
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nmemory.context import read_settings
from nmemory.install import entries
from nmemory.install.entries import Launch, ServerEntry
from nmemory.install.known_hosts import Folders, Host
from nmemory.install.settings_file import (
    CannotEdit,
    SettingsFile,
    Table,
    backup_of,
    plain_copy,
    snippet,
)
from nmemory.records.errors import NMemoryError
from nmemory.system import atomic_file, debug, os_calls
from nmemory.system.slash_paths import abspath


class SettingsEdit(NamedTuple):
    """A planned change to a host's server entry, or to its hooks."""

    subject: str
    path: Path
    # These find nMEMORY's entries in the file's data, and change them.
    find: Callable[[Table], object]
    apply: Callable[[Table], object]
    # When registering, the settings to paste if the file cannot be edited. When undoing, the
    # entries from before `init` that are put back.
    wanted: Table


class EditResult(NamedTuple):
    """What became of an edit, or in a dry run what would."""

    edit: SettingsEdit
    had_entries: bool = False
    is_changed: bool = False
    # Why the file was left alone.
    refusal: str = ""


class Registration(NamedTuple):
    """What registering did in one host."""

    results: list[EditResult]
    # The server's entry as it now is, and as it was.
    entry: ServerEntry
    former_entry: ServerEntry | None


def find_launch(db: str | None) -> Launch:
    """Return how a host must start this installation to use the store that this shell uses."""
    # The path that was typed outlives an upgrade better than the one that it links to.
    typed = abspath(sys.argv[0])
    scripts = abspath(sysconfig.get_path("scripts"))
    command = (
        typed
        if os.path.basename(typed) == os_calls.COMMAND_NAME
        else f"{scripts}/{os_calls.COMMAND_NAME}"
    )
    if not os.access(command, os.X_OK):
        raise NMemoryError(
            "not_installed", f"There is no command at {command}.", "Install nMEMORY first."
        )
    # An environment's own folder may have this tag too, only to keep it out of backups.
    above = Path(sys.prefix).resolve().parents
    if cache := next((folder for folder in above if os.path.exists(folder / "CACHEDIR.TAG")), None):
        raise NMemoryError(
            "not_installed",
            f"This copy of nMEMORY is in the cache {cache}, which may be emptied at any time.",
            "Install it with `uv tool install` or `pipx install`, then run `nmemory init`.",
        )
    own, usual = read_settings(db), entries.settings_in_host()
    return Launch(
        command,
        own.db if db or own.db != usual.db else None,
        bool(db),
        own.journal if own.journal != usual.journal else None,
    )


def entry_for_any_host(launch: Launch) -> str:
    """Return the JSON that registers the server with an MCP host that `init` does not know."""
    host = Host("any", Path("mcp.json"))
    settings: Table = {}
    entries.add_server(host, settings, launch)
    return snippet(host.file, settings)


def register(
    host: Host, launch: Launch, dry_run: bool, capture: bool, budget: int | None = None
) -> Registration:
    """Add the server and the hooks to a host's settings, or bring them up to date."""
    former = _read_entries(host)
    before = ServerEntry(host, former["server"]) if "server" in former else None
    add_server = partial(entries.add_server, host, launch=launch)
    # The entry as it will be, with all that its owner had set.
    planned = {host.table: {"nmemory": plain_copy(before.table)}} if before else {}
    try:
        entry = add_server(planned)
    except CannotEdit:
        before, planned = None, {}
        entry = add_server(planned)
    edits = [_server_edit(host, add_server, planned)]
    if host.adapter and entry.starts_directly:
        add_hooks = partial(
            entries.add_hooks, host.adapter, server=entry, capture=capture, budget=budget
        )
        hooks: Table = {}
        add_hooks(hooks)
        edits.append(_hooks_edit(host, add_hooks, hooks))
    results = _apply(edits, SettingsFile.encoded, dry_run)
    if not (dry_run or all(result.refusal for result in results)):
        is_owners = before and (before.is_customised or before.command != launch.command)
        # An earlier record wins: what a later `init` finds is the first one's work.
        record = (former if is_owners else {}) | {"made": entry.table}
        _save_record({str(host.file): record} | _load_record())
    return Registration(results, entry, before)


def unregister(host: Host, dry_run: bool) -> list[EditResult]:
    """Take the server and the hooks out of a host's settings, or put back those from before."""
    record, current = _load_record(), _read_entries(host)
    former = record.pop(str(host.file), {})
    server, hooks = former.get("server", {}), former.get("hooks", {})
    edits = [_server_edit(host, partial(entries.remove_server, host, former=server), server)]
    if host.adapter:
        remove_hooks = partial(entries.remove_hooks, host.adapter, former=hooks)
        edits.append(_hooks_edit(host, remove_hooks, hooks))
    # Choices that the owner made in the entry, and that the undo takes out, stay in the backup.
    entry = ServerEntry(host, current["server"]) if "server" in current else None
    has_choices = entry and entry.is_customised and entry.table != former.get("made")
    kept = host.file if has_choices else None
    results = _apply(edits, lambda file: file.as_before(is_disposable=file.path != kept), dry_run)
    if not (dry_run or any(result.refusal for result in results)):
        _save_record(record)
        for path in {edit.path for edit in edits} - {kept}:
            backup_of(path).unlink(missing_ok=True)
    return results


def _server_edit(host: Host, apply: Callable[[Table], object], wanted: Table) -> SettingsEdit:
    find = partial(entries.find_server, host)
    return SettingsEdit(host.name, host.file, find, apply, wanted)


def _hooks_edit(host: Host, apply: Callable[[Table], object], wanted: Table) -> SettingsEdit:
    assert host.adapter and host.hooks
    find = partial(entries.registered, host.adapter)
    return SettingsEdit(f"{host.name} hooks", host.hooks, find, apply, wanted)


def _read_entries(host: Host) -> Table:
    """Return our `server` entry and `hooks` in a host, as far as its files can be read."""
    found: Table = {}
    with suppress(CannotEdit):
        settings = plain_copy(SettingsFile(host.file).data)
        if entry := entries.find_server(host, settings):
            found["server"] = entry.table
        if host.adapter and host.hooks:
            hooks = SettingsFile(host.hooks).data
            found["hooks"] = entries.registered(host.adapter, hooks)
    return found


def _apply(
    edits: list[SettingsEdit], content: Callable[[SettingsFile], bytes | None], dry_run: bool
) -> list[EditResult]:
    """Make the edits, and save each file's `content` once, since it has only one backup."""
    results: list[EditResult] = []
    for path in dict.fromkeys(edit.path for edit in edits):
        file_edits = [edit for edit in edits if edit.path == path]
        try:
            settings = SettingsFile(path)
            made = [_apply_one(edit, settings) for edit in file_edits]
            if settings.is_changed:
                new = content(settings)
                settings.check_writable()
                if not dry_run:
                    settings.replace(new)
            results += made
        except CannotEdit as reason:
            results += [EditResult(edit, refusal=str(reason)) for edit in file_edits]
    return results


def _apply_one(edit: SettingsEdit, settings: SettingsFile) -> EditResult:
    before = edit.find(plain_copy(settings.data))
    edit.apply(settings.data)
    is_changed = before != edit.find(plain_copy(settings.data))
    has_new_code = edit.path.suffix == ".js" and settings.is_changed
    return EditResult(edit, bool(before), is_changed or has_new_code)


def _record_path() -> Path:
    # Not beside the store, which may be another one at the undo.
    return Folders().home / ".local/state/nmemory/before-init.json"


def _load_record() -> dict[str, Table]:
    """Return the `server` and `hooks` that each settings file had before the first `init`.

    `made` is the entry as that `init` left it. The file's backup cannot tell, since each later
    `init` replaces it.
    """
    with debug.ignoring(OSError, ValueError, AttributeError), suppress(FileNotFoundError):
        saved = json.loads(_record_path().read_bytes()).items()
        return {file: former for file, former in saved if isinstance(former, dict)}
    return {}


def _save_record(record: dict[str, Table]) -> None:
    if record == _load_record():
        return
    path = _record_path()
    if record:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic_file.write(str(path), [json.dumps(record, indent=2, default=str).encode()])
    else:
        path.unlink(missing_ok=True)
