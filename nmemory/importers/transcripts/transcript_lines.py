"""Extracts what the user or the agent said from one line of a host's transcript.

No host promises its format, so a line of any other shape says nothing. Tool calls, their results,
thinking and the host's own messages are left out. A user's answers to the agent's questions come as
a tool's result, and are kept. The hook uses this, so it loads no library.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

Line = dict[str, Any]
# The arguments of each call so far in which the agent asked the user something, by its id.
Asked = dict[str, Line]
# While it has this key, what the next lines mean depends on a line of Gemini CLI's, kept there.
UNSETTLED = "unsettled line"

# Starts what our own hook says as a user, which is no turn.
OWN_MESSAGE = "nMEMORY asks for a handoff:"

# Claude Code's lines that have a speaker's role, but that the host or a subagent wrote.
_CLAUDE_NOT_SPOKEN = ("isMeta", "isSidechain", "isCompactSummary", "isApiErrorMessage")
# What the host has to say of a command or a task comes in the user's role, with no such mark.
_CLAUDE_OWN = ("<local-command-", "<bash-", "<task-notification>", "[Request interrupted by user")
_CLAUDE_REFUSAL = "The user doesn't want to proceed with this tool use."
_CLAUDE_REASON = "To tell you how to proceed, the user said:"
# These hosts put their own text, and that of hooks, into the user's messages.
_CLAUDE_BLOCKS = "system-reminder", "ide_opened_file", "ide_selection"
_GEMINI_BLOCKS = "session_context", "hook_context"
# Gemini CLI compresses a chat into a summary in the user's role, this answer, and copies of turns.
_GEMINI_COMPRESSED = "Got it. Thanks for the additional context!"
# The speakers of the items that Codex completes.
_ROLES = {"UserMessage": "user", "AgentMessage": "assistant"}


class TranscriptMessage(NamedTuple):
    """One thing that the user or the agent said."""

    role: str
    # Empty to take back the message of this name, which turned out to be the host's.
    text: str
    # An id that is unique among all sessions, and its time. Each is empty if the line has none.
    name: str
    at: str


def loads(line: bytes) -> Any:
    """Parse a line of JSON leniently, since hosts cut texts in the middle of a surrogate pair."""
    return json.loads(line.decode("utf-8-sig", "replace"), parse_int=float)


def messages_in(line: Line) -> list[Line]:
    """Return the messages that a Gemini CLI transcript line lists, then an end marker, or []."""
    messages = _objects(_object(line.get("$set", line)).get("messages"))
    return messages and [*messages, {"$patch": {}}]


def _text_of(content: object) -> str:
    if isinstance(content, str):
        return content
    parts = (part for part in _objects(content) if not part.get("thought"))
    texts = (p.get("text") for p in parts if str(p.get("type", "text")).lower().endswith("text"))
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _claude_code(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    if any(map(line.get, _CLAUDE_NOT_SPOKEN)):
        return
    match line:
        case {"type": "assistant", "message": {"content": content} as message}:
            for part in _objects(content):
                if part.get("name") == "AskUserQuestion":
                    asked[str(part.get("id"))] = {}
            role, texts = "assistant", [_text_of(content)] * (message.get("model") != "<synthetic>")
        case {"type": "user", "message": {"content": content}}:
            results = (part for part in _objects(content) if part.get("type") == "tool_result")
            replies = (_user_reply(result, line, asked) for result in results)
            role, texts = "user", [*replies, _typed_text(content)]
        # It was typed while the agent worked.
        case {"attachment": {"type": "queued_command", "commandMode": "prompt"} as queued}:
            is_human = queued.get("origin") in (None, {"kind": "human"})
            is_typed = is_human and not queued.get("isMeta")
            role, texts = "user", [_typed_text(queued.get("prompt"))] * is_typed
        case _:
            return
    yield from _message(role, "\n\n".join(filter(None, texts)), line.get("uuid"), line, unique=True)


def _typed_text(content: object) -> str:
    """Return what the user typed in a Claude Code message, without the host's additions."""
    text = _without_tags(_CLAUDE_BLOCKS, _text_of(content))
    if text.startswith(("<command-name>", "<command-message>")):
        name = text.partition("<command-name>")[2].partition("</command-name>")[0].strip()
        words = text.partition("<command-args>")[2].partition("</command-args>")[0].strip()
        return f"{name} {words}" if words else ""
    return "" if text.startswith(_CLAUDE_OWN) else text


def _user_reply(result: Line, line: Line, asked: Asked) -> str:
    """Extract the user's answer or reason for refusing from a Claude Code tool result, or ""."""
    text = _text_of(result.get("content"))
    if result.get("is_error"):
        is_refusal = text.startswith(_CLAUDE_REFUSAL)
        return text.partition(_CLAUDE_REASON)[2].strip() if is_refusal else ""
    given = next(iter(_objects([line.get("toolUseResult")])), {})
    if "questions" in given and (answers := _object(given.get("answers"))):
        notes = _object(given.get("annotations"))
        pairs = ((key, [answers[key], _object(notes.get(key)).get("notes")]) for key in answers)
        return _format_answers(pairs)
    is_answer = str(result.get("tool_use_id")) in asked and '"="' in text
    return text[text.find('"') : text.rfind('"') + 1] if is_answer else ""


def _codex(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    match _object(line.get("payload")):
        case {"type": "item_completed", "item": {"type": str(kind)} as item} if kind in _ROLES:
            yield from _message(_ROLES[kind], _text_of(item.get("content")), item.get("id"), line)
        case {"name": "request_user_input", "call_id": str(call), "arguments": arguments}:
            asked[call] = _object(arguments)
        case {"type": "function_call_output", "call_id": str(call)} as result if call in asked:
            answers = _object(_object(_text_of(result.get("output"))).get("answers"))
            pairs = (
                (entry.get("question"), _object(answers.get(str(entry.get("id")))).get("answers"))
                for entry in _objects(asked[call].get("questions"))
                if not entry.get("isSecret")
            )
            yield from _message("user", _format_answers(pairs), call, line)


def codex_event(line: Line) -> Iterator[TranscriptMessage]:
    """Yield the user's or agent's message from a transcript line in Codex's older event format."""
    match line.get("payload"):
        case {"type": "user_message" | "agent_message" as kind, "message": str(text)}:
            yield from _message("user" if kind == "user_message" else "assistant", text, "", line)


def _gemini(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    earlier = asked.get(UNSETTLED, {})
    match line:
        case {"$patch": _} | {"$set": {"messages": _}}:
            asked.pop(UNSETTLED, None)
        # The model's own answer is a string, or names the model.
        case {"type": "gemini", "content": list(parts)} if "model" not in line:
            if _text_of(parts) == _GEMINI_COMPRESSED and earlier.get("type") != "gemini":
                asked[UNSETTLED] = line
                yield from (summary._replace(text="") for summary in _gemini_message(earlier))
        case {"type": "gemini"}:
            asked.pop(UNSETTLED, None)
            yield from _gemini_message(line)
        case {"type": "user"} if earlier.get("type") != "gemini":
            asked[UNSETTLED] = line
            yield from _gemini_message(line)
    for call in _objects(line.get("toolCalls")):
        match call.get("name"), call.get("result"):
            case "ask_user", [{"functionResponse": {"response": {"output": output}}}, *_]:
                given = _object(_object(output).get("answers"))
                texts = _objects(_object(call.get("args")).get("questions"))
                pairs = ((text.get("question"), given.get(str(n))) for n, text in enumerate(texts))
                yield from _message("user", _format_answers(pairs), call.get("id"), line)


def _gemini_message(line: Line) -> Iterator[TranscriptMessage]:
    # `displayContent` is what was typed, before files and hooks' text were put into it.
    text = _text_of(line.get("displayContent") or line.get("content"))
    role = "user" if line.get("type") == "user" else "assistant"
    return _message(role, _without_tags(_GEMINI_BLOCKS, text), line.get("id"), line)


def _copilot(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    data = _object(line.get("data"))
    if line.get("agentId") or data.get("parentToolCallId") or data.get("isAutopilotContinuation"):
        return
    kind, call = line.get("type"), str(data.get("toolCallId"))
    if kind == "user.message" and data.get("source") in (None, "user"):
        yield from _message("user", _text_of(data.get("content")), line.get("id"), line)
    elif kind == "assistant.message":
        yield from _message("assistant", _text_of(data.get("content")), line.get("id"), line)
    elif kind == "tool.execution_start" and data.get("toolName") == "ask_user":
        asked[call] = _object(data.get("arguments"))
    elif kind == "tool.execution_complete" and call in asked:
        opening, _, answer = _text_of(_object(data.get("result")).get("content")).partition(":")
        if opening in ("User responded", "User selected"):
            question = asked[call].get("question") or asked[call].get("message")
            yield from _message("user", _format_answers([(question, answer)]), line.get("id"), line)


def _format_answers(pairs: Iterable[tuple[object, object]]) -> str:
    """Write each answer with its question, as `"question"="answer"`, the way Claude Code does."""
    lines = []
    for question, given in pairs:
        chosen = given if isinstance(given, list) else [given]
        texts = (choice.strip() for choice in chosen if isinstance(choice, str))
        if answer := "; ".join(text for text in texts if text):
            lines.append(f'"{question or ""}"="{answer}"')
    return "\n".join(lines)


def _message(
    role: str, text: str, id_: object, line: Line, *, unique: bool = False
) -> Iterator[TranscriptMessage]:
    """Yield the text as a TranscriptMessage, unless it is blank or nMEMORY's hook wrote it."""
    name, at = (value if isinstance(value, str) else "" for value in (id_, line.get("timestamp")))
    if text.strip() and not (role == "user" and OWN_MESSAGE in text[:200]):
        # An id that is not `unique` may only count up, so its time is part of the name.
        name = name if unique else name and f"{name} {at}"
        # Half a surrogate pair is no valid text.
        yield TranscriptMessage(role, text.encode(errors="replace").decode(), ascii(name)[1:-1], at)


def _without_tags(tags: tuple[str, ...], text: str) -> str:
    if not any(f"<{tag}>" in text for tag in tags):
        return text
    return re.sub(rf"(?s)<({'|'.join(tags)})>.*?(?:</\1>|\Z)", "", text).strip()


def _objects(value: object) -> list[Line]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _object(value: object) -> Line:
    """Return a dict as it is, or parse one from a JSON string. Return {} for anything else."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


# By the names of `nmemory hook --host`.
READERS: dict[str, Callable[[Line, Asked], Iterable[TranscriptMessage]]] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}
