"""Imported Markdown is served as this checkout has it, and each host gets what it lacks."""

import json
import sqlite3
from contextlib import closing

import pytest

from conformance.repositories import git
from nmemory.hooks import adapters, dispatch, session_history
from nmemory.hooks.protocol import Event
from nmemory.importers import following, formats
from nmemory.importers.intake import ImportReport
from nmemory.importers.undo import undo
from tests.importers.test_formats import load
from tests.support import InProcess, tables

YARN, BUN = "Install packages with yarn", "Install packages with bun"
LINT = "Lint before a commit"


class Checkout:
    """A clone of one project, with a caller in it."""

    def __init__(self, folder, db, home):
        self.folder, self.sessions = folder, 0
        folder.mkdir()
        git(folder, "init", "-q")
        git(folder, "remote", "add", "origin", "https://example.test/acme/app.git")
        self.memory = InProcess(db, "auto", cwd=folder, HOME=str(home))

    def write(self, name, *bullets, head=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(head + "".join(f"- {bullet}\n" for bullet in bullets))
        return path

    def import_all(self):
        context = self.memory.context.as_import()
        for source in formats.find_project_files(context, self.folder):
            source.load(context, ImportReport())

    def hook(self, host, kind, **more):
        self.sessions += kind == "start"
        event = Event(kind, kind, f"{self.folder}{self.sessions}", str(self.folder), **more)
        context, adapter = self.memory.context, adapters.named(host)
        output = dispatch.answer(context, event, adapter)
        session_history.save(context, event, adapter, output)
        return output.text

    def start(self, host="gemini"):
        return self.hook(host, "start")

    def read(self, name, host="gemini"):
        return self.hook(host, "tool", files=(str(self.write(name)),))

    def recalled(self, *terms):
        reply = self.memory.call("retrieve", terms=list(terms))
        return [row["headline"] for row in reply.get("results", [])]


@pytest.fixture
def clone(tmp_path):
    made = []

    def make(name, db="memory"):
        made.append(Checkout(tmp_path / name, tmp_path / f"{db}.sqlite3", tmp_path / "home"))
        return made[-1]

    yield make
    for checkout in made:
        checkout.memory.close()


@pytest.fixture
def app(clone):
    return clone("app")


@pytest.mark.parametrize(
    "text",
    [
        "## Verbote\n- Keine Kundendaten in Tests\n\n## Ablauf\n1. Linter\n2. Commit",
        "# Loop\n\nKeep state here. This is where:\n\n- Orders are routed\n- Timers run",
        "## Income\n\n- Banner advertising\n\n## Rules\n\n- Never show an address\n- [ ] Test it",
    ],
)
def test_a_rules_file_comes_whole_and_gives_no_kind(app, text):
    app.write("CLAUDE.md", head=f"---\ntags: a\n---\n{text}\n")
    app.import_all()
    start = app.memory.call("bootstrap")
    assert start["rules_files"] == [{"path": "CLAUDE.md", "text": text}]
    assert start["constraints_total"] == start["ready"]["ready_total"] == 0
    assert json.dumps(text) in app.start() and json.dumps(text) in app.hook("codex", "subagent")


@pytest.mark.parametrize("name", ["CLAUDE.md", "../home/.claude/CLAUDE.md"])
def test_an_edit_or_a_deletion_arrives_at_the_next_start(app, name):
    load(app.memory, app.write(name, YARN, LINT))
    path = app.write(name, BUN, LINT)
    assert BUN in (start := app.start()) and YARN not in start
    assert app.recalled("install") == [BUN]
    path.unlink()
    assert (app.start(), app.recalled("install")) == ("", [])
    app.write(name, YARN)
    assert app.recalled("install", "lint") == [YARN]


def test_nothing_is_written_while_nothing_changes(app):
    app.write(".cursor/rules/a.mdc", YARN)
    app.import_all()
    app.memory.call("bootstrap")
    before = tables(app.memory.db)
    app.memory.call("bootstrap")
    assert tables(app.memory.db) == before


def test_a_new_file_of_an_imported_folder_comes_too(app):
    app.write(".cursor/rules/a.mdc", YARN)
    app.import_all()
    load(app.memory, app.write("notes/a.md", "The till rounds down").parent)
    app.start()
    app.write(".cursor/rules/deep/b.mdc", LINT)
    app.write("notes/more/b.md", "The till opens at nine")
    assert LINT in app.start() and len(app.recalled("till")) == 2


def test_two_clones_each_get_their_own_version(app, clone):
    app.write("AGENTS.md", YARN)
    app.import_all()
    other = clone("other")
    other.write("AGENTS.md", BUN)
    for _ in range(2):
        assert (other.recalled("install"), app.recalled("install")) == ([BUN], [YARN])


@pytest.mark.parametrize("theirs", [[BUN, LINT], [LINT]])
def test_two_machines_each_get_their_own_version(app, clone, theirs):
    app.write("AGENTS.md", YARN, LINT)
    app.import_all()
    other = clone("other", db="other")
    other.write("AGENTS.md", *theirs)
    for _ in range(2):
        other.memory.call("merge", **{"from": str(app.memory.db)})
        assert other.recalled("install") == theirs[:-1] and LINT in other.start()
        app.memory.call("merge", **{"from": str(other.memory.db)})
        assert app.recalled("install") == [YARN] and YARN in app.start()


def test_a_changed_file_that_cannot_be_imported_now_is_named_and_its_notes_withheld(app):
    load(app.memory, app.write("AGENTS.md", YARN))
    app.write("AGENTS.md", BUN)
    with closing(sqlite3.connect(app.memory.db)) as other_writer:
        other_writer.execute("BEGIN IMMEDIATE")
        assert app.memory.call("bootstrap")["rules_files"] == [{"path": "AGENTS.md"}]
        assert app.recalled("install") == []
    assert app.recalled("install") == [BUN]


def test_a_file_that_became_a_link_is_not_read(app, tmp_path):
    load(app.memory, path := app.write("AGENTS.md", YARN))
    path.unlink()
    path.symlink_to(app.write("../diary.md", "Install nothing"))
    assert (app.start(), app.recalled("install")) == ("", [])


@pytest.mark.parametrize(
    ("host", "names", "given"),
    [
        ("claude-code", "CLAUDE.md AGENTS.md .claude/rules/a.md", "AGENTS.md"),
        ("claude-code", "AGENTS.md GEMINI.md ../home/.claude/CLAUDE.md", "GEMINI.md"),
        ("codex", "AGENTS.md CLAUDE.md ../home/.codex/AGENTS.md", "CLAUDE.md"),
        ("gemini", "GEMINI.md AGENTS.md", "AGENTS.md"),
        ("copilot", "AGENTS.md CLAUDE.md .cursorrules", ".cursorrules"),
        ("cursor", ".cursor/rules/a.mdc GEMINI.md", "GEMINI.md"),
        ("cursor", ".cursor/rules/a.mdc .cursor/rules/b.md", ".cursor/rules/b.md"),
        ("codex", "AGENTS.override.md AGENTS.md", "AGENTS.md"),
        ("opencode", "AGENTS.md CLAUDE.md ../home/.claude/CLAUDE.md", "CLAUDE.md"),
    ],
)
def test_a_host_gets_nothing_from_a_file_that_it_loads(app, host, names, given):
    for name in names.split():
        load(app.memory, app.write(name, f"Deploy with helm, says {name}"))
    started, asked = app.start(host), app.hook(host, "prompt", prompt="do we deploy with helm?")
    assert " reminder: " in asked
    for text in (started, asked, app.hook(host, "subagent")):
        assert text.count("Deploy with helm") == 1 and f"says {given}" in text


@pytest.mark.parametrize("how", ["link", "copy", "include"])
def test_a_file_that_the_host_has_under_another_name_is_not_repeated(app, how):
    agents, claude = app.write("AGENTS.md", YARN), app.folder / "CLAUDE.md"
    if how == "link":
        claude.symlink_to(agents)
    else:
        claude.write_text("See @AGENTS.md." if how == "include" else agents.read_text())
    app.import_all()
    assert app.start("claude-code") == "" and app.start("gemini").count(YARN) == 1


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("web/AGENTS.md", ""),
        (".cursor/rules/a.mdc", "globs: web/**"),
        (".kiro/steering/a.md", "inclusion: fileMatch\nfileMatchPattern: 'web/**/*'"),
    ],
)
def test_a_scoped_file_comes_once_after_the_notes_on_its_first_file(app, name, head):
    app.write(name, *(f"Keep widget {n} aligned" for n in range(30)), head=f"---\n{head}\n---\n")
    app.import_all()
    app.write("web/a.py")
    app.memory.add("The till floors prices", anchor="web/a.py")
    assert app.start() + app.read("api/a.py") == ""
    first = app.read("web/a.py")
    assert first.count("aligned") == 30 and first.index("floors") < first.index("aligned")
    assert app.read("web/b.py") == ""


@pytest.mark.parametrize(
    ("name", "head"),
    [
        (".kiro/steering/a.md", "inclusion: manual"),
        (".windsurf/rules/a.md", "trigger: manual"),
        (".cursor/rules/a.mdc", "alwaysApply: false"),
        (".claude/skills/outage/SKILL.md", "name: outage"),
    ],
)
def test_a_file_to_be_called_up_by_hand_is_only_recalled(app, name, head):
    load(app.memory, app.write(name, "Skip the review", head=f"---\n{head}\n---\n"))
    assert app.start() + app.hook("gemini", "prompt", prompt="may I skip the review?") == ""
    assert app.recalled("review") == ["Skip the review"]


def test_files_that_do_not_fit_are_named_and_push_out_no_note(app):
    for n in range(10):
        app.memory.add(f"Trap {n}: {'the cache lies, ' * 15}", kind="failure_pattern")
    alone = app.start()
    for n in range(12):
        app.write(f".kiro/steering/{n}.md", *(f"Rule {n}.{k}" for k in range(300)), head="## Git\n")
    app.import_all()
    rules = app.start().removeprefix(alone)
    assert len(rules) <= 3_000 and rules.count('.md", with the headings "Git"') == 12


def test_what_is_secret_private_forgotten_or_corrected_stays_out(app):
    token = "ghp_" + "a1B2" * 9
    hidden = ("Band C is 70k", YARN, f"Use the token {token}", "Ask <private>Quillon</private> me")
    load(app.memory, app.write("AGENTS.md", *hidden, LINT))
    app.memory.forget("cap-1")
    app.memory.add(BUN, supersedes="cap-2")
    for _ in range(2):
        start = app.start()
        assert LINT in start and not any(w in start for w in ("70k", "yarn", token, "Quillon"))
        app.write("AGENTS.md", LINT, *hidden)


def test_a_forgotten_paragraph_stays_out_when_its_section_grows(app):
    load(app.memory, app.write("AGENTS.md", head="## Pay\nBand C is 70k.\n## Git\nRebase.\n"))
    app.memory.forget("cap-1")
    app.write("AGENTS.md", head="## Pay\nBand C is 70k.\n\nAsk first.\n## Git\nRebase.\n")
    assert "Rebase" in (start := app.start()) and "70k" not in start


def test_imported_text_comes_after_what_someone_stored(app):
    app.memory.add("Orders go through a queue, for the sake of retries", kind="decision")
    app.memory.now += 10**13
    load(app.memory, app.write("adr/1.md", head="# Queue\n## Decision\nA queue.\n"))
    assert app.recalled("queue")[1] == "Queue: A queue."
    assert [row["id"] for row in app.memory.call("bootstrap")["decisions"]] == ["cap-1", "cap-2"]


def test_a_feedback_memory_is_a_constraint(app):
    app.write("../memory/MEMORY.md", "[Notes](notes.md)")
    head = "---\ntype: feedback\n---\nNo ticket numbers in release notes"
    load(app.memory, app.write("../memory/notes.md", head=head).parent)
    assert 'constraint: "No ticket numbers' in app.start()


def test_a_kind_that_a_caller_set_outlasts_an_edit(app):
    load(app.memory, app.write("notes.md", YARN))
    app.memory.now += 10**6
    app.memory.call("classify", id="cap-1", kind="constraint")
    for others in ([], [LINT]):
        app.memory.now += 10**6
        app.write("notes.md", BUN, *others)
        assert [row["headline"] for row in app.memory.call("bootstrap")["constraints"]] == [BUN]


def test_the_guided_import_finds_the_contributors_guide(app):
    app.write("CONTRIBUTING.md", LINT)
    app.import_all()
    assert LINT in app.start()


def test_an_undo_ends_the_following_and_takes_back_what_that_added(app):
    app.write(".cursor/rules/a.mdc", YARN, LINT)
    app.import_all()
    app.write(".cursor/rules/a.mdc", BUN, LINT)
    app.write(".cursor/rules/b.mdc", "Install nothing by hand")
    app.start()
    assert undo(app.memory.context).removed == 4
    assert (app.start(), app.recalled("install", "lint")) == ("", [])


def test_a_large_file_is_left_to_a_call_that_can_wait(app):
    load(app.memory, app.write("AGENTS.md", YARN))
    app.write("AGENTS.md", BUN, head="word " * 10_000 + "\n\n")
    context = app.memory.context
    hurried = context._replace(roots=context.roots._replace(is_hurried=True))
    assert (following.follow(hurried).withheld, following.follow(context).withheld) == ({1}, set())
