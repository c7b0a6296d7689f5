"""Lets a person change a text in their own editor."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

from nmemory.context import Context
from nmemory.records import limits
from nmemory.records.errors import NMemoryError, quoted
from nmemory.system import scratch


def edited(context: Context, text: str, name: str) -> str | None:
    """None if the editor failed, or left the text empty. The file is private, and then removed."""
    with scratch.folder(context.store.path) as folder:
        path = Path(folder, f"{name}.md")
        path.write_bytes(f"{text}\n".encode(errors="surrogateescape"))
        if _run(context.variable("VISUAL") or context.variable("EDITOR") or "vi", path) != 0:
            return None
        if not path.is_file():
            return None
        limits.MESSAGE.check("The file", os.path.getsize(path))
        # The gate refuses what is not UTF-8, and the person can then go on with the same bytes.
        return path.read_text("utf-8-sig", errors="surrogateescape").rstrip() or None


def _run(editor: str, path: Path) -> int:
    # Ctrl-C belongs to the editor. Unlike SIG_IGN, a handler is not passed on to it.
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        return subprocess.call([*shlex.split(editor), path])
    except (OSError, ValueError) as error:
        raise NMemoryError(
            "invalid_setting",
            f"The editor {quoted(editor)} cannot be run ({error}).",
            "Name one in $VISUAL or $EDITOR.",
        ) from None
    finally:
        signal.signal(signal.SIGINT, before)
