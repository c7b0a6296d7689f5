"""Defines an adapter for each host's hook protocol, and tells which host sent an event."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar

from nmemory.hooks.protocol import Adapter, Event, HookOutput, JsonObject, Kind, as_json, text_at
from nmemory.system import debug, os_calls
from nmemory.system.slash_paths import abspath

# An event of Copilot CLI is known by the first of these fields that it has.
_COPILOT_EVENTS = {
    "toolResult": "postToolUse",
    "toolName": "preToolUse",
    "trigger": "preCompact",
    "stopReason": "agentStop",
    "agentName": "subagentStart",
    "source": "sessionStart",
    "prompt": "userPromptSubmitted",
}
_COPILOT_TOOLS = {"Read": "view", "Edit": "edit", "Write": "create", "Bash": "bash"}


class ClaudeCode(Adapter):
    """The hook adapter for Claude Code, whose protocol the other hosts took as their model."""

    name = "claude-code"
    events: ClassVar = {**Adapter.events, "PostToolUseFailure": "failure"}
    reads = ("Read", "Grep")
    edits = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    shells = ("Bash", "PowerShell")
    follows_cd = True
    can_capture = True
    shows_a_line = True
    to_allow = "It asks before it calls a tool. To allow all: /permissions, then add mcp__nmemory."

    def read_event(self, sent: JsonObject) -> Event | None:
        event, idle = super().read_event(sent), sent.get("seconds_since_last_response")
        if event and event.source == "fork" and isinstance(idle, int | float):
            return event._replace(parent=_find_parent(event, idle))
        return event

    def add_context(self, event: Event, context: str) -> str:
        is_plain = event.kind in ("start", "prompt")
        return context if is_plain else super().add_context(event, context)


def _find_parent(fork: Event, idle_seconds: float) -> str:
    """Return the id of the session that a forked session was copied from, or "" if unsure."""
    # No event names it. But its transcript was written at or after its last reply, so if only one
    # transcript in the folder is that recent, it is the parent's.
    since = time.time() - idle_seconds - 2
    recent = set()
    with debug.ignoring(OSError), os.scandir(os.path.dirname(fork.transcript)) as files:
        names = (os.path.splitext(file.name) for file in files if file.stat().st_mtime >= since)
        recent = {name for name, suffix in names if suffix == ".jsonl"} - {fork.session}
    return recent.pop() if len(recent) == 1 else ""


class Codex(Adapter):
    """The hook adapter for Codex CLI, which edits files by patch and reads them in the shell."""

    name = "codex"
    reads = ()
    edits = ("apply_patch",)
    shells = ("Bash",)
    gives_exit_status = False
    # It takes "ask" for a failed hook, and runs the command.
    can_ask = False
    can_capture = True
    shows_a_line = True
    to_allow = "It skips the hooks until you trust them: run /hooks in Codex."
    # In tokens. Past its default of 2,500, Codex drops the middle of the text.
    handler_options: ClassVar = {"timeout": 10, "additionalContextLimit": Adapter.limit}


class Gemini(Adapter):
    """The hook adapter for Gemini CLI, which has its own event names and none for a subagent."""

    name = "gemini"
    events: ClassVar = {
        "SessionStart": "start",
        "BeforeAgent": "prompt",
        "BeforeTool": "command",
        "AfterTool": "tool",
        "PreCompress": "compaction",
        "AfterAgent": "stop",
    }
    reads = ("read_file",)
    edits = ("replace", "write_file")
    shells = ("run_shell_command",)
    hears_before_command = False
    fails_closed = True
    keeps_briefing = False
    can_capture = True
    shows_a_line = True
    to_allow = (
        "It starts a server only in a folder that you trust, and asks before it calls a tool.\n"
        'With -p it offers no tool, unless you add "trust": true to the entry.'
    )
    # In milliseconds.
    handler_options: ClassVar = {"timeout": 10_000}

    def matcher(self, kind: Kind) -> JsonObject:
        # It sends `auto` before every request, whether it then compresses or not.
        return {"matcher": "manual"} if kind == "compaction" else super().matcher(kind)

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        output = text_at(sent.get("tool_response"), "llmContent")
        return output if "\nExit Code: " in output else ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return {"decision": "ask", "systemMessage": output.question}

    def read_event(self, sent: JsonObject) -> Event | None:
        event = super().read_event(sent)
        # With -p, the prompt begins with what the hooks said at the session's start.
        if event and event.prompt.startswith("<hook_context>"):
            return event._replace(prompt=event.prompt.rpartition("</hook_context>")[2])
        return event


class Copilot(Adapter):
    """The hook adapter for Copilot CLI, whose events are told apart by their fields."""

    name = "copilot"
    events: ClassVar = {
        "sessionStart": "start",
        "userPromptSubmitted": "prompt",
        "subagentStart": "subagent",
        "preToolUse": "command",
        "postToolUse": "tool",
        "preCompact": "compaction",
        "agentStop": "stop",
    }
    reads = ("view",)
    edits = ("edit", "create", "apply_patch")
    shells = ("bash", "powershell")
    fails_closed = True
    keeps_briefing = False
    can_capture = True
    runs_hooks_of = ("copilot", "vscode")
    hooks_file = "~/.copilot/hooks/nmemory.json"
    to_allow = "It asks before it calls a tool. To allow all: copilot --allow-tool nmemory."

    def hooks_path(self) -> str:
        moved = os.environ.get("COPILOT_HOME", "")
        return abspath(f"{moved}/hooks/nmemory.json") if moved.strip() else super().hooks_path()

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        return {"type": "command", **self.matcher(kind), os_calls.SHELL: command, "timeoutSec": 10}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        return "timestamp" in sent and "COPILOT_CLI" in environ

    def read_event(self, sent: JsonObject) -> Event | None:
        if name := text_at(sent, "hook_event_name"):
            # To the hooks of VS Code it sends the usual fields, and Claude Code's names of tools.
            tool = _COPILOT_TOOLS.get(text_at(sent, "tool_name"))
            own = {"hook_event_name": name[0].lower() + name[1:], "tool_name": tool}
            return super().read_event(sent | own)
        name = next((name for field, name in _COPILOT_EVENTS.items() if field in sent), "")
        # Only a shell's calls are sent beforehand.
        if name == "preToolUse" and sent["toolName"] not in self.shells:
            name = "postToolUse"
        arguments = sent.get("toolArgs")
        if isinstance(arguments, str):
            # Some versions send JSON in a string, and a patch comes as it is.
            arguments = {"input": arguments}
            with suppress(ValueError):
                arguments = json.loads(sent["toolArgs"])
        usual = {
            "hook_event_name": name,
            "session_id": sent.get("sessionId"),
            "tool_name": sent.get("toolName"),
            "tool_input": arguments,
            "transcript_path": sent.get("transcriptPath"),
        }
        # A subagent's prompt is not the user's, and begins with the constraints that we gave it.
        usual |= {"prompt": ""} if "parentAgentId" in sent else {}
        return super().read_event(sent | usual)

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        output = text_at(sent.get("toolResult"), "textResultForLlm")
        return output if "exit code " in output[-20:] and not output.endswith(" 0>") else ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return dict(super().ask_user(event, output)["hookSpecificOutput"])

    def add_context(self, event: Event, context: str) -> str:
        return as_json({"additionalContext": context})


class OpenCode(Adapter):
    """The hook adapter for OpenCode, which has no hooks, so our opencode.js sends its events."""

    name = "opencode"
    events: ClassVar = {
        "start": "start",
        "prompt": "prompt",
        "subagent": "subagent",
        "tool": "tool",
    }
    reads = ("read",)
    edits = ("edit", "write", "apply_patch")
    shells = ("bash",)
    hears_before_command = False
    can_ask = False

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        return {**self.matcher(kind), "command": command}

    def add_context(self, event: Event, context: str) -> str:
        return context


class Cursor(Adapter):
    """The hook adapter for Cursor, which names its workspace in place of a working directory."""

    name = "cursor"
    events: ClassVar = {
        "sessionStart": "start",
        "beforeSubmitPrompt": "prompt",
        "beforeShellExecution": "command",
        "postToolUse": "tool",
        "stop": "stop",
    }
    reads = ("Read",)
    edits = ("Write", "StrReplace", "Edit")
    shells = ("Shell",)
    hears_before_command = False
    runs_hooks_of = ("cursor", "claude-code")
    hooks_file = "~/.cursor/hooks.json"
    to_allow = "It asks before it calls a tool, until you add the tool to its allowlist."

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        # Before a command, a matcher would be held against the command's text.
        return {**(self.matcher(kind) if kind == "tool" else {}), "command": command}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        return "conversation_id" in sent or "cursor_version" in sent

    def read_event(self, sent: JsonObject) -> Event | None:
        roots = sent.get("workspace_roots")
        root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
        shell = {"tool_name": "Shell", "tool_input": sent} if "command" in sent else {}
        event = super().read_event(sent | shell | {"cwd": text_at(sent, "cwd") or root})
        if event is None:
            return None
        session = text_at(sent, "conversation_id", "session_id")
        # Some versions drop the answer to a prompt. Its notes must still come with their files.
        if session and event.kind == "prompt":
            session += " prompts"
        return event._replace(session=session)

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        with suppress(ValueError):
            result = json.loads(text_at(sent, "tool_output"))
            if isinstance(result, dict) and result.get("exitCode"):
                return "\n".join(text_at(result, key) for key in ("output", "stdout", "stderr"))
        return ""

    def ask_user(self, event: Event, output: HookOutput) -> JsonObject:
        return {"permission": "ask", "user_message": output.question}

    def add_context(self, event: Event, context: str) -> str:
        go_on = {"continue": True} if event.kind == "prompt" else {}
        return as_json({**go_on, "additional_context": context})


class VSCode(Adapter):
    """The hook adapter for VS Code, whose hooks are a preview."""

    name = "vscode"
    client = "visual studio code"
    reads = ("read_file",)
    edits = (
        "replace_string_in_file",
        "multi_replace_string_in_file",
        "insert_edit_into_file",
        "create_file",
        "apply_patch",
    )
    shells = ("run_in_terminal",)
    gives_exit_status = False
    # Copilot CLI does, and runs these hooks too.
    fails_closed = True
    shows_a_line = True
    runs_hooks_of = ("vscode", "copilot", "claude-code")
    hooks_file = "~/.copilot/hooks/nmemory-vscode.json"
    to_allow = "It asks you to trust the server when it first starts it, and before each tool."

    def hook_entry(self, kind: Kind, command: str) -> JsonObject:
        # It ignores matchers.
        return {"type": "command", "command": command, "timeout": 10}

    def is_sender(self, sent: JsonObject, environ: Mapping[str, str]) -> bool:
        # Copilot CLI gives the time as a number. Claude Code gives none, and sets this variable.
        is_timed = bool(text_at(sent, "timestamp")) and "CLAUDE_CODE_ENTRYPOINT" not in environ
        return "hookEventName" in sent or (is_timed and "COPILOT_CLI" not in environ)

    def read_event(self, sent: JsonObject) -> Event | None:
        # Versions differ in how they spell these two.
        usual = {
            "hook_event_name": text_at(sent, "hook_event_name", "hookEventName"),
            "session_id": text_at(sent, "session_id", "sessionId"),
        }
        return super().read_event(sent | usual)

    def touched_files(self, arguments: object) -> tuple[str, ...]:
        several = arguments.get("replacements") if isinstance(arguments, dict) else None
        if isinstance(several, list):
            return tuple(text_at(edit, "filePath") for edit in several if isinstance(edit, dict))
        return super().touched_files(arguments)


_HOSTS = (ClaudeCode, Codex, Gemini, Copilot, OpenCode, Cursor, VSCode)
_BY_NAME = {host.name: host() for host in _HOSTS}
NAMES = tuple(_BY_NAME)
DEFAULT = "claude-code"


def named(name: str = DEFAULT) -> Adapter:
    """Return the adapter of a host."""
    return _BY_NAME[name]


def sender(registered: Adapter, sent: JsonObject, environ: Mapping[str, str]) -> Adapter | None:
    """Return the adapter of the host that sent an event, which may be running another's hook.

    Return None if it also runs a hook of ours that suits it better, so that only one answers.
    """
    others = (other for other in _BY_NAME.values() if registered.name in other.runs_hooks_of[1:])
    host = next((other for other in others if other.is_sender(sent, environ)), None)
    if host is None:
        return registered
    better = host.runs_hooks_of[: host.runs_hooks_of.index(registered.name)]
    return None if any(_has_our_hooks(named(name)) for name in better) else host


def _has_our_hooks(host: Adapter) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError), open(host.hooks_path(), "rb") as file:
        return f"--host {host.name}".encode() in file.read()
    return False
