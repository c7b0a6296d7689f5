"""The commands of docs/first-week.md run in order on a terminal, and print what the page shows."""

import re
from pathlib import Path

from conformance.harness import NMEMORY
from conformance.terminal import on_terminal

PAGE = Path(__file__).parents[1] / "docs/first-week.md"
SEPARATOR = "<next command>"
# What differs from one reader to the next: dates, times, and the hash in the project's name.
VARYING = re.compile(r"\d{4}-\d\d-\d\d|\d\d:\d\d|(?<=shop-)[0-9a-f]{6}")


def steps():
    """Return each command of the page's console blocks, with the output shown below it."""
    blocks = re.findall(r"(?ms)^```console\n(.*?)^```", PAGE.read_text(encoding="utf-8"))
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(blocks))


def comparable(text):
    """Return the text without its styles, its spacing and the parts that vary."""
    return "".join(VARYING.sub("#", re.sub(r"\x1b\[[\d;?]*[A-Za-z]", "", text)).split())


def test_each_command_prints_what_the_page_shows(sandbox):
    (sandbox.home / ".claude").mkdir()
    (sandbox.home / ".gitconfig").write_text("[user]\nname = You\nemail = you@example.com\n")
    del sandbox.env["NMEMORY_DB"]
    commands, shown = zip(*steps(), strict=True)
    # `set -e` would pass over a failure before `&&`.
    script = f"\necho '{SEPARATOR}'\n".join(f"{command} || exit" for command in commands)
    env = {"PATH": f"{Path(NMEMORY).parent}:{sandbox.env['PATH']}"}

    printed = on_terminal(sandbox, "-c", script, program="sh", typed="c", env=env)

    for command, expected, output in zip(commands, shown, printed.split(SEPARATOR), strict=True):
        # On the page, three dots stand for output that is left out.
        pattern = ".*".join(re.escape(comparable(part)) for part in expected.split("..."))
        assert re.fullmatch(pattern, comparable(output)), f"$ {command}\n{output}"
