"""The manual is true: its commands run, its links lead somewhere, and its tables are complete."""

import re
import sys
from pathlib import Path

import pytest

from nmemory.records import limits

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
ERRORS = (ROOT / "docs/errors.md").read_text()
# What needs another host, a package index, a terminal or many minutes has tests of its own.
ELSEWHERE = re.compile(
    r"^nmemory import *(?:#|$)|\w:~?[\w/]|\bssh\b|install\.sh|tests/run|benchmarks|^(?:git|cd|uv) "
    r"|pip install|^uv tool |^pytest "
)
# What the examples take for granted.
FILES = {
    "work/CLAUDE.md": "- Never push to main\n",
    "work/notes.jsonl": '{"content": "Use uv", "source": "user", "anchor": "a chat"}\n',
    "home/.claude/projects/-srv-api/memory/MEMORY.md": "- Tests need Redis\n",
}
SETUP = """nmemory remember "Deploys need two approvals" --project acme/api --tags lasting
nmemory backup --to mine.sqlite3
nmemory backup --to ~/team.sqlite3"""


def commands(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", page.read_text())
    return [line for line in "".join(blocks).splitlines() if not ELSEWHERE.search(line)]


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page_run_in_order(page, sandbox):
    for name, text in FILES.items():
        path = sandbox.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    env = {"PATH": f"{Path(sys.executable).parent}:{sandbox.env['PATH']}"}
    sandbox.run("-exc", "\n".join([SETUP, *commands(page)]), command=["sh"], env=env)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in map(slug, re.findall(r"(?m)^#+ (.*)", target.read_text())), anchor


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [str(page.relative_to(ROOT)) for page in PAGES if page.name != "README.md"]
    assert [page for page in pages if f"({page})" not in readme] == []


def test_every_error_code_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "nmemory").rglob("*.py"))
    raised = set(re.findall(r'\b(?:NMemoryError|fault)\(\s*"(\w+)"', source))
    assert len(raised) > 30 and {code for code in raised if f"`{code}`" not in ERRORS} == set()


def test_every_limit_is_listed():
    stated = [value for value in vars(limits).values() if isinstance(value, limits.Limit)]
    listed = re.findall(r"(?m)\| ([\d,]+ \w+) \|$", ERRORS)
    assert sorted(listed) == sorted(f"{limit.most:,} {limit.unit}" for limit in stated)
