"""What `nmemory git-scan` found."""

from collections.abc import Iterator

from rich.text import Text

from nmemory.cli.terminal.screen import joined, plain, put
from nmemory.review.git_scan import Scan, ScanResult, State

_STYLES: dict[State, str] = {"moved": "good", "drifted": "warn", "missing": "bad"}
_DIFF_STYLES = {"+": "good", "-": "bad"}


def draw(scan: Scan, most: int) -> None:
    parts: list[Text] = []
    for state, style in _STYLES.items():
        found = scan.having(state)
        for each in found[:most]:
            parts += [*_note(each, style), plain("")]
        if found[most:]:
            parts += [plain(f"{len(found) - most} more {state}; raise --limit", "dim"), plain("")]
    counts = [plain(f"{len(scan.having(state))} {state}") for state in _STYLES]
    put(*parts, joined([plain(f"{scan.unchanged} unchanged"), *counts]))


def _note(found: ScanResult, style: str) -> Iterator[Text]:
    row = found.reply()
    yield joined([plain(row["id"], "id"), plain(found.state, style), plain(row["headline"])], "  ")
    yield plain("  " + " → ".join(filter(None, [row["anchor"], found.anchor_now])), "dim")
    yield from change_lines(found)


def change_lines(found: ScanResult) -> Iterator[Text]:
    if commit := found.change().get("commit"):
        yield plain(f"  changed by {commit['id'][:10]} on {commit['at'][:10]}: {commit['subject']}")
    elif found.changed_by:
        yield plain("  changed in the working tree, not committed")
    for line in found.diff:
        yield plain(f"    {line.expandtabs(4)}", _DIFF_STYLES.get(line[:1], "dim"))
