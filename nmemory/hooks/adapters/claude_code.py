"""The adapter for Claude Code, whose hook protocol the other hosts took as their model."""

import os
import time
from typing import ClassVar

from nmemory.hooks.adapters.base import Adapter, Event, JsonObject, text_at
from nmemory.system import debug


class ClaudeCode(Adapter):
    name = "claude-code"
    client = "claude-code"
    events: ClassVar = {**Adapter.events, "PostToolUseFailure": "failure"}
    reads = ("Read", "Grep")
    edits = ("Edit", "MultiEdit", "Write", "NotebookEdit")
    shells = ("Bash", "PowerShell")
    follows_cd = True
    can_capture = True
    shows_a_line = True
    # Past 10,000 characters, it shows the model a preview in place of the text.
    limit = 9_000
    also_run_by = ("cursor", "vscode")
    to_allow = "It asks before it calls a tool. To allow all: /permissions, then add mcp__nmemory."

    def read_event(self, sent: JsonObject) -> Event | None:
        event, idle = super().read_event(sent), sent.get("seconds_since_last_response")
        if event and event.source == "fork" and isinstance(idle, int | float):
            return event._replace(parent=_find_parent(event, idle))
        return event

    def failed_output(self, event: Event, sent: JsonObject) -> str:
        return text_at(sent, "error")

    def add_context(self, event: Event, context: str) -> str:
        is_plain = event.kind in ("start", "prompt")
        return context if is_plain else super().add_context(event, context)


def _find_parent(fork: Event, idle_seconds: float) -> str:
    """Return the id of the session that a fork was made from, or "" if that is not certain.

    No event names it. But its transcript was written at or after its last reply, so if only one
    transcript in the folder is that recent, it is the parent's.
    """
    since = time.time() - idle_seconds - 2
    try:
        with os.scandir(os.path.dirname(fork.transcript)) as files:
            transcripts = [file for file in files if file.name.endswith(".jsonl")]
        recent = {
            file.name.removesuffix(".jsonl")
            for file in transcripts
            if file.stat().st_mtime >= since
        }
    except OSError as error:
        debug.log_exception(error)
        return ""
    recent.discard(fork.session)
    return recent.pop() if len(recent) == 1 else ""


ADAPTER = ClaudeCode()
