"""`nmemory init` and `nmemory doctor`, under a scratch HOME."""

import json
import shlex
import stat
import tomllib

import pytest

from conformance.harness import NMEMORY, Server, at_instant
from conformance.repositories import repository
from nmemory.system.os_calls import IS_WINDOWS
from tests import needs

ENTRY = {"command": NMEMORY, "args": ["--project", "auto", "--brief", "--tools", "core"]}
CURSOR = ".cursor/mcp.json"
APPS = "AppData/Roaming" if IS_WINDOWS else ".config"
GOOSE = f"{APPS}/Block/goose/config" if IS_WINDOWS else ".config/goose"
FILES = {
    ".claude.json": "mcpServers",
    f"{APPS}/Claude/claude_desktop_config.json": "mcpServers",
    CURSOR: "mcpServers",
    f"{APPS}/Code/User/mcp.json": "servers",
    ".codex/config.toml": "mcp_servers",
    ".gemini/settings.json": "mcpServers",
    ".codeium/windsurf/mcp_config.json": "mcpServers",
    ".cline/data/settings/cline_mcp_settings.json": "mcpServers",
    ".copilot/mcp-config.json": "mcpServers",
    f"{APPS}/zed/settings.json": "context_servers",
    ".kiro/settings/mcp.json": "mcpServers",
    ".config/amp/settings.json": "amp.mcpServers",
}
WITH_HOOKS = 6


@pytest.fixture(autouse=True)
def usual_store(sandbox):
    del sandbox.env["NMEMORY_DB"]


def save(sandbox, name, content):
    path = sandbox.home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def load(sandbox, name):
    # A trailing comma in a value that `init` does not change stays there.
    text = (sandbox.home / name).read_text("utf-8-sig").replace(",]", "]")
    return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)


def files(sandbox):
    return {path: path.read_bytes() for path in sandbox.home.rglob("*") if path.is_file()}


def findings(sandbox, *args, **options):
    found = sandbox.json("doctor", "--json", *args, **options)["findings"]
    assert all(finding.get("remedy") for finding in found if finding["status"] != "ok")
    return {(finding["subject"], finding["status"]): finding for finding in found}


def test_every_host_is_found_registered_once_and_left_as_it_was(sandbox):
    for name in (*FILES, ".claude/settings.json"):
        (sandbox.home / name).parent.mkdir(parents=True, exist_ok=True)
    assert sandbox.run("init", "--dry-run").out.count("would add") == len(FILES) + WITH_HOOKS
    assert not files(sandbox)
    assert "AGENTS.md" in sandbox.run("init").out
    for name, table in FILES.items():
        assert ENTRY.items() <= load(sandbox, name)[table]["nmemory"].items()
    registered = files(sandbox)
    assert sandbox.run("init").out.count("in place") == len(FILES) + WITH_HOOKS
    assert {status for subject, status in findings(sandbox) if subject != "command"} == {"ok"}
    assert files(sandbox) == registered
    sandbox.run("init", "--undo")
    assert not files(sandbox)


def test_the_registered_commands_work_with_none_of_the_shells_variables(sandbox):
    folder = repository(sandbox, "api")
    sandbox.run("init", "--host", "claude-code", env={"NMEMORY_DB": "my store/m.sqlite3"})
    entry = load(sandbox, ".claude.json")["mcpServers"]["nmemory"]
    told = {"CLAUDE_PROJECT_DIR": str(folder)}
    server = Server(sandbox, *entry["args"], command=[entry["command"]], env=told)
    server.add("Never push on Fridays", kind="constraint")
    server.close()
    assert (sandbox.cwd / "my store/m.sqlite3").exists()
    (group,) = load(sandbox, ".claude/settings.json")["hooks"]["SessionStart"]
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)})
    done = sandbox.run(group["hooks"][0]["command"], command=("sh", "-c"), input=event)
    assert "Never push on Fridays" in done.out


@pytest.mark.parametrize(
    "saved",
    [
        b'\xef\xbb\xbf{\r\n\t"mcpServers": {},\r\n\t"name": "\xc5\x81"\r\n}\r\n',
        b'{"url": "https://a/*b*/", "half": "\\ud83d", "big": 123456789012345678901, "x": [1.5,],}',
        b'{"mcpServers": null}',
        b" \n",
        b"",
    ],
)
def test_a_file_keeps_its_settings_and_form_and_undo_restores_its_bytes(sandbox, saved):
    real = save(sandbox, "dotfiles/cursor.json", saved)
    real.chmod(0o640)
    link = sandbox.home / CURSOR
    link.parent.mkdir()
    link.symlink_to(real)
    sandbox.run("init")
    bare = saved.replace(b",]", b"]").replace(b",}", b"}").strip() or b"{}"
    assert load(sandbox, CURSOR) == {**json.loads(bare), "mcpServers": {"nmemory": ENTRY}}
    for mark in (b"\xef\xbb\xbf", b"\r\n\t", b"\xc5\x81"):
        assert (mark in real.read_bytes()) == (mark in saved)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert link.with_name("mcp.json.nmemory-backup").read_bytes() == saved
    sandbox.run("init", "--undo")
    assert link.is_symlink() and real.read_bytes() == saved


@pytest.mark.parametrize(
    ("saved", "mode", "cause"),
    [
        (b'{"a": 1, "a": 2}', 0o600, "twice"),
        (b'{\n"a": }', 0o600, "line 2"),
        (b'{"mcpServers": []}', 0o600, "not a table"),
        (b"[]", 0o600, "JSON object"),
        ("{}".encode("utf-16"), 0o600, "UTF-8"),
        (b"{}", 0o444, "read-only"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_gets_a_snippet(sandbox, saved, mode, cause):
    save(sandbox, CURSOR, saved).chmod(mode)
    save(sandbox, ".gemini/settings.json", {})
    out = sandbox.run("init", status=1).out
    assert cause in out
    snippet, _ = json.JSONDecoder().raw_decode(out.partition("Add this:")[2].lstrip())
    assert snippet == {"mcpServers": {"nmemory": ENTRY}}
    assert list((sandbox.home / ".cursor").glob("*mcp.json*")) == [sandbox.home / CURSOR]
    assert (sandbox.home / CURSOR).read_bytes() == saved
    assert "nmemory" in load(sandbox, ".gemini/settings.json")["mcpServers"]


def test_a_snippet_keeps_what_the_entry_had(sandbox):
    older = {"command": "nmemory", "args": ["--db", "/mine"]}
    save(sandbox, CURSOR, {"mcpServers": {"nmemory": older}}).chmod(0o444)
    out = sandbox.run("init", status=1).out
    assert '"/mine"' in out and "nmemory project use default" in out


def test_an_entry_pasted_among_comments_counts_as_registered(sandbox):
    save(sandbox, CURSOR, b"// mine\n" + json.dumps({"mcpServers": {"nmemory": ENTRY}}).encode())
    assert "in place" in sandbox.run("init").out


@pytest.mark.parametrize(
    "saved",
    [
        b'# mine\r\nmodel = "o"  # why\r\n\r\n[mcp_servers.a]\r\ncommand = "a"\r\n[tui]\r\nx = 1',
        b'mcp_servers = { a = { command = "a" } }  # why\n',
        b'[mcp_servers.a]  # why\ncommand = "a"\n[tui]\nx = 1\n[mcp_servers.b]\ncommand = "b"\n',
    ],
)
def test_toml_keeps_its_comments_and_its_meaning(sandbox, saved):
    path = save(sandbox, ".codex/config.toml", saved)
    expected = load(sandbox, ".codex/config.toml")
    expected["mcp_servers"]["nmemory"] = ENTRY
    sandbox.run("init")
    assert load(sandbox, ".codex/config.toml") == expected
    assert b"# why" in path.read_bytes()
    sandbox.run("init", "--undo")
    assert path.read_bytes() == saved


def test_toml_whose_keys_would_change_tables_is_left_alone(sandbox):
    saved = b'mcp_servers.a.command = "a"\nmodel = "o"\n'
    path = save(sandbox, ".codex/config.toml", saved)
    snippet = sandbox.run("init", status=1).out.partition("Add this:")[2].partition("\n\n")[0]
    assert path.read_bytes() == saved
    assert tomllib.loads(saved.decode() + snippet)["mcp_servers"]["nmemory"] == ENTRY


def test_an_older_entry_keeps_its_choices_and_the_hooks_follow_them(sandbox):
    needs.program("ssh")
    older = {"command": "/gone/nmemory", "args": ["--project=acme"], "env": {"NMEMORY_DB": "/a b"}}
    remote = {"mcpServers": {"nmemory": {"command": "ssh", "args": ["desk", "nmemory"]}}}
    theirs = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo 'hi"}]}
    save(sandbox, ".claude.json", {"mcpServers": {"memory": older}})
    save(sandbox, ".claude/settings.json", {"hooks": {"SessionStart": [theirs]}})
    save(sandbox, CURSOR, remote)
    assert "/gone/nmemory" in findings(sandbox, status=1)["claude-code", "problem"]["detail"]
    verdicts = [line.split()[0] for line in sandbox.run("init").out.split("\n")[:2]]
    assert verdicts == ["edited", "added"]
    updated = older | {"command": NMEMORY, "args": ["--project=acme", "--brief", "--tools", "core"]}
    assert load(sandbox, ".claude.json") == {"mcpServers": {"memory": updated}}
    assert load(sandbox, CURSOR) == remote
    settings = load(sandbox, ".claude/settings.json")
    kept, ours = settings["hooks"]["SessionStart"]
    words = shlex.split(ours["hooks"][0]["command"])
    assert words[-2:] == ["--host", "claude-code"]
    assert (kept, words[:-2]) == (theirs, [NMEMORY, "hook", "--db", "/a b", "--project", "acme"])
    assert "it uses /a b" in findings(sandbox)["claude-code", "warning"]["detail"]
    save(sandbox, ".claude/settings.json", settings | {"later": 1})
    sandbox.run("init", "--undo", "--host", "claude-code")
    left = load(sandbox, ".claude/settings.json")
    assert left == {"hooks": {"SessionStart": [theirs]}, "later": 1}
    assert load(sandbox, ".claude.json") == {"mcpServers": {"memory": older}}


def test_undo_leaves_neither_a_file_that_init_made_nor_a_backup(sandbox):
    save(sandbox, CURSOR, {"mcpServers": {"gh": {"command": "x", "env": {"TOKEN": "zebrafrog"}}}})
    before = files(sandbox)
    hosts = ("--host", "claude-code", "--host", "cursor", "--db", str(sandbox.home / "moved"))
    sandbox.run("init", *hosts)
    sandbox.run("init", *hosts, "--capture")
    sandbox.run("init", "--undo")
    assert files(sandbox).keys() == before.keys()


def test_undo_loses_nothing_that_the_owner_wrote(sandbox):
    own = {"mcpServers": {"nmemory": ENTRY | {"env": {"NMEMORY_HMAC_KEY": "mine"}}}}
    wrapped = {"mcpServers": {"nmemory": {"command": "ssh", "args": ["desk", "nmemory"]}}}
    save(sandbox, CURSOR, own)
    save(sandbox, ".gemini/settings.json", wrapped)
    sandbox.run("init", "--undo")
    assert (load(sandbox, CURSOR), load(sandbox, f"{CURSOR}.nmemory-backup")) == ({}, own)
    assert load(sandbox, ".gemini/settings.json") == wrapped


def test_with_no_host_it_prints_an_entry_and_writes_nothing(sandbox):
    assert NMEMORY in sandbox.run("init").out
    assert ("write test", "ok") in findings(sandbox)
    assert not list(sandbox.home.iterdir())


def test_the_doctor_names_what_is_wrong_with_a_store(sandbox):
    db = sandbox.home / "Dropbox/memory.sqlite3"
    sandbox.run("remember", "Staging is up", "--db", db)
    db.chmod(0o644)
    found = findings(sandbox, "--db", db)
    remedy = found.get(("store", "warning"), {}).get("remedy")
    assert remedy == (None if IS_WINDOWS else f"chmod 600 {db}")
    assert "Dropbox" in found["folder", "warning"]["detail"]
    db.write_bytes(b"not a database" * 100)
    assert ("store", "problem") in findings(sandbox, "--db", db, status=1)


def test_comments_stay_through_init_and_undo(sandbox):
    saved = {
        f"{APPS}/zed/settings.json": b'// Zed\r\n{\r\n  "theme": "One", // dark\r\n}\r\n',
        ".gemini/settings.json": b'{"hooks": {/* none */}}',
        ".config/opencode/opencode.jsonc": b"// Nothing yet\n",
        f"{GOOSE}/config.yaml": b"# Goose\nextensions:\n  a:\n    enabled: true  # on\n",
    }
    paths = {save(sandbox, name, content): content for name, content in saved.items()}
    assert sandbox.run("init").out.count("\nadded ") == 5
    for path, comment in zip(
        paths, (b"// dark\r\n", b"/* none */", b"// Nothing", b"# on"), strict=True
    ):
        assert comment in path.read_bytes() and NMEMORY.encode() in path.read_bytes()
    assert sandbox.run("init").out.count("in place") == 6
    sandbox.run("init", "--undo")
    assert files(sandbox) == paths


def test_each_hosts_variable_moves_its_files_and_nothing_is_granted(sandbox):
    moved = {
        "codex": "CODEX_HOME",
        "gemini": "GEMINI_CLI_HOME",
        "copilot": "COPILOT_HOME",
        "opencode": "OPENCODE_CONFIG_DIR",
        "cline": "CLINE_DATA_DIR",
        "zed": "APPDATA" if IS_WINDOWS else "XDG_CONFIG_HOME",
        "goose": "GOOSE_PATH_ROOT",
        "kiro": "KIRO_HOME",
        "amp": "AMP_SETTINGS_FILE",
    }
    env = {variable: str(sandbox.cwd / name) for name, variable in moved.items()}
    out = sandbox.run("init", *(f"--host={name}" for name in moved), env=env).out
    assert {it.name for it in sandbox.cwd.iterdir()} == set(moved)
    assert [it.name for it in sandbox.home.iterdir()] == [".local"]
    written = "".join(it.read_text() for it in sandbox.cwd.rglob("*") if it.is_file())
    assert "/hooks in Codex" in out and "trust" not in written and "allow" not in written


def test_undo_restores_the_entry_and_hook_from_before_the_first_init(sandbox):
    older = {"mcpServers": {"nmemory": {"command": "/old/nmemory", "args": []}}}
    hooks = {"SessionStart": [{"hooks": [{"command": "/old/nmemory hook --also /team"}]}]}
    save(sandbox, ".claude.json", older)
    save(sandbox, ".claude/settings.json", {"hooks": hooks})
    sandbox.run("init")
    sandbox.run("init", "--db", "/other")
    assert json.dumps(load(sandbox, ".claude/settings.json")).count("--also /team") == 6
    assert sandbox.run("init", "--undo").out.count("restored") == 2
    assert load(sandbox, ".claude.json") == older
    assert load(sandbox, ".claude/settings.json") == {"hooks": hooks}


def test_the_doctor_says_when_a_hosts_hook_last_ran(sandbox):
    sandbox.run("init", "--host", "gemini", "--host", "codex")
    sandbox.run("remember", "Never push on Fridays", "--kind", "constraint")
    event = json.dumps({"hook_event_name": "SessionStart"})
    reply = sandbox.json("hook", "--host", "gemini", input=event, command=at_instant(2 * 10**9))
    assert "Never push on Fridays" in reply["hookSpecificOutput"]["additionalContext"]
    found = findings(sandbox)
    assert found["gemini hooks", "ok"]["detail"] == "last ran 2033-05-18 03:33 UTC"
    assert "no run" in found["codex hooks", "ok"]["detail"]


def test_an_earlier_entry_gets_the_core_tools_and_a_budget_stays(sandbox):
    save(sandbox, CURSOR, {"mcpServers": {"nmemory": ENTRY | {"args": ENTRY["args"][:3]}}})
    chosen = ENTRY | {"args": [*ENTRY["args"][:3], "--tools=all"]}
    save(sandbox, ".claude.json", {"mcpServers": {"nmemory": chosen}})
    sandbox.run("init", "--budget", "900")
    sandbox.run("init")
    assert load(sandbox, CURSOR)["mcpServers"]["nmemory"] == ENTRY
    assert load(sandbox, ".claude.json")["mcpServers"]["nmemory"] == chosen
    for n in range(9):
        sandbox.run("remember", f"Trap {n} " + "bites " * 20, "--kind", "trap")
    (start,) = load(sandbox, ".claude/settings.json")["hooks"]["SessionStart"]
    words = shlex.split(start["hooks"][0]["command"])[1:]
    reply = sandbox.json(*words, input='{"hook_event_name": "SessionStart"}')
    assert 500 < len(reply["hookSpecificOutput"]["additionalContext"]) <= 900
    assert reply["systemMessage"].startswith("nMEMORY: 2 notes, cap-")


def test_the_doctor_names_a_folder_that_still_starts_another_program(sandbox):
    older = {"mcpServers": {"nmemory": {"command": "/old/nmemory"}}}
    folders = {"/srv/api": older, "/srv/web": {"mcpServers": {"nmemory": ENTRY}}, "/srv/ui": {}}
    save(sandbox, ".claude.json", {"projects": folders})
    sandbox.run("init")
    detail = findings(sandbox)["claude-code", "warning"]["detail"]
    assert detail == "/srv/api has an entry of its own, which starts /old/nmemory"
