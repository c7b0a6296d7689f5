"""Whatever is done in two projects, nothing leaks, nothing forgotten stays, and no rule is lost."""

import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from conformance.harness import Sandbox, store_bytes
from conformance.repositories import repository
from nmemory.exchange.folder_sync import sync_folder
from nmemory.exchange.selection import project_dump
from nmemory.gate import corrections
from nmemory.hooks import adapters
from nmemory.hooks.prompt_notes import at_prompt
from nmemory.hooks.session_start import at_start
from nmemory.importers import formats
from nmemory.importers.intake import ImportReport
from nmemory.records.errors import NMemoryError
from nmemory.records.times import DAY, timestamp
from nmemory.review.review_queue import ReviewQueue
from nmemory.store import old_copies, references
from nmemory.system.os_calls import HOME_VARIABLE
from nmemory.team import sharing
from tests.support import InProcess

PROJECTS = ("shop", "blog")
projects = st.sampled_from(PROJECTS)
kinds = st.sampled_from(["constraint", "constraint", "fact", "decision"])
# Which of the notes that a step could take.
picks = st.integers(0, 20)
with_notes = precondition(lambda self: self.live)


@dataclass(eq=False)
class Note:
    """What the model knows of a note. All say nearly the same, so that they conflict."""

    project: str
    mark: str
    kind: str | None = None
    is_global: bool = False
    id: str = ""
    is_current: bool = True
    is_forgotten: bool = False

    @property
    def text(self):
        return f"The staging server listens on port {self.mark}"


class TwoProjects(RuleBasedStateMachine):
    """Two repositories on a laptop's store, which syncs with a desktop's through a folder."""

    def __init__(self):
        super().__init__()
        self.sandbox = Sandbox(tempfile.mkdtemp())
        self.folder = self.sandbox.root / "synced"
        self.notes, self.tops, self.callers = [], {}, {}
        home = {HOME_VARIABLE: str(self.sandbox.home)}
        for name in PROJECTS:
            self.tops[name] = repository(self.sandbox, name, f"https://git.example/acme/{name}")
            self.callers[name] = InProcess(self.sandbox.db, "auto", cwd=self.tops[name], **home)
            sharing.set_trust(self.callers[name].context, is_trusted=True)
        self.desktop = InProcess(self.sandbox.root / "desktop" / "memory.sqlite3")
        self.snapshot = None

    def teardown(self):
        for caller in (*self.callers.values(), self.desktop):
            caller.close()
        shutil.rmtree(self.sandbox.root, ignore_errors=True)

    @property
    def live(self):
        return [note for note in self.notes if note.id and not note.is_forgotten]

    def pick(self, number, current=False):
        notes = [note for note in self.live if note.is_current or not current] or [None]
        return notes[-1 - number % len(notes)]

    def new_note(self, project, **facts):
        self.notes.append(Note(project, f"{len(self.notes) + 100}735190817", **facts))
        return self.notes[-1]

    @initialize()
    def start(self):
        for project in PROJECTS:
            self.remember(project, "constraint", is_global=False, has_topic=False)
        self.sync()

    @rule(project=projects, kind=kinds, is_global=st.booleans(), has_topic=st.booleans())
    def remember(self, project, kind, is_global, has_topic):
        note = self.new_note(project, kind=kind, is_global=is_global)
        scope = "global" if is_global else "project"
        topic = f"t{len(self.notes)}" if has_topic else None
        note.id = self.callers[project].add(note.text, kind=kind, scope=scope, topic=topic)

    @with_notes
    @rule(
        number=picks,
        way=st.sampled_from(["supersedes", "edge", "known text"]),
        flaw=st.sampled_from([None, None, None, "archived", "expires"]),
    )
    def correct(self, number, way, flaw):
        if not (old := self.pick(number, current=True)):
            return
        new, caller = self.new_note(old.project, is_global=old.is_global), self.callers[old.project]
        ends = {"valid_to": timestamp(caller.now + DAY)} if flaw == "expires" else {}
        new.is_current = not flaw or (way, flaw) == ("supersedes", "archived")
        if way != "supersedes":
            scope = "global" if old.is_global else "project"
            new.id = caller.add(new.text, kind="fact", scope=scope, **ends)
            if flaw == "archived":
                caller.call("classify", id=new.id, tier="archived")
        if way == "edge":
            edge = {"from": new.id, "kind": "supersedes", "to": old.id}
            is_done = not caller.raw("relate", edge)[1]
        else:
            row = caller.offer(new.text, supersedes=old.id, **ends)
            new.id, is_done = row.get("id", new.id), row["status"] != "rejected"
        assert is_done or (flaw and old.kind == "constraint")
        if is_done:
            new.kind, old.is_current = old.kind, False
            new.is_current |= old.kind == "constraint"

    @with_notes
    @rule(number=picks)
    def capture_again_as_a_fact(self, number):
        if note := self.pick(number, current=True):
            self.callers[note.project].add(note.text, kind="fact")

    @with_notes
    @rule(number=picks)
    def archive(self, number):
        if note := self.pick(number, current=True):
            self.callers[note.project].call("classify", id=note.id, tier="archived")
            note.is_current = False

    @with_notes
    @rule(number=picks)
    def quote(self, number):
        note = self.pick(number)
        caller = self.callers[note.project]
        caller.call("session_start")
        caller.call("transcript", turns=[{"role": "user", "text": f"Mind this: {note.text}."}])
        caller.call("outcome", description=note.text, actor="ci")
        caller.call("session_finish", summary=f"{note.text}, we found")

    @with_notes
    @rule(number=picks)
    def forget(self, number):
        note = self.pick(number)
        self.callers[note.project].forget(note.id)
        note.is_forgotten, note.is_current = True, False

    @rule(project=projects, name=st.sampled_from(["AGENTS.md", "notes.md"]))
    def import_a_line(self, project, name):
        note, caller, path = (
            self.new_note(project),
            self.callers[project],
            self.tops[project] / name,
        )
        with path.open("a") as file:
            file.write(f"- {note.text}\n")
        formats.load(caller.context.as_import(), path, "markdown", ImportReport())
        (note.id,) = caller.found(note.mark)

    @with_notes
    @rule(number=picks, project=projects)
    def share(self, number, project):
        with suppress(NMemoryError):
            sharing.share(self.callers[project].context, [self.pick(number).id])

    @with_notes
    @rule(number=picks)
    def reach_into_the_other_project(self, number):
        note = self.pick(number)
        (stranger,) = (caller for name, caller in self.callers.items() if name != note.project)
        if not note.is_global:
            stranger.error("forget", id=note.id, mode="purged", reason="a mistyped id")
            stranger.error("classify", id=note.id, tier="archived")

    @rule()
    def sync(self):
        laptop = self.callers["shop"]
        for caller in (laptop, self.desktop, laptop):
            self.snapshot = self.folder / sync_folder(caller.context, str(self.folder)).own
        theirs = b"".join(map(Path.read_bytes, self.folder.iterdir()))
        self.assert_forgotten(theirs + store_bytes(self.desktop.db))

    @rule()
    def let_days_pass(self):
        for caller in (*self.callers.values(), self.desktop):
            caller.now += 2 * DAY

    @invariant()
    def no_surface_shows_another_projects_text(self):
        for project, caller in self.callers.items():
            hidden = [n for n in self.notes if n.project != project and not n.is_global]
            for name, shown in surfaces(caller, [note.id for note in self.live]):
                assert not [n for n in hidden if n.mark in str(shown)], f"{name} leaks"

    @invariant()
    def no_file_holds_forgotten_text(self):
        self.assert_forgotten(store_bytes(self.sandbox.db) + self.snapshot.read_bytes())

    def assert_forgotten(self, data):
        kept = [note for note in self.notes if note.is_forgotten and note.mark.encode() in data]
        assert not kept, "forgotten text remains"

    @invariant()
    def no_constraint_has_left_the_briefing(self):
        for project, caller in self.callers.items():
            briefed = json.dumps(caller.call("bootstrap").get("constraints"))
            rules = [note for note in self.live if note.kind == "constraint" and note.is_current]
            due = [note for note in rules if note.project == project or note.is_global]
            assert not [note for note in due if note.mark not in briefed], "a constraint is gone"


def surfaces(caller, ids):
    """Yields the name and the output of each way to see notes from a caller's project."""
    context, question = caller.context, "which port does the staging server listen on"
    for tool, arguments in [
        *((tool, {}) for tool in ("list", "digest", "bootstrap", "export", "outcome")),
        *(("visual", {"view": view}) for view in ("relations", "tiers")),
        *(("get", {"id": name}) for name in ids),
        ("traverse", {"id": ids[-1] if ids else "cap-1", "suggest": True}),
        ("consolidate", {}),
        ("retrieve", {"question": question, "include_transcripts": True}),
    ]:
        yield tool, caller.raw(tool, arguments)
    yield "a session's start", at_start(context, set(), adapters.named()).text
    yield "a prompt", at_prompt(context, question, set()).text
    yield "review", ReviewQueue(context, context.default_fence).listed(50).reply()
    with context.store.read() as tx:
        dump = project_dump(context, tx, context.project).records
    yield "the dump", dump


@pytest.mark.parametrize(
    ("examples", "steps"), [(4, 8), pytest.param(40, 16, marks=pytest.mark.long)]
)
def test_the_rules_hold_after_every_step(examples, steps):
    # Shrinking would take many minutes, and the steps are few enough to read.
    chosen = settings(max_examples=examples, stateful_step_count=steps, phases=[Phase.generate])
    run_state_machine_as_test(TwoProjects, settings=chosen)


@pytest.fixture
def machine():
    started = TwoProjects()
    started.start()
    yield started
    started.teardown()


def test_a_leak_is_noticed(machine, monkeypatch):
    machine.remember("blog", "constraint", is_global=True, has_topic=False)
    machine.no_surface_shows_another_projects_text()
    monkeypatch.setattr(references, "in_reach", lambda tx, capsule: True)
    with pytest.raises(AssertionError, match="leaks"):
        machine.no_surface_shows_another_projects_text()


def test_forgotten_text_that_stays_is_noticed(machine, monkeypatch):
    monkeypatch.setattr(old_copies, "erase_in_snapshots", lambda store: [])
    machine.forget(0)
    with pytest.raises(AssertionError, match="forgotten text remains"):
        machine.no_file_holds_forgotten_text()


def test_a_lost_constraint_is_noticed(machine, monkeypatch):
    monkeypatch.setattr(corrections, "_inherit", lambda *arguments: None)
    machine.correct(0, "supersedes", flaw=None)
    with pytest.raises(AssertionError, match="a constraint is gone"):
        machine.no_constraint_has_left_the_briefing()
