"""A page of capsules, and a line that says where it came from."""

from nmemory.browse.list_notes import NotePage
from nmemory.cli.terminal.screen import joined, put, rows, warning
from nmemory.records.fences import Fence
from nmemory.records.replies import counted


def draw(found: NotePage, fence: Fence) -> None:
    if found.capsules:
        put(rows(found.capsules[::-1], found.now, home=fence.project), "")
    where = fence.project or (f"{fence.prefix} and below" if fence.prefix else "all projects")
    footer = [
        f"{counted(len(found.capsules), 'capsule')} in {where}",
        found.next_cursor and f"older: --cursor {found.next_cursor}",
        "every project: --all" if fence.with_global else None,
    ]
    put(joined(footer))
    warning(found.warning)
