"""Reads decision records, as Nygard and MADR write them: one to a file, or several in a log.

A record is one decision, with its title, choice and reason. Each other section stays whole and has
no kind, so an option that was only considered is never taken for a rule.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from nmemory.importers.documents import Document, ImportedLink, ImportedNote
from nmemory.importers.markdown import markdown_blocks
from nmemory.importers.markdown.markdown_blocks import LABEL_LEVEL, lines_place, with_context
from nmemory.text.front_matter import FrontMatter
from nmemory.text.patterns import any_of, folded_line

_FIELDS = {
    "decision": """
        decision, decisions, the decision, our decision, final decision, decision outcome,
        decision made, decision and rationale, chosen option, chosen solution, chosen approach,
        decisao, decisione, entscheidung, решение, 决策, 决定, 決定, 決定事項, 決定内容, 결정,
        결정 사항
    """,
    "status": "status, state, estado, statut, stato, статус, 状态, 狀態, ステータス, 状態, 상태",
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
# How a status opens. With any other, a record is kept under its status, and has no kind.
_WITHDRAWN = """
    superseded, superceded, replaced, deprecated, obsolete, outdated, rejected, declined, withdrawn,
    abandoned, cancelled, canceled, dropped, reverted, retired, not accepted, won't do, wontfix,
    no longer *, substituid*, sustituid*, reemplazad*, obsolet*, rejeitad*, rechazad*, remplace*,
    rejete*, ersetzt, abgelehnt, veraltet, заменен*, отклонен*, устарел*, 废弃, 弃用, 拒绝, 被取代,
    取代, 廃止, 却下, 非推奨, 置き換え, 폐기, 거부, 대체됨
"""
_ACCEPTED = """
    accepted, approved, adopted, decided, agreed, active, current, final, amended, complete*, done,
    shipped, implemented, aceit*, aceptad*, aprovad*, aprobad*, accepte*, accettat*, akzeptiert,
    angenommen, принят*, 接受, 采纳, 通过, 批准, 完成, 承認, 採用, 採択, 決定, 승인, 채택, 수락
"""
# A field may be a label in place of a heading: `**Decision:** Use NATS`.
_LABEL = re.compile(r"(?:[-*] |#++ )?[*_]*+([^:：*_]{1,40})(?:[*_]{0,2}[:：][*_]{0,2}|\*\*$)\s*+")
_STATUS_NAME = _FIELDS["status"].replace(", ", "|")
_STATUS = re.compile(rf"(?im)(?:^|[.,;·•|*] )[^\w\n]{{0,6}}(?:{_STATUS_NAME})[*_ ]*+[:：|](.+)")
_RELATION = re.compile(
    r"(?i)(?<!partially )(?<!partly )\b(?:super[sc]ede|replace)(s|d[ _-]by)\b(.*)"
)
_IN_PART = re.compile(r"(?i)\bpart(?:s|ly|ial|ially)?\b|\bsection\b|§")
_NUMBER = re.compile(r"(?i)\W*+(?:[a-z]{1,8}[-_ #]{0,2})?(\d{1,6})(?!\d|-\d\d-)")
_LINKED_FILE = re.compile(r"([^\s/()\[\]]++)(?<=\.md)")
_BETWEEN_RECORDS = re.compile(r"(?i)(?:,|,? and) (?=\W?adr\W?\d++(?:\]\(|\W*+$|,| and ))")
_COMMENT = re.compile(r"<!--(?>(?:[^<-]|-(?!->))*)-->")
_ONLY_DATE = re.compile(r"(?i)\W*+(?:date\W[\W\d]*+)?")
# A longer account of the context is a note of its own.
_LONGEST_REASON, _LONGEST_TITLE = 1_000, 200


class _Section(NamedTuple):
    name: str
    # Which field of a record it is, if any.
    field: str | None
    level: int
    start: int
    # The line on which its text starts, and where in that line.
    body: int
    column: int = 0


def take_records(document: Document, header: FrontMatter, *, is_filed_as_one: bool) -> list[str]:
    """Add a file's decision records (ADRs) as notes, and return its lines with those blanked."""
    lines = list(header.lines)
    records = list(_records(list(_sections(lines)), len(lines), is_filed_as_one))
    for sections, end in records:
        _add_record(document, header, sections, end, is_alone=len(records) == 1)
        lines[sections[0].start : end] = [""] * (end - sections[0].start)
    return lines


def _sections(lines: list[str]) -> Iterator[_Section]:
    """Yield a decision record's headings, and its field labels such as `**Decision:** Use NATS`."""
    for at, part in enumerate(markdown_blocks.parse_parts(lines)):
        # At the top, "Decision: Use NATS" is a title.
        if part.level and (not at or _field(part.name) or not _field_label(part.name)):
            yield _Section(part.name, _field(part.name), part.level, part.start, part.end)
            continue
        first = lines[part.start].removeprefix("Title:").strip()
        is_title = not at and part.type == "paragraph" and len(first) <= _LONGEST_TITLE
        if is_title and not _field_label(first):
            yield _Section(first, None, 1, part.start, part.start + 1)
        for number in () if part.type == "other" else range(part.start, part.end):
            if label := _field_label(lines[number]):
                level = part.level or LABEL_LEVEL
                yield _Section(label[1], _field(label[1]), level, number, number, label.end())


def _field_label(line: str) -> re.Match[str] | None:
    label = _LABEL.match(line)
    return label if label and _field(label[1]) else None


def _field(name: str) -> str | None:
    text, whole = folded_line(name[:80]), (r"^[\W\d]*+", r"(?: ?\([^()]*+\))?\W*+$")
    return next((key for key, names in _FIELDS.items() if any_of(names, *whole).match(text)), None)


def _records(
    sections: list[_Section], last: int, is_filed_as_one: bool
) -> Iterator[tuple[list[_Section], int]]:
    """Group a file's sections into decision records, and yield each with the line where it ends."""
    # Outside a folder of records, it takes another field beside the one decision to make a record.
    titles: list[int] = []
    taken = 0
    for at, section in enumerate(sections):
        titles = [n for n in titles if sections[n].level < section.level]
        if not section.field:
            titles.append(at)
        is_list = folded_line(section.name) == "decisions" and not (is_filed_as_one and titles)
        if section.field != "decision" or is_list or at < taken:
            continue
        first, level = (titles[-1], sections[titles[-1]].level) if titles else (taken, 0)
        later = (n for n in range(at, len(sections)) if sections[n].level <= level)
        taken = next(later, len(sections))
        own = [other for other in sections[first:taken] if other.level <= section.level]
        if is_filed_as_one or {other.field for other in own} - {"decision", None}:
            untitled = [_Section("", None, 0, 0, 0)] if own[0].field else []
            yield untitled + own, sections[taken].start if taken < len(sections) else last


def _add_record(
    document: Document, header: FrontMatter, sections: list[_Section], end: int, *, is_alone: bool
) -> None:
    """Turn one decision record's sections into notes and `supersedes` links in the document."""
    lines, path, head = header.lines, document.path, sections[0]
    texts, ends = {}, {}
    for section, following in pairwise([*sections, head._replace(start=end)]):
        text = "\n".join(lines[section.body : following.start])[section.column :]
        texts[section] = _COMMENT.sub("", text).strip().removesuffix("---").strip()
        filled = (n for n in range(following.start, section.start, -1) if lines[n - 1].strip())
        ends[section] = next(filled, section.start + 1)

    def first_of(field: str) -> list[_Section]:
        return [section for section in sections if section.field == field and texts[section]][:1]

    title = (head.name or header.text("title") or path.stem)[:_LONGEST_TITLE]
    folder = path.parent.resolve()
    key = f"{folder} {(is_alone and _name(path.name)) or _name(title) or title}"
    stated = [texts[section] for section in sections if section.field == "status"]
    about = "\n".join([*stated, texts[head], header.source if is_alone else ""])
    status = next(filter(None, [*stated, *_STATUS.findall(about)]), "accepted").strip(" *_|\"'")
    successors, predecessors = _related(about, "d"), _related(about, "s")
    outdated = bool(successors) or _opens_with(_WITHDRAWN, status)
    stands = _opens_with(_ACCEPTED, status) and not outdated
    document.links += (ImportedLink("supersedes", f"{folder} {n}", key) for n in successors)
    if stands:
        document.links += (ImportedLink("supersedes", key, f"{folder} {n}") for n in predecessors)
    else:
        is_unsaid = _opens_with(_ACCEPTED, status) and not _RELATION.search(status)
        status = "superseded" if is_unsaid else " ".join(status.split())
        title += f" (status: {status[:_LONGEST_TITLE]})"
    title, choice = title.replace("**", ""), first_of("decision")
    reasons = (first_of("reason") or first_of("context")) if choice else []
    reasons = [reason for reason in reasons if len(texts[reason]) <= _LONGEST_REASON]
    for section in choice + [other for other in sections if other not in choice + reasons]:
        is_choice, text = section in choice, texts[section]
        is_form = section is head and _ONLY_DATE.fullmatch(_STATUS.sub("", text))
        if not text or is_form or section.field == "status":
            continue
        own = [section, *reasons] if is_choice else [section]
        name = "" if is_choice or section is head else section.name
        why = (with_context(reason.name, texts[reason]) for reason in own[1:])
        body = "\n\n".join([text, *why])
        last = max(ends[part] for part in own)
        note = ImportedNote(
            content=with_context(" > ".join(filter(None, (title, name))), body),
            place=lines_place((head if is_choice else section).start + 1, last),
            key=key if is_choice else f"{key} {name}",
            context=title,
            kind="decision" if stands and section.field == "decision" else None,
            outdated=outdated,
            formerly=[body, *("\n".join(lines[part.start : ends[part]]) for part in own)],
        )
        document.notes.append(note)


def _opens_with(words: str, status: str) -> bool:
    """Return whether an ADR's status starts with one of `words` and is not `a | b | c` choices."""
    text = folded_line(re.sub(r"~~[^~]*+~~", "", status[:500].partition("\n")[0]))
    return text.count("|") < 2 and bool(any_of(words, r"[\W\d]*+已?").match(text))


def _related(text: str, tense: str) -> list[str]:
    """List the records named after "superseded by" (tense "d") or "supersedes" (tense "s")."""
    names = []
    for ending, rest in _RELATION.findall(text):
        if ending[0].lower() == tense and not _IN_PART.search(rest := rest[:_LONGEST_TITLE]):
            for mention in _BETWEEN_RECORDS.split(rest):
                names.append(_name([*_LINKED_FILE.findall(mention), mention][0]))
    return list(filter(None, names))


def _name(text: str) -> str | None:
    """Return a decision record's number from a title or file name, else a .md name, else None."""
    if number := _NUMBER.match(text):
        return str(int(number[1]))
    return text.lower() if text.lower().endswith(".md") else None
