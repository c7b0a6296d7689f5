"""Reads decision records, as Nygard and MADR write them: one to a file, or several in a log.

A record is one decision, with its title, choice and reason. Each other section stays whole and has
no kind, so an option that was only considered is never taken for a rule.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nmemory.importers.documents import ImportedLink, ImportedNote, lines_place
from nmemory.importers.markdown.markdown_blocks import with_context
from nmemory.importers.markdown.markdown_parts import parse_parts
from nmemory.importers.markdown.standing import STATUS, Standing, standings, status_in
from nmemory.text.front_matter import FrontMatter
from nmemory.text.phrases import any_of, folded_line

_FIELDS = {
    "decision": """
        decision, decisions, the decision, our decision, final decision, decision outcome,
        decision made, decision and rationale, chosen option, chosen solution, chosen approach,
        decisao, decisione, entscheidung, решение, 决策, 决定, 決定, 決定事項, 決定内容, 결정,
        결정 사항
    """,
    "status": STATUS,
    "reason": """
        rationale, reason, reasons, reasoning, justification, why, justificativa, justificacion,
        begründung, обоснование, 理由, 根拠, 근거, 이유
    """,
    "context": """
        context, context and problem statement, problem, problem statement, background, contexto,
        contexte, contesto, kontext, контекст, 背景, 上下文, コンテキスト, 文脈, 배경, 맥락
    """,
    "other": """
        consequences, considered options, options considered, options, alternatives,
        alternatives considered, rejected, consequencias, consecuencias, konsequenzen, последствия,
        后果, 影响, 結果, 影響, 결과
    """,
}
# A field may be a label in place of a heading: `**Decision:** Use NATS`.
_LABEL = re.compile(
    r"(?:[-*] |#++ )?[*_]{0,2}([^:：*_]{1,40})(?:[*_]{0,2}[:：][*_]{0,2}|\*\*$)\s*+"
)
_LABEL_LEVEL = 7
_REPLACED_BY = re.compile(r"(?i)(?<!partially )(?<!partly )(?:super[sc]eded|replaced)[ -]by\b(.*)")
_REPLACES = re.compile(r"(?i)(?<!partially )(?<!partly )\b(?:super[sc]edes|replaces)\b(.*)")
_IN_PART = re.compile(r"(?i)\bpart(?:s|ly|ial|ially)?\b|\bsection\b|§")
_NUMBER = re.compile(r"(?i)\W*+(?:[a-z]{1,8}[-_ #]{0,2})?(\d{1,6})(?!\d|-\d\d-)")
_LINKED_FILE = re.compile(r"([^\s/()\[\]]++)(?<=\.md)")
_BETWEEN_FIELDS = re.compile(r"(?:[.,;·•|] | (?=\*\*))(?=[*_]*+\w++[*_]*+:)")
_BETWEEN_RECORDS = re.compile(r"(?i)(?:,|,? and) (?=\W?adr\W?\d++(?:\]\(|\W*+$|,| and ))")
_COMMENT = re.compile(r"<!--(?>(?:[^<-]|-(?!->))*)-->")
_DATE_OR_RULE = re.compile(r"(?i)\W*+(?:date\W[\W\d]*+)?")
# A longer account of the context is a note of its own.
_LONGEST_REASON = 1_000
_LONGEST_TITLE = 200


class _Section(NamedTuple):
    name: str
    # Which field of a record it is, if any.
    field: str | None
    level: int
    start: int
    # The line on which its text starts, and where in that line.
    body: int
    column: int = 0


@dataclass
class DecisionRecord:
    """The notes and links that one decision record gives, and its lines as a slice."""

    start: int
    end: int
    notes: list[ImportedNote]
    links: list[ImportedLink]


def records_in(
    path: Path, header: FrontMatter, *, is_filed_as_one: bool
) -> Iterator[DecisionRecord]:
    """Yield a file's decision records. `is_filed_as_one` says that its path marks it as one."""
    lines, sections = header.lines, list(_sections(header.lines))
    extents = list(_extents(sections, len(lines), is_filed_as_one))
    for title, fields, end in extents:
        reading = _RecordReader(path, header, title, fields, end, is_alone=len(extents) == 1)
        yield DecisionRecord(reading.start, end, list(reading.notes()), list(reading.links()))


def _sections(lines: list[str]) -> Iterator[_Section]:
    for at, part in enumerate(parse_parts(lines)):
        first = lines[part.start]
        if part.level:
            heading = _Section(part.title, _field(part.title), part.level, part.start, part.end)
            # At the top, "Decision: Use NATS" is a title.
            yield (
                None if heading.field or not at else _label(first, part.start, part.level)
            ) or heading
        elif part.type in ("paragraph", "label", "bullets"):
            if not at and len(first) <= _LONGEST_TITLE and not _label(first, part.start):
                title = first.removeprefix("Title:").strip()
                yield _Section(title, None, 1, part.start, part.start + 1)
            yield from filter(None, (_label(lines[n], n) for n in range(part.start, part.end)))


def _label(line: str, number: int, level: int = _LABEL_LEVEL) -> _Section | None:
    """Return the section that a line such as `**Decision:** Use NATS` opens, or None."""
    label = _LABEL.match(line)
    field = label and _field(label[1])
    return (
        _Section(label[1], field, level, number, number, label.end()) if label and field else None
    )


def _field(name: str) -> str | None:
    """Return the field of a record that a heading or label names, or None."""
    text = folded_line(name[:80])
    whole = (r"^[\W\d]*+", r"(?: ?\([^()]*+\))?\W*+$")
    return next((key for key, names in _FIELDS.items() if any_of(names, *whole).match(text)), None)


def _extents(
    sections: list[_Section], last: int, is_filed_as_one: bool
) -> Iterator[tuple[_Section | None, list[_Section], int]]:
    """Yield each record's title, its sections down to the level of its decision, and its end.

    Outside a folder of records, it takes another field beside the one decision to make a record.
    """
    open_headings: list[int] = []
    taken, tried = 0, set()
    for at, section in enumerate(sections):
        open_headings = [n for n in open_headings if sections[n].level < section.level]
        titles = [n for n in open_headings if not sections[n].field]
        first = titles[-1] + 1 if titles else taken
        open_headings.append(at)
        is_list = folded_line(section.name) == "decisions" and not (is_filed_as_one and titles)
        if section.field != "decision" or is_list or at < taken or first in tried:
            continue
        tried.add(first)
        level = sections[first - 1].level if titles else 0
        end = next(
            (n for n in range(at, len(sections)) if sections[n].level <= level), len(sections)
        )
        own = [other for other in sections[first:end] if other.level <= section.level]
        if is_filed_as_one or {other.field for other in own} - {"decision", None}:
            taken = end
            # Where every heading has one level, the first is the title.
            title = sections[first - 1] if titles else None if own[0].field else own.pop(0)
            yield title, own, sections[end].start if end < len(sections) else last


class _RecordReader:
    """Turns the sections of one decision record into notes and `supersedes` links."""

    def __init__(
        self,
        path: Path,
        header: FrontMatter,
        title: _Section | None,
        sections: list[_Section],
        end: int,
        *,
        is_alone: bool,
    ) -> None:
        self._lines, self._folder = header.lines, path.parent.resolve()
        self.start = title.start if title else 0
        preamble = _Section("", None, 0, self.start, title.body if title else 0)
        ends = [*(section.start for section in sections), end]
        self._ends = dict(zip((preamble, *sections), ends, strict=True))
        self._title = (title.name if title else header.text("title") or path.stem)[:_LONGEST_TITLE]
        name = _name(path.name) if is_alone else None
        self._key = f"{self._folder} {name or _name(self._title) or self._title}"
        head = self._text(preamble).splitlines()
        fields = [*head, *(field for line in head for field in _BETWEEN_FIELDS.split(line))]
        stated = list(map(self._text, self._sections_of("status")))
        stated += filter(None, map(status_in, fields))
        stated += filter(None, [header.text("status") if is_alone else None])
        self._status = next(filter(None, stated), "")
        self._relations = "\n".join([*stated, *head, header.source if is_alone else ""])
        self._standing = self._read_standing()

    def notes(self) -> Iterator[ImportedNote]:
        stands = self._standing in ("accepted", "finished")
        title, outdated = self._title.replace("**", ""), self._standing == "withdrawn"
        if not stands:
            status = self._status if standings(self._status) != ["accepted"] else "superseded"
            title += f" (status: {' '.join(status.split())[:_LONGEST_TITLE] or 'superseded'})"
        choice = self._sections_of("decision")[0]
        reasons = self._sections_of("reason") or self._sections_of("context")
        reasons = list(filter(self._text, reasons))[:1]
        reasons = [reason for reason in reasons if len(self._text(reason)) <= _LONGEST_REASON]
        if chosen := self._text(choice):
            why = (with_context(reason.name, self._text(reason)) for reason in reasons)
            last = max(map(self._last_line, (choice, *reasons)))
            yield ImportedNote(
                content="\n\n".join([with_context(title, chosen), *why]),
                place=lines_place(self.start + 1, last),
                key=self._key,
                kind="decision" if stands else None,
                outdated=outdated,
                formerly=(self._as_written(choice), *map(self._as_written, reasons)),
            )
        for section in self._ends:
            text = self._text(section)
            is_used = chosen and section in (choice, *reasons)
            if text and not is_used and section.field != "status" and not _is_form(text, section):
                context = " > ".join(filter(None, (title, section.name)))
                yield ImportedNote(
                    content=with_context(context, text),
                    place=lines_place(section.start + 1, self._last_line(section)),
                    key=f"{self._key} {section.name}",
                    context=title,
                    kind="decision" if stands and section.field == "decision" else None,
                    outdated=outdated,
                    formerly=(self._as_written(section),),
                )

    def links(self) -> Iterator[ImportedLink]:
        for successor in self._named_after(_REPLACED_BY):
            yield ImportedLink("supersedes", successor, self._key)
        if self._standing in ("accepted", "finished"):
            for predecessor in self._named_after(_REPLACES):
                yield ImportedLink("supersedes", self._key, predecessor)

    def _read_standing(self) -> Standing | None:
        """Return whether the record is accepted, withdrawn and so on; None if that is unclear."""
        stated = standings(self._status)
        if {"proposed", "accepted", "withdrawn"} <= set(stated[:3]) and "|" in self._status:
            return None
        if any(self._named_after(_REPLACED_BY)):
            return "withdrawn"
        return next(iter(stated), None) if self._status else "accepted"

    def _named_after(self, words: re.Pattern[str]) -> Iterator[str]:
        """Yield the keys of the records that are named after words such as "superseded by"."""
        for match in words.finditer(self._relations.replace("_by", " by")):
            rest = match[1][:_LONGEST_TITLE]
            for mention in () if _IN_PART.search(rest) else _BETWEEN_RECORDS.split(rest):
                linked = _LINKED_FILE.search(mention)
                if name := _name(linked[1] if linked else mention):
                    yield f"{self._folder} {name}"

    def _sections_of(self, field: str) -> list[_Section]:
        return [section for section in self._ends if section.field == field]

    def _text(self, section: _Section) -> str:
        text = "\n".join(self._lines[section.body : self._ends[section]])[section.column :]
        return _COMMENT.sub("", text).strip().removesuffix("---").strip()

    def _as_written(self, section: _Section) -> str:
        return "\n".join(self._lines[section.start : self._last_line(section)])

    def _last_line(self, section: _Section) -> int:
        numbers = range(self._ends[section], section.start, -1)
        return next((n for n in numbers if self._lines[n - 1].strip()), section.start + 1)


def _name(text: str) -> str | None:
    """Return what other records call a record: its number, or else the name of its file."""
    if number := _NUMBER.match(text):
        return str(int(number[1]))
    return text.lower() if text.lower().endswith(".md") else None


def _is_form(text: str, section: _Section) -> bool:
    """Return whether the text under a record's title is only its status and its date."""
    rest = (line for line in text.splitlines() if status_in(line) is None)
    return not section.name and all(map(_DATE_OR_RULE.fullmatch, rest))
