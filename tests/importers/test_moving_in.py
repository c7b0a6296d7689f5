"""`nmemory import` with no path: what it finds, and what it asks on a real terminal."""

import json
import re
import shutil
import subprocess

import pytest

from conformance.terminal import Person, on_terminal, uncoloured
from nmemory.importers import formats
from nmemory.importers.intake import ImportReport
from nmemory.install import host_files
from tests.importers.test_formats import SAMPLES
from tests.importers.test_peers import repository

RECORD = "# 1. Queue\n\n## Status\n\nAccepted\n\n## Decision\n\nWe will use NATS.\n"
RULE = "- Never push to main\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def slug(folder):
    return re.sub("[^A-Za-z0-9]", "-", str(folder))


def listed(found, top):
    return {it.title: [str(path.relative_to(top)) for path in it.paths] for it in found}


@pytest.fixture
def top(sandbox):
    return repository(sandbox.cwd)


@pytest.fixture
def host_home(sandbox, monkeypatch):
    monkeypatch.setenv("HOME", str(sandbox.home))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME"):
        monkeypatch.delenv(name, raising=False)
    return sandbox.home


@pytest.fixture
def furnished(sandbox, top):
    write(top, {"CLAUDE.md": f"{RULE}- Never print colours", ".nmemory/a.md": RULE})
    write(top, {"docs/adr/1-queue.md": RECORD.replace("NATS", "NATS \x1b[2J [red]")})
    (sandbox.home / ".codex").mkdir()
    memory = sandbox.home / ".claude/projects" / slug(top) / "memory"
    write(memory, {"MEMORY.md": "- [Redis](redis.md)\n", "redis.md": "Tests need Redis\n"})
    return sandbox


def test_it_finds_this_repositorys_rules_and_no_others(inside, top):
    ours = ["AGENTS.md", "CLAUDE.local.md", ".claude/rules/agents.md", ".cursor/rules/web/a.mdc"]
    ours += [".cursorrules", ".github/copilot-instructions.md", "svc/api/CLAUDE.md"]
    others = ["README.md", "docs/agents.md", "out/CLAUDE.md", "node_modules/x/AGENTS.md"]
    others += ["clone/CLAUDE.md", ".claude/worktrees/x/CLAUDE.md", ".venv/lib/AGENTS.md"]
    write(top, dict.fromkeys([*ours, *others, "../secret.md"], RULE))
    write(top, {".gitignore": "out/\n.cursor/\n*.local.md\n", "docs/adr/1.md": RECORD})
    write(top, {"docs/adr/README.md": "- [Queue](1.md)"})
    repository(top / "clone")
    (top / "CLAUDE.md").symlink_to("AGENTS.md")
    (top / "GEMINI.md").symlink_to("../secret.md")
    found = listed(formats.find_project_files(inside(top).context, top), top)
    assert sorted(found.pop("Rules for agents")) == sorted(ours)
    assert found == {"Decision records": ["docs/adr/1.md"]}


def test_outside_a_repository_it_does_not_search_ordinary_folders(inside, sandbox):
    write(sandbox.home, dict.fromkeys(["AGENTS.md", "Downloads/x/AGENTS.md"], RULE))
    found = formats.find_project_files(inside(sandbox.home).context, sandbox.home)
    assert listed(found, sandbox.home) == {"Rules for agents": ["AGENTS.md"]}


def test_a_worktree_has_the_memory_of_the_main_one_unless_that_was_moved(furnished, top, host_home):
    git = ["git", "-C", top, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", "../second"], check=True)
    (found,) = host_files.notes(top.parent / "second")
    assert found.paths == [host_home / ".claude/projects" / slug(top) / "memory"]
    settings = json.dumps({"autoMemoryDirectory": "~/moved"})
    write(host_home, {".claude/settings.json": settings, "moved/a.md": "Tests need Redis"})
    assert host_files.notes(top)[0].paths == [host_home / "moved"]


def test_it_takes_each_hosts_sessions_of_this_repository_only(inside, top, host_home):
    places = {
        "claude": "projects",
        "codex": "sessions",
        "gemini": "tmp",
        "copilot": "session-state",
    }
    for host, name in places.items():
        shutil.copytree(SAMPLES / "transcripts" / host, host_home / f".{host}" / name)
    assert list(host_files.sessions(top)) == []
    for path in filter(lambda it: it.is_file(), host_home.rglob("*")):
        path.write_text(path.read_text().replace("/srv/orchard", f"{top}/removed"))
    context, found = inside(top).context, list(host_files.sessions(top))
    for source in found:
        source.load(context, report := ImportReport())
        assert list(report.projects) == [context.project] and not report.rejected
    assert len(found) == 4
    assert list(host_files.sessions(repository(top.with_name("work-2")))) == []


def test_a_peers_store_that_cannot_be_read_holds_up_no_other(inside, top, sandbox):
    shutil.copytree(SAMPLES / "engram/sync", top / ".engram")
    (top / ".beads").mkdir()
    context, reports = inside(top).context, {}
    for source in formats.find_other_tools(context, top, sandbox.home):
        source.load(context, reports.setdefault(source.title, ImportReport()))
    assert "bd export" in reports["beads"].errors[0] and reports["Engram"].captured


def test_it_shows_the_start_and_stores_only_what_was_chosen(furnished):
    with Person(furnished, "import") as person:
        shown = person.reads("1 3] ")
        for text in ("CLAUDE.md", "docs/adr/1-queue.md", "Claude Code's memory", "NATS"):
            assert text in shown
        assert re.search(r"claude-code +none that it", shown) and r"\x1b[2J [red]" in shown
        assert re.search(r"codex +CLAUDE.md \(whole\)", shown) and ".nmemory/ needs no" in shown
        assert not furnished.db.exists()
        assert person.types("4\n", "Please answer")
        assert "NATS" not in person.types("1, 3\n", "1 3] ")
        assert "nmemory import --undo" in person.leaves("y\n")
    assert len(furnished.json("list")["entries"]) == 3
    assert "Removed 3 notes" in uncoloured(on_terminal(furnished, "import", "--undo"))


@pytest.mark.long
@pytest.mark.parametrize(("keys", "status"), [("\n", 0), ("\x04", 0), ("\x03", 130)])
def test_nothing_is_stored_without_a_yes(furnished, keys, status):
    with Person(furnished, "import") as person:
        person.reads("1 3] ")
        person.leaves(keys, status)
    assert not furnished.db.exists()


def test_with_no_terminal_it_imports_nothing_and_says_how(furnished):
    done = furnished.run("import", status=1, input="y\n")
    assert "--yes" in done.err and not furnished.db.exists()
    assert [it["captured"] for it in json.loads(done.out)["sources"]] == [2, 1, 1]


@pytest.mark.long
def test_run_again_it_catches_up_and_one_undo_takes_all_of_that_back(furnished, top):
    furnished.run("import", "--yes")
    assert "nothing new" in on_terminal(furnished, "import")
    (top / "CLAUDE.md").unlink()
    write(top, {"AGENTS.md": f"{RULE}- Always lint\n"})
    assert "1 new note" in on_terminal(furnished, "import", typed="y\n")
    undone = furnished.json("import", "--undo")
    assert undone["removed"] == 1
    assert furnished.json("check")["damage"] == []


@pytest.mark.long
def test_it_says_where_it_looked(sandbox):
    assert "nmemory import PATH" in on_terminal(sandbox, "import", columns=200)
    assert sandbox.json("import", "--yes")["sources"] == [] and not sandbox.db.exists()
