"""Examines each installed host's server entry and hooks, for `nmemory doctor`."""

import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing
from typing import Literal, NamedTuple

from nmemory.hooks.protocol import Adapter
from nmemory.install import entries, known_hosts
from nmemory.install.entries import ServerEntry, find_server, flag_value, settings_in_host
from nmemory.install.known_hosts import Host
from nmemory.install.settings_file import CannotEdit, SettingsFile, Table, read_key
from nmemory.records.errors import NMemoryError
from nmemory.records.times import local_time
from nmemory.store import hook_history
from nmemory.store.store import Store
from nmemory.system import debug
from nmemory.system.slash_paths import tilde_path


class Diagnosis(NamedTuple):
    """One line of the doctor's report: what it examined, what it found, and what to do."""

    status: Literal["ok", "warning", "problem"]
    subject: str
    detail: str
    remedy: str = ""


def examine_hosts(own_store: str) -> Iterator[Diagnosis]:
    """Check the server entry and hooks of each installed host, and yield what is found."""
    installed = known_hosts.chosen([])
    if not installed:
        remedy = "`nmemory init` prints an entry for any MCP host."
        yield Diagnosis("ok", "hosts", "no known host is installed", remedy)
    for host in installed:
        init = f"nmemory init --host {host.name}"
        try:
            data = SettingsFile(host.file).data
            entry = find_server(host, data)
            if host.has_plugin:
                yield _examine_plugin(host, entry, init)
                continue
            yield _examine_server(host, entry, own_store, init)
            if entry and host.name == "claude-code":
                yield from _examine_folder_entries(data, entry)
            if host.adapter and host.hooks:
                yield _examine_hooks(host.adapter, SettingsFile(host.hooks).data, init)
        except CannotEdit as reason:
            remedy = f"`{init} --dry-run` names the file to repair."
            yield Diagnosis("problem", host.name, f"a settings file is unusable: {reason}", remedy)


def _examine_plugin(host: Host, entry: ServerEntry | None, init: str) -> Diagnosis:
    if entry:
        detail = "both the plugin and `init` have registered it, so each note comes twice"
        return Diagnosis("warning", host.name, detail, f"Disable the plugin, or run {init} --undo")
    if not shutil.which("nmemory"):
        remedy = "Add its folder to PATH, and start the host again."
        return Diagnosis("problem", host.name, "the plugin needs `nmemory` on PATH", remedy)
    return Diagnosis("ok", host.name, "registered by the plugin")


def _examine_server(host: Host, entry: ServerEntry | None, own_store: str, init: str) -> Diagnosis:
    if entry is None:
        detail = f"not registered in {tilde_path(host.file)}"
        return Diagnosis("warning", host.name, detail, init)
    if not shutil.which(command := entry.command):
        return Diagnosis("problem", host.name, f"it starts {command}, which is not there", init)
    if not entry.starts_directly:
        return Diagnosis("ok", host.name, f"registered, through {command}")
    db, project = entry.setting("--db"), entry.setting("--project")
    if "${" not in (db or "") and (theirs := settings_in_host(db).db) != own_store:
        remedy = f"To share this shell's store: {init} --db {shlex.quote(own_store)}"
        return Diagnosis("warning", host.name, f"it uses {tilde_path(theirs)}", remedy)
    return Diagnosis("ok", host.name, f"registered, project {project or 'default'}")


def _examine_folder_entries(data: Table, usual: ServerEntry) -> Iterator[Diagnosis]:
    """Warn of each Claude Code project whose own nMEMORY entry starts a different command."""
    for folder, settings in read_key(data, "projects", dict).items():
        entry = find_server(usual.host, settings) if isinstance(settings, dict) else None
        if entry and entry.command != usual.command:
            detail = f"{tilde_path(folder)} has an entry of its own, which starts {entry.command}"
            remedy = "Unless you meant that, take it out there with `claude mcp remove`."
            yield Diagnosis("warning", usual.host.name, detail, remedy)


def _examine_hooks(host: Adapter, data: Table, init: str) -> Diagnosis:
    subject, words = f"{host.name} hooks", []
    for event in entries.wanted_events(host):
        if not (handlers := entries.our_handlers(data, event)):
            return Diagnosis("warning", subject, f"there is no {event} hook", init)
        words = entries.command_line(handlers[0])
        if not shutil.which(words[0]):
            return Diagnosis("problem", subject, f"{words[0]} is not there", init)
    ran = None
    # A store that cannot be read has a finding of its own.
    with debug.ignoring(NMemoryError):
        store = Store(settings_in_host(flag_value(words, "--db")).db, "visit")
        with closing(store), store.read() as tx:
            ran = hook_history.last_run(tx, host.name)
    if ran is None:
        remedy = f"Start a session there. {host.to_allow.partition(chr(10))[0]}".strip()
        return Diagnosis("ok", subject, "registered; no run is on record yet", remedy)
    return Diagnosis("ok", subject, f"last ran {local_time(ran)}")
