"""Parses and writes the file of one shared note: YAML front matter, then the text.

Only the fields named here are read, so a file cannot pin, supersede, approve or go global.
"""

import os
import re
from collections.abc import Sequence
from typing import Any, NamedTuple, get_args

import yaml

from nmemory.gate.fields import Fields
from nmemory.gate.items import Admitted, IngestItem, admit
from nmemory.records import anchors, limits, tied_places
from nmemory.records.anchors import Fingerprint, Passage
from nmemory.records.definitions import Attestation, EvidenceState, Kind
from nmemory.records.errors import NMemoryError, invalid, quoted
from nmemory.records.requests import KIND_ALIASES
from nmemory.records.times import Period, parse_date, system_clock, timestamp
from nmemory.safety.secrets.masking import mask
from nmemory.system import scratch
from nmemory.team import shared_folder
from nmemory.text import front_matter
from nmemory.text.patterns import FRONT_MATTER
from nmemory.workspace import checkout_files

LISTS = ("tags", "applies_to", "asked_as", "when")

_CONFLICT = re.compile(r"(?m)^(?:<{7}|>{7})(?: |$)")


class _Dumper(yaml.SafeDumper):
    """Writes YAML without quotes around dates and numbers, since every value is read as text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class SharedNote(NamedTuple):
    """A note parsed from a team's file: validated, secrets masked, scanned for prompt injection."""

    admitted: Admitted
    # Its `by` is the author, which is empty if the file names none.
    attestation: Attestation
    # As the file gives them: the anchor's, and then those of the tied places.
    fingerprints: list[str | None]

    @property
    def tied(self) -> list[Attestation]:
        """Return the further places in the code that the note cites in its `also_at` field."""
        return tied_places.from_label(self.admitted.labels.get("also_at"), self.attestation)


def write(top: str, name: str, text: str) -> None:
    """Write a shared note's file, keeping its line endings so that a diff stays small."""
    if b"\r\n" in (checkout_files.read(top, shared_folder.path_of(name)) or b""):
        text = text.replace("\n", "\r\n")
    path = os.path.join(top, shared_folder.path_of(name))
    scratch.write_atomically(path, [text.encode()])
    # It is a file of the repository, and as readable as its folder.
    os.chmod(path, os.stat(os.path.dirname(path)).st_mode & 0o666)


def parse(text: str, name: str, project: str = "default", now: int | None = None) -> SharedNote:
    """Parse and validate a shared file's front matter and text, and return the note, or raise.

    A note with no date is as of `now`, and none can be dated later.
    """
    if _CONFLICT.search(text):
        raise invalid("It has merge conflict markers.", "Resolve the conflict.")
    header, now = _fields(text), system_clock() if now is None else now
    if not (content := shared_folder.body(text)):
        raise invalid("It has no text.", "Write the note below the front matter.")
    date, end = _text(header, "date"), _text(header, "valid_to")
    lists: dict[str, Any] = {field: _texts(header, field) for field in (*LISTS, "also_at")}
    item = IngestItem(
        content=content,
        source=_text(header, "source") or "a shared note",
        anchor=_text(header, "anchor") or shared_folder.path_of(name),
        confidence=_confidence(header),
        authority_class="externally-imported",
        kind=_choice(header, "kind", Kind),
        evidence_state=_choice(header, "evidence_state", EvidenceState),
        proof_hint=_text(header, "proof_hint"),
        stale_if=_text(header, "stale_if"),
        **lists,
    )
    admitted = admit(item, project)
    since = timestamp(min(now, _period("date", date).first) if date else now)
    written = [_text(header, "fingerprint"), *(_texts(header, "also_at_fingerprints") or ())]
    attestation = Attestation(
        source=admitted.source,
        anchor=admitted.anchor,
        anchor_session=None,
        fingerprint=_fingerprint(admitted.anchor, written[0]),
        valid_from=since,
        valid_to=timestamp(_period("valid_to", end).last) if end else None,
        origin="import",
        by=Fields().optional("Its author", _text(header, "author"), limits.NAME) or "",
        at=since,
        stamp="",
    )
    if tied := tied_places.parse(admitted.labels.get("also_at")):
        of_ties = iter(written[1:])
        places = [(anchor, _fingerprint(anchor, next(of_ties, None))) for anchor, _ in tied]
        if not all(anchors.cited_path(*place) for place in places):
            raise invalid("One of its also_at names no file.", "Write each as in src/app.py:12-30.")
        admitted.labels["also_at"] = tied_places.to_label(places)
    return SharedNote(admitted, attestation, written)


def skip_reason(error: NMemoryError | OSError) -> str:
    """Return the reason to show for skipping a file, with any secret in it masked."""
    return mask(str(error))[0] if isinstance(error, NMemoryError) else f"{error.strerror}."


def _fields(text: str) -> dict[str, Any]:
    if not (block := re.match(FRONT_MATTER, text)):
        if re.match(r"\s*---[ \t]*\n", text):
            raise invalid("Its front matter is never closed.", "End it with a line of ---.")
        return {}
    values, is_valid = front_matter.parse_fields(block[1])
    if not is_valid:
        raise invalid("Its front matter is not valid YAML.", "Write each field as `name: value`.")
    return values


def new_text(values: dict[str, Any], content: str) -> str:
    """Return the text of a shared note's file: the values as YAML front matter, then the body."""
    return f"---\n{_to_yaml(values)}---\n\n{content}\n"


def with_fields(text: str, changes: dict[str, Any]) -> str:
    """Return a file's text with these front matter fields set, and its other lines unchanged."""
    if not (block := re.match(FRONT_MATTER, text)):
        return new_text(changes, shared_folder.body(text))
    header = block[1]
    for name, value in changes.items():
        line = _to_yaml({name: value})
        old = re.search(rf"(?im)^{name.replace('_', '[-_]')} *:.*\n(?:[ \t-].*\n)*", header)
        header = header[: old.start()] + line + header[old.end() :] if old else header + line
    return text[: block.start(1)] + header + text[block.end(1) :]


def tied_fields(places: Sequence[tuple[str, str]]) -> dict[str, list[str]]:
    """Return the front matter that lists a note's extra anchors and the hashes of their lines."""
    return {
        "also_at": [anchor for anchor, _ in places],
        "also_at_fingerprints": [fingerprint for _, fingerprint in places],
    }


def written_place(anchor: str, place: Fingerprint) -> tuple[str, str]:
    """Return the anchor and the hashes of its cited lines, as strings for a team's note file."""
    # Both name the lines, so that an anchor which was edited by hand can be told.
    cited = anchors.citation(anchor)
    if not (cited and cited.path == place.path and (cited.symbol or cited.quote)):
        anchor = anchors.anchor_after_move(place, place.path, place.line)
    return anchor, place.stored() or ""


def _fingerprint(anchor: str, written: str | None) -> str | None:
    """Validate a team file's anchor and cited lines' hashes. Return those as stored, or None."""
    # The anchor alone says which file is checked, so what a reviewer reads is what counts.
    cited = anchors.citation(anchor)
    if cited and cited.looks_like_file and not (cited.repository or cited.is_relative):
        raise invalid("Its anchor is outside the repository.", "Give a path from the top.")
    if not (written and cited and cited.is_relative):
        return None
    taken = anchors.parse_fingerprint(written)
    if not taken.hashes or not re.fullmatch("[0-9a-f]{64}", taken.hashes.digest):
        raise invalid("Its fingerprint is damaged.", "Delete that line, and renew the note.")
    line = cited.lines[0] if cited.lines else taken.line
    line = max(1, line) if isinstance(taken.hashes, Passage) else 0
    return Fingerprint(taken.hashes, cited.path, line).stored()


def _text(header: dict[str, Any], name: str) -> str | None:
    value = header.get(name, "")
    if not isinstance(value, str):
        raise invalid(f"Its {name} is not one text.", "Put the value in quotes.")
    return value.strip() or None


def _texts(header: dict[str, Any], name: str) -> list[str] | None:
    values = header.get(name) or []
    if isinstance(values, str):
        # A question or an error may hold a comma, and so may a glob's braces.
        is_one = name in ("asked_as", "when") or "{" in values
        values = [values] if is_one else values.split(",")
    if not (isinstance(values, list) and all(isinstance(value, str) for value in values)):
        raise invalid(f"Its {name} is not a list of texts.", "Put each in quotes, after a dash.")
    return values or None


def _choice(header: dict[str, Any], name: str, choices: Any) -> Any:
    value = re.sub("[ -]", "_", (_text(header, name) or "").lower())
    value = KIND_ALIASES.get(value, value)
    if value and value not in get_args(choices):
        hint = f"Use one of {', '.join(get_args(choices))}."
        raise invalid(f"Its {name} {quoted(value)} is unknown.", hint)
    return value or None


def _period(name: str, text: str) -> Period:
    if period := parse_date(text):
        return period
    raise invalid(f"Its {name} {quoted(text)} is no date.", "Write it as in 2026-03-01.")


def _confidence(header: dict[str, Any]) -> float:
    """Return the file's confidence, capped so that it cannot outweigh the user's own notes."""
    try:
        return min(float(_text(header, "confidence") or 1), IngestItem.confidence)
    except ValueError:
        raise invalid("Its confidence is no number.", "Give one from 0 to 1.") from None


def _to_yaml(values: dict[str, Any]) -> str:
    return yaml.dump(values, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=1 << 20)
