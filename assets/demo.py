"""Runs a real shell session on a throwaway store, and draws it as demo.svg for the README.

.venv/bin/python assets/demo.py
"""

import io
import json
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
PROMPT = "make pay.py more robust"
SESSION = [
    'nmemory remember "Never retry a charge: it bills twice" --anchor pay.py:2',
    f'nmemory hook < prompt.json  # your agent runs this when you type "{PROMPT}"',
    "sed -i s/retries=0/retries=3/ pay.py",
    'nmemory recall "can I retry a charge?"',
    'nmemory recall "which port is the mail relay on?"',
]
FILES = {
    "pay.py": "def charge(card, cents):\n    return gateway.post(card, cents, retries=0)\n",
    "prompt.json": json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": PROMPT}),
}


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
        for name, text in FILES.items():
            Path(home, name).write_text(text)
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
