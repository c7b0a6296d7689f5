"""Claude Code's transcripts: what the user and the assistant said, as a finished session's turns.

Tool calls, their results and the model's thinking are left out. The format is not a stable one,
so a line of an unknown type is counted and passed over.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nmemory.context import Context
from nmemory.gate import turns
from nmemory.gate.fields import Fields
from nmemory.gate.writer import writing
from nmemory.importers import files, records
from nmemory.importers.intake import ACTION
from nmemory.importers.notes import Document
from nmemory.importers.report import Report
from nmemory.importers.transcript_lines import CLAUDE_NOT_SPOKEN, CLAUDE_PRINTED, text_of
from nmemory.model.errors import NMemoryError
from nmemory.model.ids import session_id
from nmemory.text.private_blocks import is_all_private


@dataclass
class _Message(records.Record):
    content: str | list[dict[str, Any]]

    @property
    def text(self) -> str:
        return text_of(self.content)


@dataclass
class _Line(records.Record):
    type: str
    message: _Message
    uuid: str = ""
    sessionId: str = ""
    timestamp: str = ""


def load(context: Context, path: Path, report: Report) -> None:
    paths = files.files_in(path, (".jsonl",)) if path.is_dir() else [path]
    for done, file in enumerate(paths, 1):
        document = Document(file)
        for uid, said in _sessions(document).items():
            with writing(context, ACTION) as writer:
                number, added = turns.import_session(writer, uid, [turn for turn, _ in said])
            report.sessions.append(session_id(number))
            report.captured += added
            report.deduped += len(said) - added
            # A transcript only grows, so the new turns are its last.
            report.also["masked"] += sum(masked for _, masked in said[len(said) - added :])
        report.read(document)
        report.progress(done / len(paths))


def _sessions(document: Document) -> dict[str, list[tuple[turns.Spoken, int]]]:
    """Each session's turns, with how many secrets were masked in each."""
    sessions: dict[str, list[tuple[turns.Spoken, int]]] = {}
    for number, value, _ in files.json_lines(document.path):
        where, fields = f"line {number}", Fields()
        line = _spoken_line(value, where, document)
        if line is None:
            continue
        said = sessions.get(uid := f"claude-code:{line.sessionId or document.path.stem}", [])
        at = records.date(line.timestamp, where, document)
        try:
            name = line.uuid or f"turn {len(said)}"
            turn = turns.admit(fields, line.type, line.message.text, uid=name, at=at)
        except NMemoryError as error:
            document.problems.append(f"{where}: {error}")
        else:
            sessions.setdefault(uid, said).append((turn, fields.masked))
    return sessions


def _spoken_line(value: object, where: str, document: Document) -> _Line | None:
    if isinstance(value, dict) and (
        value.get("type") not in ("user", "assistant") or any(map(value.get, CLAUDE_NOT_SPOKEN))
    ):
        document.skipped["host and subagent lines"] += 1
        return None
    line = records.checked(_Line, value, where, document)
    if line and (not line.message.text.strip() or line.message.text.startswith(CLAUDE_PRINTED)):
        document.skipped["tool and thinking lines"] += 1
        return None
    if line and is_all_private(line.message.text):
        document.skipped["private turns"] += 1
        return None
    return line
