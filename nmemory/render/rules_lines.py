"""Formats rules files as lines, for the hook and for `--brief`."""

from nmemory.render import frame
from nmemory.rules.rules_files import GivenFile
from nmemory.safety.taint import READS_LIKE_AN_ORDER


def rules_line(file: GivenFile) -> str:
    """Return a file's line: its path, where it holds, and its text or else its headings."""
    asides = [
        bool(file.applies_to) and f"applies to {frame.named(', '.join(file.applies_to))}",
        file.on_request and "only if its subject comes up",
        file.is_suspect and f"CHECK: {READS_LIKE_AN_ORDER}",
    ]
    remarks = "; ".join(aside for aside in asides if aside)
    line = f"- rules file {frame.quoted(file.path, frame.WHOLE)}" + (remarks and f" ({remarks})")
    if file.text:
        return f"{line}: {frame.quoted(file.text, frame.WHOLE)}"
    headings = frame.quoted("; ".join(file.headings), frame.WHOLE)
    return f"{line}, with the headings {headings}" if file.headings else line


def rules_lines(files: list[GivenFile], left_out: int = 0) -> list[str]:
    """Return the lines of these files, after one that says what they are."""
    read = "" if all(file.text for file in files) else " Read those that come without their text."
    more = f" memory_bootstrap names {left_out:,} more." if left_out else ""
    heading = f"The project's rules files follow.{read}{more}"
    return [heading, *map(rules_line, files)] if files or left_out else []
