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
from nmemory.install import entries, settings_file
from nmemory.install.entries import Launch, ServerEntry
from nmemory.install.known_hosts import Host, home_folder
from nmemory.install.settings_file import CannotEdit, SettingsFile, Table, plain_copy, snippet
from nmemory.records.errors import NMemoryError
from nmemory.system import debug, os_calls, scratch
from nmemory.system.slash_paths import abspath


class SettingsEdit(NamedTuple):
    """A planned change to a host's server entry or hooks, and whether it was made or refused."""

    subject: str
    path: Path
    apply: Callable[[Table], object]
    # The settings to paste if the file cannot be edited; at an undo, those that are put back.
    wanted: Table
    had_entries: bool
    is_changed: bool = False
    # Why the file was left alone.
    refusal: str = ""


class Registration(NamedTuple):
    """The result of `init` for one host: its edits, and the server's entry after and before."""

    results: list[SettingsEdit]
    # The server's entry as it now is, and as it was.
    entry: ServerEntry
    former_entry: ServerEntry | None


def find_launch(db: str | None) -> Launch:
    """Return the command, store path and journal mode with which a host should start nMEMORY."""
    # The path that was typed outlives an upgrade better than the one that it links to.
    typed = abspath(sys.argv[0])
    installed = abspath(f"{sysconfig.get_path('scripts')}/{os_calls.COMMAND_NAME}")
    command = typed if os.path.basename(typed) == os_calls.COMMAND_NAME else installed
    hint = "Install nMEMORY with `uv tool install` or `pipx install`, then run `nmemory init`."
    if not os.access(command, os.X_OK):
        raise NMemoryError("not_installed", f"There is no command at {command}.", hint)
    # An environment's own folder may have this tag too, only to keep it out of backups.
    above = Path(sys.prefix).resolve().parents
    if cache := next((folder for folder in above if os.path.exists(folder / "CACHEDIR.TAG")), None):
        problem = f"This copy of nMEMORY is in the cache {cache}, which may be emptied at any time."
        raise NMemoryError("not_installed", problem, hint)
    own, usual = read_settings(db), entries.settings_in_host()
    moved_db = own.db if db or own.db != usual.db else None
    journal = own.journal if own.journal != usual.journal else None
    return Launch(command, moved_db, bool(db), journal)


def entry_for_any_host(launch: Launch) -> str:
    """Return the JSON that registers the server with an MCP host that `init` does not know."""
    host = Host("any", Path("mcp.json"))
    entry = entries.add_server(host, {}, launch)
    return snippet(host.file, {host.table: {"nmemory": entry.table}})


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
    edits = [SettingsEdit(host.name, host.file, add_server, planned, bool(before))]
    if host.adapter and host.hooks and entry.starts_directly:
        add_hooks = partial(entries.add_hooks, host.adapter, entry, capture, budget)
        hooks: Table = {}
        add_hooks(hooks)
        had_hooks = bool(former.get("hooks"))
        edits.append(SettingsEdit(f"{host.name} hooks", host.hooks, add_hooks, hooks, had_hooks))
    results = _apply(edits, SettingsFile.encoded, dry_run)
    if not (dry_run or all(result.refusal for result in results)):
        is_owners = before and (before.is_customised or before.command != launch.command)
        # An earlier record wins: what a later `init` finds is the first one's work.
        record = (former if is_owners else {}) | {"made": entry.table}
        _save_record({str(host.file): record} | _load_record())
    return Registration(results, entry, before)


def unregister(host: Host, dry_run: bool) -> list[SettingsEdit]:
    """Take the server and the hooks out of a host's settings, or put back those from before."""
    record, current = _load_record(), _read_entries(host)
    former = record.pop(str(host.file), {})
    server, hooks = former.get("server", {}), former.get("hooks", {})
    remove = partial(entries.remove_server, host, former=server)
    edits = [SettingsEdit(host.name, host.file, remove, server, "server" in current)]
    if host.adapter and host.hooks:
        remove = partial(entries.remove_hooks, host.adapter, former=hooks)
        had_hooks = bool(current.get("hooks"))
        edits.append(SettingsEdit(f"{host.name} hooks", host.hooks, remove, hooks, had_hooks))
    # Choices that the owner made in the entry, and that the undo takes out, stay in the backup.
    entry = ServerEntry(host, current["server"]) if "server" in current else None
    has_choices = entry and entry.is_customised and entry.table != former.get("made")
    kept = host.file if has_choices else None
    results = _apply(edits, lambda file: file.as_before(is_disposable=file.path != kept), dry_run)
    if not (dry_run or any(result.refusal for result in results)):
        _save_record(record)
        for path in {edit.path for edit in edits} - {kept}:
            settings_file.backup_of(path).unlink(missing_ok=True)
    return results


def _read_entries(host: Host) -> Table:
    """Return the nMEMORY server entry and hooks found in a host's readable settings files."""
    found: Table = {}
    with suppress(CannotEdit):
        if entry := entries.find_server(host, plain_copy(SettingsFile(host.file).data)):
            found["server"] = entry.table
        if host.adapter and host.hooks:
            found["hooks"] = entries.registered(host.adapter, SettingsFile(host.hooks).data)
    return found


def _apply(
    edits: list[SettingsEdit], content: Callable[[SettingsFile], bytes | None], dry_run: bool
) -> list[SettingsEdit]:
    """Make and save edits to settings files, and return each marked as changed or refused."""
    results: list[SettingsEdit] = []
    for path in dict.fromkeys(edit.path for edit in edits):
        file_edits = [edit for edit in edits if edit.path == path]
        try:
            settings, made = SettingsFile(path), []
            for edit in file_edits:
                before = plain_copy(settings.data)
                edit.apply(settings.data)
                is_changed = before != plain_copy(settings.data) or settings.has_old_code
                made.append(edit._replace(is_changed=is_changed))
            if any(edit.is_changed for edit in made):
                settings.replace(content(settings), dry_run)
            results += made
        except CannotEdit as reason:
            results += [edit._replace(refusal=str(reason)) for edit in file_edits]
    return results


def _record_path() -> Path:
    # Not beside the store, which may be another one at the undo.
    return home_folder() / ".local/state/nmemory/before-init.json"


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
    path = _record_path()
    if not record:
        path.unlink(missing_ok=True)
    elif record != _load_record():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        scratch.write_atomically(str(path), [json.dumps(record, indent=2, default=str).encode()])
