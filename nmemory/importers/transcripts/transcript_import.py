"""Finds hosts' transcripts, and imports what was said in them as turns of finished sessions."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.importers import user_files
from nmemory.importers.documents import Document
from nmemory.importers.intake import ACTION, ImportReport
from nmemory.importers.project_matching import ProjectMatcher
from nmemory.importers.transcripts import transcript_lines
from nmemory.importers.transcripts.transcript_lines import READERS, Asked, Line, TranscriptMessage
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import session_id
from nmemory.records.replies import counted
from nmemory.safety.private_blocks import is_all_private
from nmemory.store import imports
from nmemory.system import debug

# What was said, each with its place in the file.
_Messages = list[tuple[str, TranscriptMessage]]
# The number of each stored turn's session, by the turn's uid.
_Sessions = dict[str, int]


class TranscriptFormat(NamedTuple):
    """How to find a host's transcript files: their name's prefix and suffixes, and their depth."""

    # Its name in `nmemory hook --host`, so that a session which the hook captured is the same one.
    name: str
    start: str
    ends: tuple[str, ...]
    depth: int


class SessionHeader(NamedTuple):
    """A transcript line's session id and working folder, and whether it is a subagent's."""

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


class _AdmittedTurn(NamedTuple):
    turn: turn_intake.AdmittedTurn
    masked: int
    # Its uid is its own in every session, so that a fork's copy of it can be told.
    is_unique: bool


def format_of(line: Any) -> str | None:
    """Return the transcript format that a parsed line belongs to, or None if it does not tell."""
    match line:
        case {"type": "session_meta" | "response_item" | "event_msg", "payload": dict()}:
            return "codex-transcript"
        case {"projectHash": _} | {"type": "user" | "gemini", "id": _, "content": _}:
            return "gemini-transcript"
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


def gemini_folder(path: Path) -> str:
    """Return the folder in which a Gemini CLI session ran, from a file beside its chats."""
    with debug.ignoring(NMemoryError):
        return user_files.read_text(path.parent.parent / ".project_root", limits.TEXT).strip()
    return ""


def find_transcripts(folder: Path, host: TranscriptFormat, depth: int = 0) -> Iterator[Path]:
    """Yield a host's transcript files in a folder and its subfolders."""
    files = user_files.files_in(folder, host.ends)
    yield from (file for file in files if file.name.startswith(host.start))
    with user_files.reading(folder):
        for inner in sorted(folder.iterdir()) if depth < host.depth else ():
            if inner.is_dir() and not (inner.is_symlink() or inner.name.startswith(".")):
                yield from find_transcripts(inner, host, depth + 1)


def load(context: Context, path: Path, name: str, report: ImportReport) -> None:
    """Import a transcript file, or a folder of them with each session in its own project."""
    paths = [path]
    if path.is_dir():
        paths = list(find_transcripts(path, HOSTS[name]))
        if packed := sum(file.suffix == ".zst" for file in paths):
            hint = "`zstd -d` unpacks such a file."
            report.warnings.append(f"{path}: {counted(packed, 'compressed file')} not read. {hint}")
        if memory := [*path.glob("memory/MEMORY.md"), *path.glob("*/memory/MEMORY.md")]:
            skipped = f"{path}: {counted(len(memory), 'memory folder')} not read."
            report.warnings.append(f"{skipped} Import such a folder by name, from its repository.")
        # The oldest first, so that a fork usually follows its parent.
        with user_files.reading(path):
            paths = sorted((file for file in paths if file.suffix != ".zst"), key=os.path.getmtime)
    load_files(paths, name, context, report, given=path)


def load_files(
    paths: list[Path], name: str, context: Context, report: ImportReport, given: Path | None = None
) -> None:
    """Store transcripts as sessions. If `given` is a folder, each goes to the project it ran in."""
    with context.store.read() as tx:
        known = imports.sessions_by_turn(tx)
    for done, file in enumerate(paths, 1):
        document, there = Document(file), context
        try:
            header, messages = _read(document, name)
        except NMemoryError as error:
            if file == given:
                raise
            report.problem(str(error))
            continue
        if given not in (None, file):
            with context.store.read() as tx:
                matcher = ProjectMatcher(tx, context)
                project = matcher.for_session(header.folder, among_others=file.parent != given)
            if project != context.project:
                # This clone must not go on record as another project's.
                there = context.on(context.store)._replace(project=project)
        turns = _admit_turns(messages, document)
        _store(there, f"{HOSTS[name].name}:{header.session}", turns, known, report)
        report.add_document(document)
        report.progress(done / len(paths))
    report.sessions = list(dict.fromkeys(report.sessions))


def _read(document: Document, name: str) -> tuple[SessionHeader, _Messages]:
    """Parse a transcript file into its session header and messages. A subagent's yields none."""
    host, path = HOSTS[name].name, document.path
    headers = [SessionHeader(path.parent.name if host == "copilot" else path.stem)]
    messages: _Messages = []
    asked: Asked = {}
    for where, line in _lines(document, name):
        if header := header_of(line):
            headers.append(header)
        messages += ((where, message) for message in READERS[host](line, asked))
        for message in transcript_lines.codex_event(line):
            # A fork copies these with new times, but after its parent's header.
            lasting_name = f"{headers[-1].session} {len(messages)} {message.text}"
            messages.append((where, message._replace(name=lasting_name)))
    # Claude Code copies a parent's lines before a session's own. Elsewhere they come after.
    own = headers[-1] if host == "claude-code" or not headers[1:] else headers[1]
    folder = next((header.folder for header in headers if header.folder), "")
    taken_back = {message.name for _, message in messages if own.is_subagent or not message.text}
    messages = [(where, message) for where, message in messages if message.name not in taken_back]
    return own._replace(folder=gemini_folder(path) if host == "gemini" else folder), messages


def _lines(document: Document, name: str) -> Iterator[tuple[str, Line]]:
    """Yield a transcript's JSON objects with line numbers. Raise if none is in format `name`."""
    path, formats = document.path, set()
    values: Iterable[tuple[int, Any, int]] = user_files.json_lines(path, transcript_lines.loads)
    if path.suffix.lower() == ".json" and name == "gemini-transcript":
        # Earlier versions kept a session as one object.
        values = [(1, user_files.read_object(path), 0)]
    for where, value in document.objects_in(values):
        formats.add(format_of(value))
        yield from ((where, line) for line in (value, *transcript_lines.messages_in(value)))
    if (formats or document.problems) and name not in formats:
        other = min(filter(None, formats), default=None)
        hint = f"Import it with --format {other}." if other else "Name another --format, or none."
        raise user_files.unreadable(path, f"has no line of a {name}", hint)


def _admit_turns(messages: _Messages, document: Document) -> list[_AdmittedTurn]:
    admitted: dict[str, _AdmittedTurn] = {}
    for where, message in messages:
        if is_all_private(message.text):
            document.skipped["private turns"] += 1
            continue
        name, fields = message.name or f"turn {len(admitted)}", Fields()
        at = document.read_date(message.at, where)
        try:
            turn = turn_intake.admit(fields, message.role, message.text, uid=name, at=at)
        except NMemoryError as error:
            document.problems.append(f"{where}: {error}")
        else:
            # Gemini CLI repeats a message as it grows.
            admitted[turn.uid] = _AdmittedTurn(turn, fields.masked, bool(message.name))
    return list(admitted.values())


def _store(
    context: Context, uid: str, turns: list[_AdmittedTurn], known: _Sessions, report: ImportReport
) -> None:
    """Store a transcript's turns as a session, skipping those already stored, and count them."""
    new = [entry for entry in turns if not (entry.is_unique and entry.turn.uid in known)]
    number, added = known.get(turns[-1].turn.uid) if turns else None, 0
    if new:
        with writing(context, ACTION) as writer:
            number, added = turn_intake.import_session(writer, uid, [entry.turn for entry in new])
        known.update((entry.turn.uid, number) for entry in new)
    if number:
        report.sessions.append(session_id(number))
    report.captured += added
    report.deduped += len(turns) - added
    if added:
        report.projects[context.project] += added
        # A transcript only grows, so the new turns are its last.
        report.also["masked"] += sum(entry.masked for entry in new[-added:])
