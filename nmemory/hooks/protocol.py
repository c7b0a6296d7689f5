"""Defines the hook's input and output, and the base of the adapters that translate both."""

import json
import os
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from nmemory.records.replies import counted
from nmemory.system.slash_paths import abspath, normpath

JsonObject = dict[str, Any]
# `command` comes before a shell command, `tool` after a tool's call, and `stop` after the agent's
# turn. `failure` is read as `tool`. `compaction` is for a host that sends no start after one.
Kind = Literal["start", "prompt", "subagent", "command", "tool", "failure", "compaction", "stop"]
# The characters of a briefing, unless --budget sets them.
BUDGET = 4_000
_MOST_NAMED = 5
_MOST_FILES = 20


class Event(NamedTuple):
    """A hook event, such as a start, a prompt or a tool's call, in one form for every host."""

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
    # The id of the subagent that it comes from, with which `session` then ends.
    subagent: str = ""
    # A shell command, and its output if it failed. Neither is ever stored.
    command: str = ""
    failure: str = ""

    def paths(self, cwd: str) -> list[str]:
        """Return the absolute paths of the first few files that a tool has read or edited."""
        paths = (normpath(os.path.join(cwd, name)) for name in self.files)
        usable = (p for p in paths if p.isprintable() and (self.is_edit or os.path.isfile(p)))
        return list(dict.fromkeys(usable))[:_MOST_FILES]


class HookOutput(NamedTuple):
    """The hook's answer to one event: the text for the agent, and what to record about it."""

    text: str = ""
    # The numbers of the notes in the text, for the session's history.
    capsules: tuple[int, ...] = ()
    # For stderr.
    warnings: tuple[str, ...] = ()
    # What else the session has now been told, each as a `session_history.mark`.
    marks: tuple[int, ...] = ()
    # For the user and the log: each note's id, with its support if it was judged.
    given: tuple[tuple[str, float | None], ...] = ()
    # Before a guarded command: what the host is to show as it asks its user.
    question: str = ""

    def followed_by(self, later: "HookOutput") -> "HookOutput":
        """Return this hook output with a later one's text and other fields appended to it."""
        return HookOutput(**{key: getattr(self, key) + getattr(later, key) for key in self._fields})


class Adapter:
    """The base class that parses a host's hook events and formats the replies that it expects."""

    name: str
    # The events that it sends, by its own names for them.
    events: ClassVar[Mapping[str, Kind]] = {
        "SessionStart": "start",
        "UserPromptSubmit": "prompt",
        "SubagentStart": "subagent",
        "PreToolUse": "command",
        "PostToolUse": "tool",
        "Stop": "stop",
    }
    # The tools that read a file, those that change one, and those that run a shell command.
    reads: tuple[str, ...]
    edits: tuple[str, ...]
    shells: tuple[str, ...]
    # Whether its model gets what the hook says before a command. If not, that is said afterwards.
    hears_before_command = True
    # Whether it says that a command failed. If not, any output counts but the text of a file.
    gives_exit_status = True
    # Whether it asks its user about a command when the hook says so.
    can_ask = True
    # Whether a hook that cannot even be started stops the command.
    fails_closed = False
    # Whether an event's `cwd` follows the shell's `cd`.
    follows_cd = False
    # Whether a resumed session still has its briefing.
    keeps_briefing = True
    # Whether --capture can read its transcripts.
    can_capture = False
    # Whether it shows a hook's `systemMessage` to its user.
    shows_a_line = False
    # The most characters that reach the model whole. Past 10,000, Claude Code gives a preview.
    limit = 9_000
    # If it runs the hooks of other hosts too: whose, its own first, and the file of its own.
    runs_hooks_of: tuple[str, ...] = ()
    hooks_file = ""
    # What a hook's entry has besides its command.
    handler_options: ClassVar[JsonObject] = {"timeout": 10}
    # What its user has to allow, since `init` grants nothing.
    to_allow = ""

    @property
    def client(self) -> str:
        """Return the lower-case text by which to recognise this host in an MCP client's name."""
        return self.name

    def hooks_path(self) -> str:
        return os.path.expanduser(self.hooks_file)

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        """Return the item that `init` adds to the list of an event's hooks."""
        handler = {"type": "command", "command": command, **self.handler_options}
        return {**self.matcher(kind), "hooks": [handler]}

    def matcher(self, kind: Kind) -> JsonObject:
        """Return the `matcher` setting that names the tools a hook runs for, or else {}."""
        tools = self.reads + self.edits + self.shells if kind == "tool" else self.shells
        return {"matcher": "|".join(tools)} if kind in ("command", "tool", "failure") else {}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        """Return whether an event came from this host, when it runs another host's hooks."""
        return False

    def read_event(self, sent: JsonObject) -> Event | None:
        """Parse the host's JSON into an `Event`, or return None if the hook does not handle it."""
        name = text_at(sent, "hook_event_name")
        if name not in self.events:
            return None
        tool, arguments = text_at(sent, "tool_name"), sent.get("tool_input")
        source = text_at(sent, "source")
        event = Event(
            "tool" if self.events[name] == "failure" else self.events[name],
            name,
            # A subagent has a context of its own.
            text_at(sent, "session_id") + text_at(sent, "agent_id"),
            text_at(sent, "cwd"),
            "compact" if source == "resume" and not self.keeps_briefing else source,
            text_at(sent, "prompt"),
            self.touched_files(arguments) if tool in self.reads + self.edits else (),
            tool in self.edits,
            text_at(sent, "transcript_path"),
            subagent=text_at(sent, "agent_id"),
        )
        command = text_at(arguments, "command") if tool in self.shells else ""
        if event.kind == "command" or not command:
            return event._replace(command=command)
        from nmemory.hooks import shell_files

        folder = text_at(arguments, "workdir", "dir_path", "working_directory")
        files = dict.fromkeys(patched_files(command), True) or shell_files.files_of(
            command, abspath(os.path.join(event.cwd, folder)), self.follows_cd
        )
        event = event._replace(files=tuple(files), is_edit=any(files.values()))
        unheard = "" if self.hears_before_command else command
        return event._replace(command=unheard, failure=self.failed_output(event, sent))

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        """Return a failed command's output, or any but a file's text if the host hides failure."""
        if self.gives_exit_status:
            return text_at(sent, "error")
        return "" if event.files and not event.is_edit else text_at(sent, "tool_response")

    def touched_files(self, arguments: object) -> tuple[str, ...]:
        """Return the file paths in the arguments of a tool call that reads or edits files."""
        if path := text_at(arguments, "file_path", "filePath", "notebook_path", "path"):
            return (path,)
        return patched_files(text_at(arguments, "command", "input", "patchText"))

    def reply(self, event: Event, output: HookOutput, tells_user: bool = False) -> str:
        """Format the hook's output for the host: as context, a question, or a refusal to stop."""
        if output.question and self.can_ask:
            return as_json(self.ask_user(event, output))
        if not output.text:
            return ""
        if event.kind == "stop":
            return as_json({"decision": "block", "reason": output.text})
        if tells_user and self.shows_a_line:
            ids = [name for name, _ in output.given]
            line = {"systemMessage": _line_for_user(ids)} if ids else {}
            return as_json(line | _nested(event, output.text))
        return self.add_context(event, output.text)

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        """Return the reply that makes the host show a question and wait for its user's answer."""
        ask = {"permissionDecision": "ask", "permissionDecisionReason": output.question}
        return {"hookSpecificOutput": _nested(event, output.text)["hookSpecificOutput"] | ask}

    def add_context(self, event: Event, context: str) -> str:
        """Return what to print so that the host adds a text to the model's context."""
        return as_json(_nested(event, context))


def _nested(event: Event, context: str) -> JsonObject:
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": context}}


def _line_for_user(ids: list[str]) -> str:
    """Name the notes that the agent was given, as in "nMEMORY: 2 notes, cap-4 and cap-9"."""
    more = len(ids) - _MOST_NAMED
    *first, last = [*ids[:_MOST_NAMED], f"{more:,} more"] if more > 0 else ids
    names = f"{', '.join(first)} and {last}" if first else last
    return f"nMEMORY: {counted(len(ids), 'note')}, {names}"


def text_at(table: object, *keys: str) -> str:
    """Return a dict's first non-empty string under any of the keys, or else ""."""
    values = map(table.get, keys) if isinstance(table, dict) else ()
    return next((value for value in values if value and isinstance(value, str)), "")


def as_json(reply: JsonObject) -> str:
    return json.dumps(reply, ensure_ascii=False) + "\n"


def patched_files(patch: str) -> tuple[str, ...]:
    """Return the paths in a patch's header lines, such as `*** Update File: <path>`."""
    marks = ("*** Update File: ", "*** Add File: ", "*** Delete File: ", "*** Move to: ")
    lines = patch.splitlines()
    return tuple(line.partition(": ")[2].strip() for line in lines if line.startswith(marks))
