"""Runs a real shell session on a throwaway store, and draws it as demo.svg for the README.

.venv/bin/python assets/demo.py
"""

import io
import os
import pty
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console
from rich.text import Text

COLUMNS = 92
SESSION = [
    'nmemory remember "Staging listens on port 8080" --source config --anchor deploy.toml:2',
    'nmemory recall "staging port?"',
    "sed -i s/8080/8443/ deploy.toml",
    'nmemory recall "staging port?"',
    'nmemory recall "which port is the mail relay on?"',
]


def on_a_terminal(command: str, home: str) -> str:
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = {"PATH": path, "HOME": home, "TERM": "xterm-256color", "COLUMNS": str(COLUMNS)}
    ours, theirs = pty.openpty()
    subprocess.run(command, shell=True, check=True, cwd=home, env=env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    # Linux ends a terminal's output with an error, not with an empty read.
    with suppress(OSError):
        while block := os.read(ours, 1 << 16):
            shown += block
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def main() -> None:
    console = Console(record=True, width=COLUMNS, file=io.StringIO())
    with tempfile.TemporaryDirectory() as home:
        Path(home, "deploy.toml").write_text("[staging]\nport = 8080\n")
        for place, command in enumerate(SESSION):
            console.print(Text.assemble("\n" * bool(place), ("$ ", "dim"), (command, "bold")))
            if shown := on_a_terminal(command, home).strip("\n"):
                console.print(Text.from_ansi(shown))
    # The default template fetches a font from the web.
    start, end = (
        CONSOLE_SVG_FORMAT.index("@font-face"),
        CONSOLE_SVG_FORMAT.index(".{unique_id}-matrix"),
    )
    template = CONSOLE_SVG_FORMAT[:start] + CONSOLE_SVG_FORMAT[end:]
    picture = Path(__file__).with_suffix(".svg")
    console.save_svg(str(picture), title="nmemory", code_format=template, unique_id="demo")


if __name__ == "__main__":
    main()
