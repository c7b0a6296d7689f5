"""The file of one shared note: YAML front matter, then the text.

Only the fields named here are read, so a file cannot pin, supersede, approve or go global.
"""

import json
import re
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple, get_args

import yaml

from nmemory.gate.fields import Fields
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.records import anchors, fingerprints, limits
from nmemory.records.definitions import Attestation, EvidenceState, Kind
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.fingerprints import Fingerprint, Passage
from nmemory.records.periods import CALENDAR, Period, bound
from nmemory.records.times import timestamp
from nmemory.safety.secrets.masking import mask
from nmemory.team import shared_folder
from nmemory.workspace import checkout_files

LISTS = ("tags", "applies_to", "asked_as")

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(|.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_CONFLICT = re.compile(r"(?m)^(?:<{7}|>{7})(?: |$)")
# A value that is not quoted, a list or a block.
_PLAIN_VALUE = re.compile(r"(?m)^([\w-]+:[ \t]++|[ \t]*+-[ \t]++)([^\"'\[|>\n].*)")
_DEEPEST = 20
# These loaders build only text, lists and mappings.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class _Dumper(yaml.SafeDumper):
    """Since every value is read as text, a date or a number needs no quotes."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class SharedNote(NamedTuple):
    """A file as the gate admitted it: masked, and scanned for orders."""

    admitted: Admitted
    # Its `by` is the author, which is empty if the file names none.
    attestation: Attestation


def read(top: str, name: str) -> str:
    """A file's text, with Unix line endings."""
    path = shared_folder.path_of(name)
    status = checkout_files.status(top, path)
    limits.SHARED_FILE.check("It", status.st_size if status else 0)
    data = checkout_files.read(top, path)
    if data is None:
        raise invalid("It cannot be read.", "Check its permissions.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise invalid("It is not UTF-8 text.", "Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def body(text: str) -> str:
    return text[found.end() if (found := _FRONT_MATTER.match(text)) else 0 :].strip()


def parse(text: str, name: str, project: str, now: int) -> SharedNote:
    """A note with no date is as of `now`, and none can be dated later."""
    if _CONFLICT.search(text):
        raise invalid("It has merge conflict markers.", "Resolve the conflict.")
    given = fields(text)
    if not (content := body(text)):
        raise invalid("It has no text.", "Write the note below the front matter.")
    date, end = _text(given, "date"), _text(given, "valid_to")
    item = IngestItem(
        content=content,
        source=_text(given, "source") or "a shared note",
        anchor=_text(given, "anchor") or shared_folder.path_of(name),
        confidence=_confidence(given),
        authority_class="externally-imported",
        kind=_choice(given, "kind", Kind),
        tags=_texts(given, "tags"),
        applies_to=_texts(given, "applies_to"),
        asked_as=_texts(given, "asked_as"),
        evidence_state=_choice(given, "evidence_state", EvidenceState),
        proof_hint=_text(given, "proof_hint"),
        stale_if=_text(given, "stale_if"),
    )
    admitted = admit(item, project)
    since = timestamp(min(now, _period("date", date).first) if date else now)
    attestation = Attestation(
        source=admitted.source,
        anchor=admitted.anchor,
        anchor_session=None,
        fingerprint=_fingerprint(admitted.anchor, _text(given, "fingerprint")),
        valid_from=since,
        valid_to=timestamp(_period("valid_to", end).last) if end else None,
        origin="import",
        by=Fields().optional("Its author", _text(given, "author"), limits.NAME) or "",
        at=since,
        stamp="",
    )
    return SharedNote(admitted, attestation)


def problem(error: NMemoryError | OSError) -> str:
    """Why a file is skipped."""
    return mask(str(error))[0] if isinstance(error, NMemoryError) else f"{error.strerror}."


def fields(text: str) -> dict[str, Any]:
    if not (found := _FRONT_MATTER.match(text)):
        if re.match(r"\s*---[ \t]*\n", text):
            raise invalid("Its front matter is never closed.", "End it with a line of ---.")
        return {}
    # People write `applies_to: *.py` and `source: RFC: retries`, which YAML takes only in quotes.
    in_quotes = _PLAIN_VALUE.sub(lambda it: it[1] + json.dumps(it[2], ensure_ascii=False), found[1])
    for source in (found[1], in_quotes):
        try:
            parsed = None if _is_too_deep(source) else yaml.load(source, _LOADER) or {}
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
            continue
        if isinstance(parsed, dict):
            return {name.lower().replace("-", "_"): value for name, value in parsed.items()}
    raise invalid("Its front matter is not valid YAML.", "Write each field as `name: value`.")


def new(values: dict[str, Any], content: str) -> str:
    return f"---\n{_dumped(values)}---\n\n{content}\n"


def with_fields(text: str, changes: dict[str, Any]) -> str:
    """Sets fields of a file that has front matter, and leaves its other lines as they are."""
    found = _FRONT_MATTER.match(text)
    if not found:
        return new(changes, body(text))
    header = found[1]
    for name, value in changes.items():
        line = _dumped({name: value})
        old = re.search(rf"(?im)^{name.replace('_', '[-_]')} *:.*\n(?:[ \t-].*\n)*", header)
        header = header[: old.start()] + line + header[old.end() :] if old else header + line
    return text[: found.start(1)] + header + text[found.end(1) :]


def spelled(anchor: str, taken: Fingerprint) -> str:
    """A fingerprint as a file has it: with its place only if the anchor does not give that."""
    cited = anchors.citation(anchor)
    is_by_name = cited and (cited.symbol or cited.quote)
    return (taken if is_by_name else Fingerprint(taken.hashes)).stored() or ""


def _is_too_deep(source: str) -> bool:
    """The loader would follow any depth on the C stack. The parser alone does not recurse."""
    steps = (
        isinstance(it, yaml.CollectionStartEvent) - isinstance(it, yaml.CollectionEndEvent)
        for it in yaml.parse(source, _LOADER)
    )
    return any(depth > _DEEPEST for depth in accumulate(steps))


def _fingerprint(anchor: str, written: str | None) -> str | None:
    """The anchor alone says which file is checked, so what a reviewer reads is what counts."""
    cited = anchors.citation(anchor)
    if cited and cited.looks_like_file and not (cited.repository or cited.is_relative):
        raise invalid("Its anchor is outside the repository.", "Give a path from the top.")
    if not (written and cited and cited.is_relative):
        return None
    taken = fingerprints.parse(written)
    if not taken.hashes or not re.fullmatch("[0-9a-f]{64}", taken.hashes.digest):
        raise invalid("Its fingerprint is damaged.", "Delete that line, and renew the note.")
    line = cited.lines[0] if cited.lines else taken.line
    line = max(1, line) if isinstance(taken.hashes, Passage) else 0
    return Fingerprint(taken.hashes, cited.path, line).stored()


def _text(given: dict[str, Any], name: str) -> str | None:
    value = given.get(name, "")
    if not isinstance(value, str):
        raise invalid(f"Its {name} is not one text.", "Put the value in quotes.")
    return value.strip() or None


def _texts(given: dict[str, Any], name: str) -> list[str] | None:
    values = given.get(name) or []
    if isinstance(values, str):
        # A question may hold a comma, and so may a glob's braces.
        values = [values] if name == "asked_as" or "{" in values else values.split(",")
    if not (isinstance(values, list) and all(isinstance(it, str) for it in values)):
        raise invalid(f"Its {name} is not a list of texts.", "Put each in quotes, after a dash.")
    return values or None


def _choice(given: dict[str, Any], name: str, choices: Any) -> Any:
    value = re.sub("[ -]", "_", (_text(given, name) or "").lower())
    if value and value not in get_args(choices):
        raise invalid(f"Its {name} {quoted(value)} is unknown.", _one_of(choices))
    return value or None


def _one_of(choices: Any) -> str:
    return f"Use one of {', '.join(get_args(choices))}."


def _period(name: str, text: str) -> Period:
    """A day, a month or an instant. An age such as `7d` means nothing in a file."""
    with suppress(NMemoryError, OverflowError):
        period = bound(name, text, 0)
        if re.match(CALENDAR, text) and all(map(timestamp, period)):
            return period
    raise invalid(f"Its {name} {quoted(text)} is no date.", "Write it as in 2026-03-01.")


def _confidence(given: dict[str, Any]) -> float:
    """A file can say that it is a guess, but cannot outweigh the user's notes."""
    try:
        return min(float(_text(given, "confidence") or 1), IngestItem.confidence)
    except ValueError:
        raise invalid("Its confidence is no number.", "Give one from 0 to 1.") from None


def _dumped(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)
