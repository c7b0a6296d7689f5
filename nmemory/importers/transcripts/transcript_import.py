"""Finds hosts' transcripts, and imports what was said in them as turns of finished sessions."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nmemory.context import Context
from nmemory.gate import turn_intake
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.importers import user_files
from nmemory.importers.documents import Document
from nmemory.importers.intake import ACTION
from nmemory.importers.project_matching import ProjectMatcher
from nmemory.importers.report import ImportReport
from nmemory.importers.transcripts import transcript_lines
from nmemory.importers.transcripts.transcript_lines import READERS, Asked, Line, TranscriptMessage
from nmemory.records import limits
from nmemory.records.errors import NMemoryError
from nmemory.records.ids import session_id
from nmemory.records.replies import counted
from nmemory.safety.private_blocks import is_all_private
from nmemory.store import imports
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
        case {"sessionId": _, "projectHash": _}:
            return "gemini-transcript"
        case {"type": "user" | "gemini", "id": _, "content": _}:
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


def gemini_folder(path: Path) -> str:
    """Return the folder in which a Gemini CLI session ran, from a file beside its chats."""
    with debug.ignoring(NMemoryError):
        return user_files.read_text(path.parent.parent / ".project_root", limits.TEXT).strip()
    return ""


def find_transcripts(folder: Path, host: TranscriptFormat, depth: int = 0) -> Iterator[Path]:
    """Yield a host's transcript files in a folder and its subfolders."""
    files = user_files.files_in(folder, host.ends)
    yield from (file for file in files if file.name.startswith(host.start))
    if depth < host.depth:
        with user_files.reading(folder):
            inside = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
            inside = [path for path in inside if path.is_dir() and not path.is_symlink()]
        for subfolder in inside:
            yield from find_transcripts(subfolder, host, depth + 1)


@dataclass
class _TranscriptSession:
    """The messages that one file has of one session, each with the number of its line."""

    folder: str = ""
    messages: list[tuple[TranscriptMessage, int]] = field(default_factory=list)
    # What Codex sent to the model, which serves only where nothing else was kept.
    model_input: list[tuple[TranscriptMessage, int]] = field(default_factory=list)


class _AdmittedTurn(NamedTuple):
    turn: turn_intake.AdmittedTurn
    masked: int
    # Its uid is its own in every session, so that a fork's copy of it can be told.
    is_unique: bool


def load(context: Context, path: Path, name: str, report: ImportReport) -> None:
    paths = _paths_in(path, name, report) if path.is_dir() else [path]
    load_files(paths, name, context, report, given=path)
    report.sessions = list(dict.fromkeys(report.sessions))
    if report.skipped.total() and not (report.captured or report.deduped):
        report.warnings.append(f"{path} holds nothing that a user or an agent said.")


def load_files(
    paths: list[Path], name: str, context: Context, report: ImportReport, given: Path | None = None
) -> None:
    """Import transcript files. If a folder was `given`, each session goes to its own project."""
    with context.store.read() as tx:
        known = imports.sessions_by_turn(tx)
    for done, file in enumerate(paths, 1):
        document = Document(file)
        try:
            sessions = _sessions(document, name)
        except NMemoryError as error:
            if file == given:
                raise
            report.problem(str(error))
            continue
        for uid, session in sessions.items():
            is_ours = given in (None, file)
            there = context if is_ours else _in_project(context, session, file.parent != given)
            _store(there, uid, _admit_turns(session, document), known, report)
        report.add_document(document)
        report.progress(done / len(paths))


def _paths_in(folder: Path, name: str, report: ImportReport) -> list[Path]:
    """List a folder's transcripts, oldest first, so that a fork usually follows its parent."""
    paths = list(find_transcripts(folder, HOSTS[name]))
    if packed := sum(path.suffix == ".zst" for path in paths):
        hint = "`zstd -d` unpacks such a file."
        report.warnings.append(f"{folder}: {counted(packed, 'compressed file')} not read. {hint}")
    indexes = (f"{above}memory/{user_files.MEMORY_INDEX}" for above in ("", "*/"))
    if memory := sum(1 for pattern in indexes for _ in folder.glob(pattern)):
        hint = "Import such a folder by name, from its repository."
        report.warnings.append(f"{folder}: {counted(memory, 'memory folder')} not read. {hint}")
    with user_files.reading(folder):
        return sorted((path for path in paths if path.suffix != ".zst"), key=os.path.getmtime)


def _in_project(context: Context, session: _TranscriptSession, among_others: bool) -> Context:
    """Return the context for the project in which a session ran."""
    with context.store.read() as tx:
        project = ProjectMatcher(tx, context).for_session(session.folder, among_others=among_others)
    if project == context.project:
        return context
    # This clone must not go on record as another project's.
    return context.on(context.store)._replace(project=project)


def _store(
    context: Context,
    uid: str,
    turns: list[_AdmittedTurn],
    known: dict[str, int],
    report: ImportReport,
) -> None:
    """Store a session's turns, except for those that a session in `known` has already."""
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


def _admit_turns(session: _TranscriptSession, document: Document) -> list[_AdmittedTurn]:
    admitted: dict[str, _AdmittedTurn] = {}
    for message, number in session.messages:
        where, fields = f"line {number}", Fields()
        if is_all_private(message.text):
            document.skipped["private turns"] += 1
            continue
        name = message.name or f"turn {len(admitted)}"
        at = document.read_date(message.at, where)
        try:
            turn = turn_intake.admit(fields, message.role, message.text, uid=name, at=at)
        except NMemoryError as error:
            document.problems.append(f"{where}: {error}")
        else:
            # Gemini CLI repeats a message as it grows.
            admitted[turn.uid] = _AdmittedTurn(turn, fields.masked, bool(message.name))
    return list(admitted.values())


def _sessions(document: Document, name: str) -> dict[str, _TranscriptSession]:
    """Read a transcript file into its sessions by their uids, leaving out those of subagents."""
    host, path = HOSTS[name].name, document.path
    sessions: dict[str, _TranscriptSession] = {}
    asked: Asked = {}
    own = latest = SessionHeader(path.parent.name if host == "copilot" else path.stem)
    is_first, silent = True, set()
    for number, line in _lines(document, name):
        silent.add(number)
        if header := header_of(line):
            latest = header
            # Each line of Claude Code's names its session. Elsewhere a later one is a parent's.
            own, is_first = header if is_first or host == "claude-code" else own, False
        if own.is_subagent:
            continue
        session = sessions.setdefault(f"{host}:{own.session}", _TranscriptSession())
        session.folder = session.folder or own.folder
        session.messages += ((message, number) for message in READERS[host](line, asked))
        if host == "codex":
            _add_unnamed(session, line, latest.session, number)
    for session in sessions.values():
        taken_back = {message.name for message, _ in session.messages if not message.text}
        kept = [entry for entry in session.messages if entry[0].name not in taken_back]
        session.messages = kept or session.model_input
        session.folder = session.folder or (gemini_folder(path) if host == "gemini" else "")
        silent -= {number for _, number in session.messages}
    document.skipped["host, tool and subagent lines"] += len(silent)
    return sessions


def _add_unnamed(session: _TranscriptSession, line: Line, header_id: str, number: int) -> None:
    """Add Codex's messages that have no id, named so that a fork's copy gets the same name.

    A fork copies them with new times, but after its parent's header.
    """
    events, inputs = transcript_lines.codex_event(line), transcript_lines.codex_model_input(line)
    for messages, more in ((session.messages, events), (session.model_input, inputs)):
        for message in more:
            name = f"{header_id} {len(messages)} {message.text}"
            messages.append((message._replace(name=name), number))


def _lines(document: Document, name: str) -> Iterator[tuple[int, Line]]:
    """Yield a transcript's numbered lines. Raise at the end if none is in the format `name`."""
    path, formats = document.path, set()
    if path.suffix.lower() == ".json" and name == "gemini-transcript":
        # Earlier versions kept a session as one object.
        values: Iterable[tuple[int, Any, int]] = [(1, user_files.read_object(path), 0)]
    else:
        values = user_files.json_lines(path, transcript_lines.loads)
    for number, value, _ in values:
        formats.add(format_of(value))
        if isinstance(value, dict):
            yield from ((number, line) for line in (value, *transcript_lines.messages_in(value)))
        else:
            reason = value if isinstance(value, ValueError) else "not an object"
            document.problems.append(f"line {number}: {reason}.")
    if formats and name not in formats:
        hint = "Leave out --format, or name another."
        if other := min(filter(None, formats), default=None):
            hint = f"Import it with --format {other}."
        raise user_files.unreadable(path, f"has no line of a {name}", hint)
