"""The part of `nmemory doctor` that examines each host's settings and hooks."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Literal, NamedTuple

from nmemory.cli.output import tilde_path
from nmemory.context import read_settings
from nmemory.hooks.adapters.base import Adapter
from nmemory.install import hook_entries, known_hosts, server_entries
from nmemory.install.command_lines import value_of
from nmemory.install.known_hosts import Host
from nmemory.install.server_entries import ServerEntry
from nmemory.install.settings_file import CannotEdit, SettingsFile, Table
from nmemory.records.errors import NMemoryError
from nmemory.records.times import timestamp
from nmemory.store import hook_history
from nmemory.store.store import Store


class Diagnosis(NamedTuple):
    status: Literal["ok", "warning", "problem"]
    subject: str
    detail: str
    remedy: str = ""


def hosts(path: str) -> Iterator[Diagnosis]:
    """`path` is this shell's store."""
    installed = known_hosts.chosen([])
    if not installed:
        remedy = "`nmemory init` prints an entry for any MCP host."
        yield Diagnosis("warning", "hosts", "no known host is installed", remedy)
    for host in installed:
        try:
            data = SettingsFile(host.place.file).data
            entry = server_entries.server(host.place, data)
            yield _server(host, entry, path)
            yield from _overrides(host, data, entry)
            if host.adapter and host.place.hooks:
                yield _hooks(host.adapter, SettingsFile(host.place.hooks).data)
        except CannotEdit as reason:
            remedy = f"`nmemory init --host {host.name} --dry-run` names the file to repair."
            yield Diagnosis("problem", host.name, f"a settings file is unusable: {reason}", remedy)


def _server(host: Host, entry: ServerEntry | None, path: str) -> Diagnosis:
    init = _init(host.name)
    if entry is None:
        detail = f"not registered in {tilde_path(host.place.file)}"
        return Diagnosis("warning", host.name, detail, init)
    if not shutil.which(command := entry.command):
        return Diagnosis("problem", host.name, f"it starts {command}, which is not there", init)
    if not entry.starts_directly:
        return Diagnosis("ok", host.name, f"registered, through {command}")
    db, project = entry.setting("--db"), entry.setting("--project")
    if "${" not in (db or "") and (theirs := _store_of(db)) != path:
        remedy = f"To share this shell's store: {init} --db {shlex.quote(path)}"
        return Diagnosis("warning", host.name, f"it uses {tilde_path(theirs)}", remedy)
    return Diagnosis("ok", host.name, f"registered, project {project or 'default'}")


def _overrides(host: Host, data: Table, usual: ServerEntry | None) -> Iterator[Diagnosis]:
    """An older installation lives on in such an entry, which `init` does not touch."""
    for folder, entry in server_entries.folder_servers(host.place, data).items():
        if usual and entry.command != usual.command:
            detail = f"{tilde_path(folder)} has an entry of its own, which starts {entry.command}"
            remedy = "Unless you meant that, take it out there with `claude mcp remove`."
            yield Diagnosis("warning", host.name, detail, remedy)


def _hooks(host: Adapter, data: Table) -> Diagnosis:
    subject, words = f"{host.name} hooks", []
    for event in hook_entries.wanted(host):
        if not (found := hook_entries.handlers(data, event)):
            return Diagnosis("warning", subject, f"there is no {event} hook", _init(host.name))
        words = hook_entries.words_of(found[0]) or []
        if not shutil.which(words[0]):
            return Diagnosis("problem", subject, f"{words[0]} is not there", _init(host.name))
    ran = None
    # A store that cannot be read has a finding of its own.
    with suppress(NMemoryError):
        store = Store(_store_of(value_of(words, "--db")), "visit")
        with closing(store), store.read() as tx:
            ran = hook_history.last_run(tx, host.name)
    if ran is None:
        remedy = f"Start a session there. {host.to_allow.partition(chr(10))[0]}".strip()
        return Diagnosis("ok", subject, "registered; no run is on record yet", remedy)
    return Diagnosis("ok", subject, f"last ran {timestamp(ran)[:16].replace('T', ' ')} UTC")


def _store_of(db: str | None) -> str:
    """As a host would have it, with none of this shell's variables."""
    return read_settings(db, environ={"HOME": os.environ["HOME"]}).db


def _init(host: str) -> str:
    return f"nmemory init --host {host}"
