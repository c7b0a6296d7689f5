"""The YAML block at the top of a Markdown file: its date, tags, globs and privacy label."""

import re
from typing import Any

import yaml

from nmemory.importers.documents import tags_of
from nmemory.importers.markdown.markdown_parts import split_front_matter

_SETTING = re.compile(r"^[ \t]*+([A-Za-z]++):[ \t]++(.+)", re.MULTILINE)
# Sharing cannot be undone, so the label is read from the text, whether or not that is good YAML.
_LABEL = re.compile(
    r"(?im)(?:^|[{,])[^\w\n#{,]*+(?:private|local[_-]only)[\"' \t]*+[:=](?: *+\n )?([^,\n]*+)"
)
_NO = re.compile(r"(?i)[^\w#]*+(?:(?:false|no|off|0|null)\b|#|$)")
# Front matter that is not recognised as such: after a blank line, never closed, or in TOML.
_ASTRAY = re.compile(r"\s*+(?:---|\+\+\+)\s*+((?>(?:.++\n?)*))")
# `globs: *.ts` is not YAML, so globs are read from the text too.
_GLOBS = re.compile(r"(?im)^[ \t]*+(?:globs?|applyTo|paths):(.*+(?>(?:\n(?![ \t]*+\w++:).*+)*))")
_GLOB = re.compile(r"(?>(?:\{[^{}]*+\}|\[[^\[\]\s,\"'*]++\]|[^\s,\"'\[\]])+)")
# YAML is slow to parse, and a header longer than this is not a note's.
_LONGEST_YAML = 16_384


class FrontMatter:
    def __init__(self, text: str) -> None:
        # The file's lines, with those of the front matter left blank.
        sources, self.lines = split_front_matter(text)
        self.source = "\n".join(sources)
        astray = _ASTRAY.match("\n".join(self.lines))
        labels = _LABEL.findall(f"{self.source}\n{astray[1] if astray else ''}")
        self.private = any(not _NO.match(value) for value in labels)
        fields = _fields(self.source)
        if isinstance(nested := fields.get("metadata"), dict):
            fields = nested | fields
        self._fields = {name.lower(): value for name, value in fields.items()}

    def text(self, *names: str) -> str | None:
        """The first of these fields that holds text."""
        values = (self._fields.get(name) for name in names)
        return next((v.strip() for v in values if isinstance(v, str) and v.strip()), None)

    def is_set(self, name: str) -> bool:
        return not _NO.match(self.text(name) or "")

    @property
    def globs(self) -> list[str]:
        """Cursor's `globs`, Copilot's `applyTo` or Claude Code's `paths`, however listed."""
        written = " ".join(_GLOBS.findall(self.source[:_LONGEST_YAML]))
        globs = _GLOB.findall(re.sub(r"\s#.*", "", written))
        return [it.removeprefix("./") for it in globs if it not in ("-", "|", ">", "null", "~")]

    @property
    def date(self) -> str | None:
        return self.text("modified", "updated", "date", "created")

    @property
    def tags(self) -> tuple[str, ...]:
        listed = self._fields.get("tags")
        if isinstance(listed, str):
            listed = [tag.strip(" \"'") for tag in listed.strip("[]").split(",")]
        if not isinstance(listed, list):
            return ()
        return tags_of(*(tag for tag in listed if isinstance(tag, str)))


def _fields(source: str) -> dict[str, Any]:
    try:
        # This loader builds only text, lists and mappings.
        parsed = yaml.load(source, yaml.BaseLoader) if len(source) <= _LONGEST_YAML else None
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        parsed = None
    if isinstance(parsed, dict):
        return parsed
    # Agents write `description: a: b`, which is not YAML.
    return {name: value.strip(" \t\"'") for name, value in _SETTING.findall(source)}
