"""What the user or the agent said in one line of a host's transcript.

No host promises its format, so a line of any other shape says nothing. Tool calls, their results,
thinking and the host's own messages are left out. The hook uses this, so it loads no library.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

Line = dict[str, Any]

# Claude Code's lines that have a speaker's role, but that the host or a subagent wrote.
CLAUDE_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# What a command or a background task printed comes in the user's role, with no such mark.
CLAUDE_PRINTED = ("<local-command-std", "<bash-std", "<task-notification>")
# Gemini CLI puts its own text, and that of hooks, into the user's messages.
_GEMINI_OWN = r"(?s)<(session|hook)_context>.*?(?:</\1_context>|\Z)"


class Said(NamedTuple):
    role: str
    text: str
    # The host's id for it, and its time. Either is empty if the line has none.
    id: str
    at: str


def text_of(content: object) -> str:
    """A message's content is a text, or a list of parts of which some are text."""
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (it for it in content if isinstance(it, dict) and not it.get("thought"))
    texts = (it.get("text") for it in parts if str(it.get("type", "text")).lower() == "text")
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _claude_code(line: Line) -> Said | None:
    match line:
        case {"type": "user" | "assistant" as role, "message": {"content": content}}:
            text = text_of(content)
            if not (any(map(line.get, CLAUDE_NOT_SPOKEN)) or text.startswith(CLAUDE_PRINTED)):
                return _said(role, text, line.get("uuid"), line)
    return None


def _codex(line: Line) -> Said | None:
    match line:
        case {
            "type": "event_msg",
            "payload": {"type": "item_completed", "item": {"type": kind, "content": content}},
        } if kind in ("UserMessage", "AgentMessage"):
            role = "user" if kind == "UserMessage" else "assistant"
            return _said(role, text_of(content), line["payload"]["item"].get("id"), line)
    return None


def _gemini(line: Line) -> Said | None:
    match line:
        case {"type": "user" | "gemini" as kind, "content": content}:
            # `displayContent` is what was typed, before files and hooks' text were put into it.
            text = text_of(line.get("displayContent") or content)
            if "_context>" in text:
                text = re.sub(_GEMINI_OWN, "", text).strip()
            return _said("user" if kind == "user" else "assistant", text, line.get("id"), line)
    return None


def _copilot(line: Line) -> Said | None:
    match line:
        case {"type": "user.message" | "assistant.message" as kind, "data": {"content": content}}:
            if not (line.get("agentId") or line["data"].get("parentToolCallId")):
                return _said(kind.partition(".")[0], text_of(content), line.get("id"), line)
    return None


def _said(role: str, text: str, id_: object, line: Line) -> Said | None:
    name, at = (it if isinstance(it, str) else "" for it in (id_, line.get("timestamp")))
    return Said(role, text, name, at) if text.strip() else None


# By the names of `nmemory hook --host`.
READERS: dict[str, Callable[[Line], Said | None]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}
