"""Finds hosts' transcript files, and tells which host wrote one and of which session."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nmemory.importers import user_files
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.system import debug


class TranscriptFormat(NamedTuple):
    """How one host names its transcript files, and how deep in a folder it keeps them."""

    # Its name in `nmemory hook --host`, so that a session which the hook captured is the same one.
    name: str
    # How its transcripts' names start and end, and how many folders deep they lie at most.
    start: str
    ends: tuple[str, ...]
    depth: int


class SessionHeader(NamedTuple):
    """The session that a line of a transcript says it belongs to."""

    session: str
    # Where it ran, if the line says.
    folder: str = ""
    is_subagent: bool = False


# By the names of the formats. Claude Code keeps its subagents' files deeper than this looks.
HOSTS = {
    "codex-transcript": TranscriptFormat("codex", "rollout-", (".jsonl", ".jsonl.zst"), 3),
    "gemini-transcript": TranscriptFormat("gemini", "session-", (".jsonl", ".json"), 2),
    "copilot-transcript": TranscriptFormat("copilot", "events", (".jsonl",), 1),
    "claude-transcript": TranscriptFormat("claude-code", "", (".jsonl",), 1),
}


def format_of(line: Any) -> str | None:
    """Return the transcript format that a parsed line belongs to, or None if it does not tell."""
    match line:
        case {"type": "session_meta" | "response_item" | "event_msg", "payload": dict()}:
            return "codex-transcript"
        case {"record_type": "state"}:
            return "codex-transcript"
        case {"sessionId": _, "projectHash": _} | {
            "type": "user" | "gemini",
            "id": _,
            "content": _,
        }:
            return None if "source" in line else "gemini-transcript"
        case {"type": "session.start" | "user.message" | "assistant.message", "data": dict()}:
            return "copilot-transcript"
        case {"sessionId": _} | {"type": "user" | "assistant", "message": _}:
            return "claude-transcript"
        case {"type": "summary", "leafUuid": _} | {"type": "file-history-snapshot"}:
            return "claude-transcript"
    return None


def header_of(line: dict[str, Any]) -> SessionHeader | None:
    match line:
        case {"type": "session_meta", "payload": {"id": str(session)} as meta}:
            source = meta.get("source")
            folder, is_subagent = meta.get("cwd"), isinstance(source, dict) and "subagent" in source
        case {"type": "session.start", "data": {"sessionId": str(session)} as meta}:
            context = meta.get("context")
            folder, is_subagent = isinstance(context, dict) and context.get("cwd"), False
        case {"sessionId": str(session)} if session:
            folder, is_subagent = line.get("cwd"), line.get("kind") == "subagent"
        case _:
            return None
    return SessionHeader(session, folder if isinstance(folder, str) else "", is_subagent)


def messages_in(line: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the messages of a line in which Gemini CLI lists several at once."""
    match line.get("$set", line):
        case {"messages": list(messages)}:
            return [message for message in messages if isinstance(message, dict)]
    return []


def gemini_folder(path: Path) -> str:
    """Return the folder in which a Gemini CLI session ran, from a file beside its chats."""
    with debug.ignoring(NMemoryError):
        return user_files.read_text(path.parent.parent / ".project_root", limits.TEXT).strip()
    return ""


def found_in(folder: Path, host: TranscriptFormat, depth: int = 0) -> Iterator[Path]:
    """Yield a host's transcript files in a folder and its subfolders."""
    files = user_files.files_in(folder, host.ends)
    yield from (file for file in files if file.name.startswith(host.start))
    if depth < host.depth:
        with user_files.reading(folder):
            inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            inside = [path for path in inside if path.is_dir() and not path.is_symlink()]
        for subfolder in inside:
            yield from found_in(subfolder, host, depth + 1)
