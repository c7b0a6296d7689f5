"""Notes at shell commands and their errors, guards, and the files that a command touches."""

import json
import re

import pytest

from conformance.harness import store_bytes
from nmemory.hooks import adapters, dispatch, prompt_notes, session_history, shell_files
from nmemory.install import entries, known_hosts
from nmemory.records.errors import NMemoryError
from nmemory.review import owner_verbs

PNPM = "This repository uses pnpm"
RULE = "Never deploy on a Friday"
# Each host's shell, its events before and after, and what it sends after a failure.
SHELLS = {
    "claude-code": ("Bash", "PreToolUse", "PostToolUseFailure", {"error": "Exit code 1\nOUT"}),
    "codex": ("Bash", "PreToolUse", "PostToolUse", {"tool_response": "OUT\n"}),
    "vscode": ("run_in_terminal", "PreToolUse", "PostToolUse", {"tool_response": "OUT"}),
    "opencode": ("bash", None, "tool", {"error": "OUT"}),
    "gemini": (
        *("run_shell_command", "BeforeTool", "AfterTool"),
        {"tool_response": {"llmContent": "Output: OUT\nExit Code: 1\nProcess Group PGID: 4"}},
    ),
    "copilot": (
        *("bash", "preToolUse", "postToolUse"),
        {"toolResult": {"textResultForLlm": "OUT\n<shellId: 1 completed with exit code 10>"}},
    ),
    "cursor": (
        *("Shell", "beforeShellExecution", "postToolUse"),
        {"tool_output": '{"exitCode": 1, "stdout": "OUT"}'},
    ),
}


@pytest.fixture
def send(memory):
    memory.connection.settings = memory.connection.settings._replace(caller="hook")

    def reply(name, sent):
        host = adapters.named(name)
        event = host.read_event(sent)
        if not dispatch.needs_store(event, False):
            return ""
        output = dispatch.answer(memory.context, event, host)
        session_history.save(memory.context, event, host, output)
        return host.reply(event, output)

    return reply


@pytest.fixture
def run(send, tmp_path):
    """Returns what the hook says before and after a command that fails with this output."""

    def both(command, output="", host="claude-code"):
        tool, before, after, result = SHELLS[host]
        result = json.loads(json.dumps(result).replace("OUT", json.dumps(output)[1:-1]))
        replies = []
        for name, more in ((before, {}), (after, result)):
            sent = {"hook_event_name": name, "session_id": "s", "tool_name": tool}
            sent["tool_input"] = {"command": command}
            if host == "copilot":
                sent = {"sessionId": "s", "toolName": tool, "toolArgs": {"command": command}}
            elif name == "beforeShellExecution":
                sent = {"hook_event_name": name, "conversation_id": "s", "command": command}
            replies.append(send(host, sent | more | {"cwd": str(tmp_path)}) if name else "")
        return replies

    return both


def ids(replies):
    return re.findall(r"(?:\\n|\n)- (cap-\d+)", "".join(replies))


@pytest.mark.parametrize("host", SHELLS)
def test_a_note_comes_once_at_its_command_error_or_file(memory, run, host, tmp_path):
    (tmp_path / "retry.py").write_text("LIMIT = 3\n")
    at_command = memory.add(PNPM, when=["npm install"])
    at_error = memory.add("Start the database first", when=["ECONNREFUSED"])
    at_file = memory.add("The gateway bans a fourth try", anchor="retry.py:1")
    assert run("ls", "no such file", host) == ["", ""]
    assert ids(run("npm install zeppelin", "", host)) == [at_command]
    assert ids(run("npm test", "Error: ECONNREFUSED zeppelin", host)) == [at_error]
    assert run("npm install", "ECONNREFUSED", host) == ["", ""]
    assert ids(run("cat retry.py", "", host)) == [at_file]
    (tmp_path / "retry.py").write_text("LIMIT = 5\n")
    assert f"{at_file} changed" in run("sed -i s/3/5/ retry.py", "", host)[1]
    assert b"zeppelin" not in store_bytes(memory.context.store.path)


@pytest.mark.parametrize(
    ("host", "result"),
    [
        ("claude-code", {"hook_event_name": "PostToolUse", "tool_response": {"stdout": "E42"}}),
        ("gemini", {"tool_response": {"llmContent": "Output: E42\nProcess Group PGID: 4"}}),
        ("copilot", {"toolResult": {"textResultForLlm": "E42\n<completed with exit code 0>"}}),
        ("cursor", {"tool_output": '{"exitCode": 0, "stdout": "E42"}'}),
    ],
)
def test_the_output_of_a_command_that_worked_is_not_read(host, result):
    tool, _, after, _ = SHELLS[host]
    sent = {"hook_event_name": after, "tool_name": tool, "tool_input": {"command": "ls"}}
    assert adapters.named(host).read_event(sent | result).failure == ""


@pytest.mark.parametrize(
    ("trigger", "text", "matches"),
    [
        ("npm install", "cd web&&npm  \\\n install;", True),
        ("npm install", "pnpm install", False),
        ("npm install", "npm installer", False),
        ("push --force", "git push --force-with-lease", False),
        ("drop table", "psql -c 'DROP TABLE users'", True),
        ("a.*z", "abcz", False),
        ("error TS2307:", "\x1b[91merror\x1b[0m TS2307:x", True),
        ("找不到模块", "错误找不到模块了", True),
        pytest.param("E42", "ok\n" * 99_999 + "E42", True, id="long"),
    ],
)
def test_a_trigger_is_literal_and_whole(memory, run, trigger, text, matches):
    memory.add(PNPM, when=[trigger])
    assert bool(ids(run("make", text))) == matches


def test_only_current_notes_of_this_project_come_and_the_briefing_does_not_count(memory, send, run):
    old = memory.add("Use yarn", when=["npm"], kind="constraint")
    new = memory.add(PNPM, supersedes=old)
    memory.add("Use bun", when=["npm"], project_id="other")
    memory.add("Use deno", when=["npm"], staged=True)
    owner_verbs.mute(memory.context, [memory.add("Use nothing", when=["npm"])], False)
    assert PNPM in send("claude-code", {"hook_event_name": "SessionStart", "session_id": "s"})
    assert ids(run("npm i")) == [new]
    memory.call("classify", id=new, when=[])
    assert "when" not in memory.call("get", id=new)


@pytest.mark.parametrize("host", SHELLS)
def test_a_guard_asks_every_time_where_the_host_can(memory, run, host):
    old = memory.add("Do not use npm", when=["npm install"])
    owner_verbs.guard(memory.context, [old], False)
    new = memory.add(PNPM, supersedes=old)
    for _ in range(2):
        before, after = run("npm install", "", host)
        assert ('"ask"' in before and PNPM in before) == (host not in ("codex", "opencode"))
        assert '"ask"' not in after and not re.search("allow|deny|block", before)
    owner_verbs.guard(memory.context, [new], True)
    assert run("npm install", "", host) == ["", ""]


def test_a_guard_needs_a_command(memory):
    with pytest.raises(NMemoryError, match="names no command"):
        owner_verbs.guard(memory.context, [memory.add(PNPM)], False)


@pytest.mark.parametrize(
    "when",
    [[""], ["*"], ["a"], ["a\nb"], ["x" * 201], ["ls"] * 9, ["<private>db</private> down"]],
)
def test_a_bad_trigger_is_refused(memory, when):
    assert "when" in memory.error("classify", id=memory.add(PNPM), when=when)["message"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ls a.py; nl -ba 'b c.py' | head -3", {"b c.py": False}),
        ("cd src && cat a.py", {"src/a.py": False}),
        ("(cd src; tail a.py)\nhead b\\ c.py", {"src/a.py": False, "b c.py": False}),
        ("cd missing; LC_ALL=C grep -n '>' a.py 2>/dev/null", {"a.py": False}),
        ("sed -n '1,5p;9p' src/*.py 2>&1 # a.py", {"src/a.py": False}),
        ("sed -Ei.bak 's/a|b/c/' a.py", {"a.py": True}),
        ("perl -pi -e 's/a/b/' a.py", {"a.py": True}),
        ("cat > a.py <<'E'\ncat src/a.py\nE\ncat 'b c.py'", {"a.py": True, "b c.py": False}),
        ("echo 'cat a.py' | sudo tee -a src/a.py", {"src/a.py": True}),
        ("pytest a.py; cat \0 '", {}),
    ],
)
def test_the_files_of_a_command(tmp_path, command, expected):
    (tmp_path / "src").mkdir()
    for name in ("a.py", "b c.py", "src/a.py"):
        (tmp_path / name).touch()
    top = tmp_path.as_posix()
    assert shell_files.files_of(command, top) == {f"{top}/{k}": v for k, v in expected.items()}


@pytest.mark.parametrize("folder", ["api", "..", "../api"])
def test_a_cd_that_the_host_has_followed_is_not_made_twice(tmp_path, folder):
    (tmp_path / "api/api").mkdir(parents=True)
    for name in ("a.py", "api/a.py", "api/api/a.py"):
        (tmp_path / name).touch()
    here = (tmp_path / "api").as_posix()
    assert list(shell_files.files_of(f"cd {folder} && cat a.py", here, True)) == [f"{here}/a.py"]


@pytest.mark.parametrize(("host", "again"), [("gemini", 1), ("copilot", 1), ("codex", 0)])
def test_a_resume_is_briefed_where_the_host_drops_the_briefing(memory, send, host, again):
    memory.add(RULE, kind="constraint")
    start = {"hook_event_name": "SessionStart", "session_id": "s"}
    assert RULE in send(host, start | {"source": "startup"})
    assert send(host, start | {"source": "resume"}).count(RULE) == again


def test_after_a_compaction_with_no_start_all_comes_once_more(memory, send, run):
    rule, note = memory.add(RULE, kind="constraint"), memory.add(PNPM, when=["npm"])
    prompt = {"sessionId": "s", "prompt": "go on"}
    assert ids([send("copilot", {"sessionId": "s", "source": "new"})]) == [rule]
    for _ in range(2):
        assert ids(run("npm i", host="copilot")) == [note]
        assert send("copilot", {"sessionId": "s", "trigger": "auto"}) == ""
        assert ids([send("copilot", prompt), send("copilot", prompt)]) == [rule]


def test_init_adds_the_shell_to_an_earlier_hook_and_a_lost_program_stops_no_command(monkeypatch):
    monkeypatch.setenv("HOME", "/nowhere")
    (host,) = known_hosts.chosen(["gemini"])
    handler = {"type": "command", "command": "nmemory hook --host gemini"}
    data = {"hooks": {"AfterTool": [{"matcher": "read_file|replace", "hooks": [handler]}]}}
    server = entries.add_server(host, data, entries.Launch("nmemory"))
    for _ in range(2):
        entries.add_hooks(host.adapter, server, False, None, data)
        assert "run_shell_command" in data["hooks"]["AfterTool"][0]["matcher"]
        (before,) = entries.our_handlers(data, "BeforeTool")
        assert before["command"] == "nmemory hook --host gemini --project auto; exit 0"


@pytest.mark.parametrize(
    ("prompt", "asks"),
    [
        ("I told you before: use pnpm. Remember that.", True),
        ("From now on, write commit messages in English", True),
        ("No, I’ve already told you not to touch the lock file!", True),
        ("Fix the test. And never push to main.", True),
        ("Please remember: staging is read-only", True),
        ("How many times do I have to tell you?", True),
        ("Do you remember that bug in the parser?", False),
        ("Add a remember me checkbox", False),
        ("The workers always use the old pool", False),
        ('Change the banner to "From now on, prices include tax"', False),
        ("Why does this fail?\n```\n# Remember that x is None\nx.y()\n```", False),
    ],
)
def test_a_lasting_rule_gets_one_line_that_asks_for_a_note(send, prompt, asks):
    assert prompt_notes.request_to_store(prompt).count("\n") == asks
    reply = send("claude-code", {"hook_event_name": "UserPromptSubmit", "prompt": prompt})
    assert ("memory_ingest" in reply) == asks
