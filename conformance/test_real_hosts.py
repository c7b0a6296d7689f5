"""After `nmemory init`, what five real agent hosts send to a model. The model is a mock."""

import json
import re
import subprocess

import pytest

from conformance import real_hosts
from conformance.harness import Sandbox
from conformance.repositories import repository
from nmemory.hooks import adapters
from tests.hooks.test_budget import fifty_notes

pytestmark = pytest.mark.long

RULE = "Never deploy on a Friday"
PORT = "Staging listens on port 8443"
ON_FILE = "The retry limit is three since the gateway bans a fourth"
ASKED = "Which port does staging listen on?"
BIRDS = dict(zip(real_hosts.HOSTS, ("heron", "plover", "osprey", "dunlin", "curlew"), strict=True))
# Where hosts keep their transcripts, and how many prompts the test gives each.
TRANSCRIPTS = {
    ".claude/projects": 2,
    ".codex/sessions": 1,
    ".gemini/tmp": 1,
    ".copilot/session-state": 1,
}
# Where each host has its hook for before a command.
BEFORE_A_COMMAND = {
    ".claude/settings.json": "PreToolUse",
    ".codex/hooks.json": "PreToolUse",
    ".gemini/settings.json": "BeforeTool",
    ".copilot/hooks/nmemory.json": "preToolUse",
    ".copilot/hooks/nmemory-vscode.json": "PreToolUse",
}


def fact_of(host):
    return f"The {BIRDS[host]} service keeps its logs for nine days"


class Machine:
    """A HOME where `init` has run, and a repository with three notes."""

    def __init__(self, root, commands, kinds):
        self.sandbox = sandbox = Sandbox(root)
        del sandbox.env["NMEMORY_DB"]
        sandbox.cwd = repository(sandbox, "api")
        self.file = sandbox.cwd / "retry.py"
        self.hosts = {kind: kind(commands, sandbox.home, sandbox.cwd) for kind in kinds}
        for host in self.hosts.values():
            host.set_up()
        # Copilot CLI runs VS Code's hooks too, and must not get each text twice.
        names = [*(kind.name for kind in kinds), "vscode"]
        sandbox.run("init", *(f"--host={name}" for name in names))
        self.restore_file()
        sandbox.run("remember", RULE, "--kind", "constraint")
        sandbox.run("remember", PORT)
        sandbox.run("remember", ON_FILE, "--anchor", "retry.py:1")

    def restore_file(self):
        self.file.write_text("LIMIT = 3\n")


@pytest.fixture(autouse=True)
def needs_a_namespace():
    if subprocess.run([*real_hosts.ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("a real host runs only in a network namespace, and none can be made here")


def check_session(machine, host, sought):
    """It reads a file twice, edits it, stores a fact, and recalls one that it was not shown."""
    machine.restore_file()
    script = [
        host.read(machine.file),
        host.read(machine.file),
        host.edit(machine.file, "LIMIT = 3", "LIMIT = 5"),
        host.ours("ingest", content=fact_of(type(host)), source="user", anchor="a conversation"),
        host.ours("retrieve", terms=[sought.split()[1]]),
        *host.delegate(),
    ]
    first, read, reread, edited, stored, recalled, *later = host.run(ASKED, script)
    assert "memory_retrieve" in json.dumps(json.loads(first)["tools"]), host.name
    assert [first.count(note) for note in (RULE, PORT, ON_FILE)] == [1, 1, 0], host.name
    assert read.count(ON_FILE) == reread.count(ON_FILE) == 1, host.name
    assert [it.count("cap-3 changed") for it in (reread, edited)] == [0, 1], host.name
    assert [it.count(sought) for it in (stored, recalled)] == [0, 1], host.name
    if host.delegate():
        subagents = [it for it in later if "constraints: 1 note" in it]
        assert {(it.count(RULE), it.count(PORT)) for it in subagents} == {(1, 0)}, host.name


def check_transcripts(machine):
    """An import gives what was said, and nothing of hooks, subagents or the fork's copies."""
    sandbox = machine.sandbox
    for folder, prompts in TRANSCRIPTS.items():
        reply = sandbox.json("import", sandbox.home / folder)
        read = (
            sandbox.json("call", "memory_transcript", json.dumps({"session_id": it}))
            for it in reply["sessions"]
        )
        said = [(turn["role"], turn["text"]) for it in read for turn in it["turns"]]
        assert said == [("user", ASKED), ("assistant", "Done.")] * prompts, folder
        assert sandbox.json("import", sandbox.home / folder)["captured"] == 0, folder


def test_every_host_gets_its_notes_and_those_that_another_stored(tmp_path):
    machine = Machine(tmp_path, real_hosts.installed(), real_hosts.HOSTS)
    sought = "The gull service has no logs"
    machine.sandbox.run("remember", sought)
    for kind, host in machine.hosts.items():
        check_session(machine, host, sought)
        sought = fact_of(kind)
    findings = machine.sandbox.json("doctor", "--json")["findings"]
    ran = {it["subject"] for it in findings if it["detail"].startswith("last ran")}
    assert ran == {f"{kind.name} hooks" for kind in real_hosts.HOSTS}

    # Back in the first host, a fork of its session is told the news, and only reminded.
    (forked,) = machine.hosts[real_hosts.ClaudeCode].run(ASKED, [], "--continue", "--fork-session")
    assert "others added 4 notes" in forked
    news = map(fact_of, real_hosts.HOSTS[1:])
    assert {forked.count(note) for note in (RULE, *news)} == {1}
    assert (forked.count(PORT), forked.count("cap-2 reminder")) == (2, 1)

    check_transcripts(machine)


@pytest.fixture(params=real_hosts.HOSTS, ids=lambda kind: kind.name)
def alone(request, tmp_path):
    """A machine with one host, and that host."""
    machine = Machine(tmp_path, real_hosts.installed(), [request.param])
    return machine, machine.hosts[request.param]


def test_a_correction_is_stored_and_comes_back_at_its_command_and_its_error(alone):
    machine, host = alone
    pnpm, seed = "This repository uses pnpm", "The fixtures come from the seed script"
    machine.sandbox.run("remember", seed, "--when", "No such file or directory")
    script = [
        host.ours("ingest", content=pnpm, source="user", anchor="a chat", when=["npm install"]),
        host.shell("echo npm install"),
        host.shell("echo npm install; ls fixtures"),
        host.shell("cat retry.py"),
        host.shell("sed -i s/3/5/ retry.py"),
        host.ours("mark", id="cap-3", verdict="still_true", anchor="retry.py:1"),
    ]
    first, stored, ran, failed, read, edited, _ = host.run(
        "I told you before: use pnpm. Remember that.", script, *host.allowing_shell
    )
    assert first.count("stated a lasting rule") == 1
    assert [request.count("- cap-5") for request in (stored, ran, failed)] == [0, 1, 1]
    assert [request.count(seed) for request in (ran, failed)] == [0, 1]
    assert [request.count(ON_FILE) for request in (failed, read)] == [0, 1]
    assert [request.count("cap-3 changed") for request in (read, edited)] == [0, 1]
    (settled,) = machine.sandbox.json("recall", "--json", "--path", "retry.py")["results"]
    assert settled["anchor_drift"] == "unchanged"


def test_an_edit_of_one_tied_place_names_the_other(alone):
    machine, host = alone
    (host.cwd / "deploy.yml").write_text("retries: 3\n")
    tied = ("--anchor", "retry.py:1", "--also-at", "deploy.yml:1")
    machine.sandbox.run("remember", "The two limits must agree", *tied)
    script = [host.read(machine.file), host.edit(machine.file, "LIMIT = 3", "LIMIT = 5")]
    _, read, edited = host.run("Hello", script)
    assert "not changed with it" not in read
    assert re.search(r"not changed with it: \W+deploy.yml:1", edited)


def test_a_guarded_command_does_not_run_unasked(alone):
    machine, host = alone
    machine.sandbox.run("remember", "The marker starts a release", "--when", "touch marker")
    machine.sandbox.run("guard", "cap-4")
    script = [host.shell("touch other"), host.shell("touch marker")]
    # With nobody to ask, Gemini CLI waits, and the others refuse.
    waits = host.name == "gemini"
    *_, last = host.run("Hello", script, *host.allowing_shell, waits=waits)
    assert waits or "The marker starts a release" in last
    assert (host.cwd / "other").exists()
    assert (host.cwd / "marker").exists() != adapters.named(host.name).can_ask


@pytest.mark.parametrize("alone", real_hosts.HOSTS[:4], ids=lambda kind: kind.name, indirect=True)
def test_a_command_runs_though_the_hook_before_it_cannot_start(alone):
    _, host = alone
    for file, event in BEFORE_A_COMMAND.items():
        if (host.home / file).exists():
            before, rest = (host.home / file).read_text().split(f'"{event}"')
            host.save(file, f'{before}"{event}"{rest.replace("nmemory hook", "gone hook", 1)}')
    host.run("Hello", [host.shell("touch marker")], *host.allowing_shell)
    assert (host.cwd / "marker").exists()


def test_claude_codes_first_request_has_at_most_11000_characters_of_ours(tmp_path):
    commands = real_hosts.installed(["@anthropic-ai/claude-code"])
    machine = Machine(tmp_path, commands, [real_hosts.ClaudeCode])
    sandbox, host = machine.sandbox, machine.hosts[real_hosts.ClaudeCode]
    sandbox.run("call", "--project", "auto", "memory_ingest", json.dumps({"items": fifty_notes()}))
    (with_ours,) = host.run("Hello", [])
    sandbox.run("init", "--undo")
    (without,) = host.run("Hello", [])
    assert all(text in with_ours for text in (RULE, "memory_ingest", "Memory between sessions"))
    assert "nMEMORY: " not in with_ours and "memory_ingest" not in without

    def size(request):
        return len(json.dumps(json.loads(request), ensure_ascii=False, separators=(",", ":")))

    print(f"nMEMORY adds {size(with_ours) - size(without):,} characters")
    assert size(with_ours) - size(without) <= 11_000
