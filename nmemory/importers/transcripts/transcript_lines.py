"""What the user or the agent said in one line of a host's transcript.

No host promises its format, so a line of any other shape says nothing. Tool calls, their results,
thinking and the host's own messages are left out. A user's answers to the agent's questions come
as a tool's result, and are kept. The hook uses this, so it loads no library.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

Line = dict[str, Any]
# The arguments of each call so far in which the agent asked the user something, by its id.
Asked = dict[str, Line]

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


class TranscriptMessage(NamedTuple):
    role: str
    text: str
    # What no other turn of any session is called, and its time. Empty if the line has none.
    name: str
    at: str


Reader = Callable[[Line, Asked], Iterable[TranscriptMessage]]


def loads(line: bytes) -> Any:
    """Hosts cut texts in the middle of a surrogate pair, which a stricter parser would refuse."""
    return json.loads(line.decode("utf-8-sig", "replace"), parse_int=float)


def _text_of(content: object) -> str:
    """A message's content is a text, or a list of parts of which some are text."""
    if isinstance(content, str):
        return content
    parts = (it for it in _objects(content) if not it.get("thought"))
    texts = (it.get("text") for it in parts if str(it.get("type", "text")).lower().endswith("text"))
    return "\n\n".join(text for text in texts if isinstance(text, str))


def _claude_code(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    match line:
        case _ if any(map(line.get, _CLAUDE_NOT_SPOKEN)):
            return
        case {"type": "assistant", "message": {"content": content} as message}:
            for part in _objects(content):
                if part.get("name") == "AskUserQuestion":
                    asked[str(part.get("id"))] = {}
            role, texts = "assistant", [_text_of(content)] * (message.get("model") != "<synthetic>")
        case {"type": "user", "message": {"content": content}}:
            results = (it for it in _objects(content) if it.get("type") == "tool_result")
            role, texts = "user", [*(_replied(it, line, asked) for it in results), _typed(content)]
        # It was typed while the agent worked.
        case {"attachment": {"type": "queued_command", "commandMode": "prompt"} as queued}:
            is_typed = not queued.get("isMeta") and queued.get("origin") in (
                None,
                {"kind": "human"},
            )
            role, texts = "user", [_typed(queued.get("prompt"))] * is_typed
        case _:
            return
    yield from _said(role, "\n\n".join(filter(None, texts)), line.get("uuid"), line, unique=True)


def _typed(content: object) -> str:
    text = _without(_CLAUDE_BLOCKS, _text_of(content))
    if text.startswith(("<command-name>", "<command-message>")):
        name, words = (_between(tag, text) for tag in ("command-name", "command-args"))
        return f"{name} {words}" if words else ""
    return "" if text.startswith(_CLAUDE_OWN) else text


def _replied(result: Line, line: Line, asked: Asked) -> str:
    """The user's words in a tool's result. Any tool may print such words, so they prove nothing."""
    text = _text_of(result.get("content"))
    if result.get("is_error"):
        is_refusal = text.startswith(_CLAUDE_REFUSAL)
        return text.partition(_CLAUDE_REASON)[2].strip() if is_refusal else ""
    given = next(iter(_objects([line.get("toolUseResult")])), {})
    if "questions" in given and (answers := _object(given.get("answers"))):
        notes = _object(given.get("annotations"))
        return _answers((it, [answers[it], _object(notes.get(it)).get("notes")]) for it in answers)
    is_answer = str(result.get("tool_use_id")) in asked and '"="' in text
    return text[text.find('"') : text.rfind('"') + 1] if is_answer else ""


def _codex(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    match _object(line.get("payload")):
        case {
            "type": "item_completed",
            "item": {"type": "UserMessage" | "AgentMessage" as kind, "content": content} as item,
        }:
            role = "user" if kind == "UserMessage" else "assistant"
            yield from _said(role, _text_of(content), item.get("id"), line)
        case {"name": "request_user_input", "call_id": str(call), "arguments": arguments}:
            asked[call] = _object(arguments)
        case {"type": "function_call_output", "call_id": str(call), "output": output} if (
            call in asked
        ):
            given = _object(_object(_text_of(output)).get("answers"))
            pairs = (
                (it.get("question"), _object(given.get(str(it.get("id")))).get("answers"))
                for it in _objects(asked[call].get("questions"))
                if not it.get("isSecret")
            )
            yield from _said("user", _answers(pairs), call, line)


def codex_event(line: Line) -> Iterator[TranscriptMessage]:
    """Earlier versions of Codex say it this way, with no id."""
    match line.get("payload"):
        case {"type": "user_message" | "agent_message" as kind, "message": str(text)}:
            yield from _said("user" if kind == "user_message" else "assistant", text, "", line)


def codex_model_input(line: Line) -> Iterator[TranscriptMessage]:
    """The first versions kept only what the model was sent, which has the host's text too."""
    match line.get("payload", line):
        case {"type": "message", "role": "user" | "assistant" as role, "content": content}:
            parts = [it for it in _objects(content) if role != "user" or not _is_of_codex(it)]
            yield from _said(role, _text_of(parts), "", line)


def _is_of_codex(part: Line) -> bool:
    return bool(re.match(r"\s*(<[a-z]+_[a-z_]+>|# AGENTS\.md instructions)", _text_of([part])))


def _gemini(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    match line:
        case {"type": "user" | "gemini" as kind, "content": content}:
            # `displayContent` is what was typed, before files and hooks' text were put into it.
            text = _without(_GEMINI_BLOCKS, _text_of(line.get("displayContent") or content))
            yield from _said("user" if kind == "user" else "assistant", text, line.get("id"), line)
    for call in _objects(line.get("toolCalls")):
        match call:
            case {
                "name": "ask_user",
                "args": {"questions": questions},
                "result": [{"functionResponse": {"response": {"output": output}}}, *_],
            }:
                given, texts = _object(_object(output).get("answers")), _objects(questions)
                pairs = ((it.get("question"), given.get(str(n))) for n, it in enumerate(texts))
                yield from _said("user", _answers(pairs), call.get("id"), line)


def _copilot(line: Line, asked: Asked) -> Iterator[TranscriptMessage]:
    data = _object(line.get("data"))
    if line.get("agentId") or data.get("parentToolCallId") or data.get("isAutopilotContinuation"):
        return
    match line.get("type"), data:
        case "user.message", {"content": content} if data.get("source") in (None, "user"):
            yield from _said("user", _text_of(content), line.get("id"), line)
        case "assistant.message", {"content": content}:
            yield from _said("assistant", _text_of(content), line.get("id"), line)
        case "tool.execution_start", {"toolName": "ask_user", "toolCallId": str(call)}:
            asked[call] = _object(data.get("arguments"))
        case "tool.execution_complete", {
            "toolCallId": str(call),
            "result": {"content": str(text)},
        } if call in asked and text.startswith(("User responded:", "User selected:")):
            pair = asked[call].get("question") or asked[call].get("message"), text.partition(":")[2]
            yield from _said("user", _answers([pair]), line.get("id"), line)


def _answers(pairs: Iterable[tuple[object, object]]) -> str:
    """An answer means nothing without its question. This is how Claude Code writes the two."""
    lines = []
    for question, given in pairs:
        chosen = given if isinstance(given, list) else [given]
        if answer := "; ".join(it.strip() for it in chosen if isinstance(it, str) and it.strip()):
            lines.append(f'"{question or ""}"="{answer}"')
    return "\n".join(lines)


def _said(
    role: str, text: str, id_: object, line: Line, *, unique: bool = False
) -> Iterator[TranscriptMessage]:
    """An id that is not `unique` may only count up, so its time is part of the turn's name."""
    name, at = (it if isinstance(it, str) else "" for it in (id_, line.get("timestamp")))
    if text.strip() and not (role == "user" and OWN_MESSAGE in text[:200]):
        name = name if unique else name and f"{name} {at}"
        # Half a surrogate pair is no valid text.
        yield TranscriptMessage(role, text.encode(errors="replace").decode(), ascii(name)[1:-1], at)


def _without(tags: tuple[str, ...], text: str) -> str:
    if not any(f"<{tag}>" in text for tag in tags):
        return text
    return re.sub(rf"(?s)<({'|'.join(tags)})>.*?(?:</\1>|\Z)", "", text).strip()


def _between(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def _objects(value: object) -> list[Line]:
    return [it for it in value if isinstance(it, dict)] if isinstance(value, list) else []


def _object(value: object) -> Line:
    """Hosts keep a tool's arguments and results as an object, or as its JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return value if isinstance(value, dict) else {}


# By the names of `nmemory hook --host`.
READERS: dict[str, Reader] = {
    "claude-code": _claude_code,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}
