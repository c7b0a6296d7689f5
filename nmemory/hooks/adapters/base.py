"""What an adapter has to say about its host. The defaults are what most hosts do."""

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

if TYPE_CHECKING:
    from nmemory.hooks.adapters.settings_places import Folders, SettingsPlace

Table = dict[str, Any]
# `tool` is the end of a tool's call, and `stop` the end of the agent's turn.
Kind = Literal["start", "prompt", "subagent", "tool", "stop"]


class Event(NamedTuple):
    """A host's event, in the same words for every host."""

    kind: Kind
    # The host's own name for it.
    name: str
    session: str
    cwd: str
    # Why a session starts: startup, resume, fork, clear or compact.
    source: str = ""
    prompt: str = ""
    # What a tool read or edited: absolute, or from `cwd`.
    files: tuple[str, ...] = ()
    is_edit: bool = False
    # The file where the host keeps what was said, if it names one.
    transcript: str = ""
    # The session that a fork was made from, if that is known.
    parent: str = ""


class Adapter:
    name: str
    # Part of the name that the host gives as an MCP client, in lower case.
    client: str
    # By the host's names for them.
    events: ClassVar[Mapping[str, Kind]]
    # The tools that read a file, and those that change one.
    reads: tuple[str, ...]
    edits: tuple[str, ...]
    # The most characters that reach the model whole.
    limit = 9_000
    # The hosts whose hook files it runs, its own first; and those that run its file.
    runs_hooks_of: tuple[str, ...] = ()
    also_run_by: tuple[str, ...] = ()
    # What its user has to allow, since `init` grants nothing.
    to_allow = ""

    def place(self, folders: "Folders") -> "SettingsPlace":
        """Where its settings are, and their form."""
        raise NotImplementedError

    def hook_entry(self, kind: Kind, command: str) -> Table:
        """One item in the list of an event's hooks."""
        matcher = {"matcher": self.matcher} if kind == "tool" else {}
        return {**matcher, "hooks": [self.handler(command)]}

    def handler(self, command: str) -> Table:
        return {"type": "command", "command": command, "timeout": 10}

    @property
    def matcher(self) -> str:
        return "|".join(self.reads + self.edits)

    def is_sender(self, sent: Table, environ: Mapping[str, str]) -> bool:
        """Whether it sent this event to a hook that was registered for another host."""
        return False

    def event(self, sent: Table) -> Event | None:
        """None if the host has no such event."""
        name = text(sent, "hook_event_name")
        if name not in self.events:
            return None
        tool, arguments = text(sent, "tool_name"), sent.get("tool_input")
        is_on_files = tool in self.reads + self.edits and isinstance(arguments, dict)
        return Event(
            self.events[name],
            name,
            # A subagent has a context of its own.
            text(sent, "session_id") + text(sent, "agent_id"),
            text(sent, "cwd"),
            text(sent, "source"),
            text(sent, "prompt"),
            self.files(tool, sent["tool_input"]) if is_on_files else (),
            tool in self.edits,
            text(sent, "transcript_path"),
        )

    def files(self, tool: str, arguments: Table) -> tuple[str, ...]:
        """What a call of one of `reads` or `edits` touched."""
        if path := text(arguments, "file_path", "filePath", "notebook_path", "path"):
            return (path,)
        return patched_files(text(arguments, "command", "input", "patchText"))

    def reply(self, event: Event, context: str) -> str:
        """What the hook prints so that the model gets `context`."""
        nested = {"hookEventName": event.name, "additionalContext": context}
        return as_json({"hookSpecificOutput": nested})


def text(table: Table, *keys: str) -> str:
    """The first of these keys that holds text."""
    return next((it for key in keys if isinstance(it := table.get(key), str) and it), "")


def as_json(reply: Table) -> str:
    return json.dumps(reply, ensure_ascii=False) + "\n"


def patched_files(patch: str) -> tuple[str, ...]:
    """The files that a patch names, in the form that OpenAI's models write."""
    marks = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
    lines = patch.splitlines()
    return tuple(line.partition(": ")[2].strip() for line in lines if line.startswith(marks))
