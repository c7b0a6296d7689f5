"""A page of capsules, and a line that says where it came from."""

from nmemory.cli.terminal.screen import joined, put, rows, warning
from nmemory.model.fences import Fence
from nmemory.model.replies import Reply, counted


def draw(reply: Reply, fence: Fence) -> None:
    if reply["entries"]:
        put(rows(reply["entries"], home=fence.project), "")
    where = fence.project or (f"{fence.prefix} and below" if fence.prefix else "all projects")
    footer = [
        f"{counted(reply['returned'], 'capsule')} in {where}",
        f"older: --cursor {reply['next_cursor']}" if "next_cursor" in reply else None,
        "every project: --all" if fence.with_global else None,
    ]
    put(joined(footer))
    warning(reply.get("warning"))
