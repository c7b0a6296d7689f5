"""Reads front matter: the YAML block between `---` lines at the top of a Markdown file."""

import json
import re
from itertools import accumulate
from typing import Any

import yaml

from nmemory.text.patterns import FRONT_MATTER

_FIELD_NAME = re.compile(r"[\"']?[\w-]++[\"']?:")
_ONE_LINE_FIELD = re.compile(r"(?m)^[ \t]*+([\w-]++):[ \t]++(.+)")
# A line up to its value, where pasted text has no-break spaces that YAML does not take for spaces.
_LINE_START = re.compile(r"(?m)^[ \xa0]*+(?:(?:[\w-]++:|-)[ \xa0]++)?")
# A field's or an item's value that is not quoted, a list or a block.
_PLAIN_VALUE = re.compile(r"(?m)^([ \t]*+(?:[\w-]+:|-)[ \t]++)([^\"'\[|>\n].*)")
# Sharing cannot be undone, so the label is read from the text, whether or not that is good YAML.
_PRIVACY_LABEL = re.compile(
    r"(?im)(?:^|[{,])[^\w\n#{,]*+(?:private|local[_-]only)[\"' \t]*+[:=](?: *+\n )?([^,\n]*+)"
)
_FALSE = re.compile(r"(?i)[^\w#]*+(?:(?:false|no|off|0|null)\b|#|$)")
# Front matter that is not recognised as such: never closed, or in TOML.
_MALFORMED = re.compile(r"\s*+(?:---|\+\+\+)\s*+((?>(?:.++\n?)*))")
# `globs: *.ts, *.tsx` is not YAML, so globs are read from the text too.
_GLOBS = re.compile(
    r"(?im)^[ \t]*+(?:globs?|applyTo|paths|fileMatchPattern):(.*+(?>(?:\n(?![ \t]*+\w++:).*+)*))"
)
_GLOB = re.compile(r"(?>(?:\{[^{}]*+\}|\[[^\[\]\s,\"'*]++\]|[^\s,\"'\[\]])+)")
# YAML is slow to parse, and a header longer than this is not a note's.
_LONGEST_YAML = 16_384
_DEEPEST = 20
# These loaders build only text, lists and mappings.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class FrontMatter:
    """The date, tags, globs and privacy label of a Markdown file that any program wrote."""

    def __init__(self, text: str) -> None:
        # `lines` are the file's, with those of the front matter left blank.
        self.source, self.lines = _split(text)
        malformed = _MALFORMED.match("\n".join(self.lines))
        labels = _PRIVACY_LABEL.findall(f"{self.source}\n{malformed[1] if malformed else ''}")
        self.private = any(not _FALSE.match(value) for value in labels)
        self._fields, _ = parse_fields(self.source)
        if isinstance(nested := self._fields.get("metadata"), dict):
            self._fields = _with_standard_names(nested) | self._fields

    def text(self, *names: str) -> str | None:
        """Return the value of the first of the named fields that is a non-empty string."""
        values = map(self._fields.get, names)
        return next((v.strip() for v in values if isinstance(v, str) and v.strip()), None)

    def is_set(self, name: str) -> bool:
        """Return whether a field has a text value other than false, no, off, 0 or null."""
        return not _FALSE.match(self.text(name) or "")

    @property
    def globs(self) -> list[str]:
        """Return the file globs under `globs`, `applyTo`, `paths` or `fileMatchPattern`."""
        written = " ".join(_GLOBS.findall(self.source[:_LONGEST_YAML]))
        globs = _GLOB.findall(re.sub(r"\s#.*", "", written))
        return [g.removeprefix("./") for g in globs if g not in ("-", "|", ">", "null", "~")]

    @property
    def date(self) -> str | None:
        return self.text("modified", "updated", "date", "created")

    @property
    def tags(self) -> list[str]:
        tags = self._fields.get("tags")
        if isinstance(tags, str):
            return [tag.strip(" \"'") for tag in tags.strip("[]").split(",")]
        return [tag for tag in tags if isinstance(tag, str)] if isinstance(tags, list) else []


def parse_fields(source: str) -> tuple[dict[str, Any], bool]:
    """Parse YAML front matter leniently, and return its fields and whether all were valid."""
    # People write `applies_to: *.py` and `source: RFC: retries`, which YAML takes only in quotes.
    # Such a block is read one field at a time, so that one field cannot spoil another.
    source = _LINE_START.sub(lambda start: start[0].replace("\xa0", " "), source)
    if len(source) > _LONGEST_YAML:
        return _one_line_fields(source), False
    if (whole := _parse_yaml(source)) is not None:
        return whole, True
    fields: dict[str, Any] = {}
    is_valid = True
    for entry in re.split(r"\n(?=[\w\"'])", source):
        field = _parse_yaml(entry)
        if field is None:
            field = _parse_yaml(_PLAIN_VALUE.sub(_quote_value, entry))
        if field is None:
            field, is_valid = _one_line_fields(entry), False
        fields |= field
    return fields, is_valid


def _split(text: str) -> tuple[str, list[str]]:
    """Return a file's front matter as YAML, and its lines with the front matter blanked out."""
    # Tools that add a block of their own leave the earlier one under it.
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    sources, end = [], 0
    while block := re.compile(FRONT_MATTER).match(text, end):
        is_at_top = end == 0 and text.startswith("---")
        if not (is_at_top or _holds_only_fields(block[1])):
            break
        sources.append(block[1])
        end = block.end()
    return "".join(sources), [""] * text.count("\n", 0, end) + text[end:].split("\n")


def _holds_only_fields(source: str) -> bool:
    """Return whether the text between two `---` lines is YAML fields, and not ordinary prose."""
    lines = source.split("\n")
    outer = [line for line in lines if line.strip() and line[0] not in " \t-#"]
    return bool(outer and lines[0].strip()) and all(map(_FIELD_NAME.match, outer))


def _parse_yaml(source: str) -> dict[str, Any] | None:
    try:
        parsed = None if _is_too_deep(source) else yaml.load(source, _LOADER) or {}
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        return None
    return _with_standard_names(parsed) if isinstance(parsed, dict) else None


def _is_too_deep(source: str) -> bool:
    """Return whether YAML nests so deeply that loading it could overflow the C stack."""
    steps = (
        isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        for event in yaml.parse(source, _LOADER)
    )
    return any(depth > _DEEPEST for depth in accumulate(steps))


def _quote_value(field: re.Match[str]) -> str:
    return field[1] + json.dumps(field[2], ensure_ascii=False)


def _one_line_fields(source: str) -> dict[str, Any]:
    pairs = _ONE_LINE_FIELD.findall(source)
    return _with_standard_names({name: value.strip(" \t\"'") for name, value in pairs})


def _with_standard_names(fields: dict[str, Any]) -> dict[str, Any]:
    return {name.lower().replace("-", "_"): value for name, value in fields.items()}
