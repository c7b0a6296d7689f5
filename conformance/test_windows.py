"""What only Windows has: drives, backslashes, its locks and its shells. It runs only there."""

import json
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from conformance.harness import NMEMORY, OPENING, Sandbox, store_bytes, tool_call
from conformance.repositories import repository
from nmemory import Memory
from nmemory.importers import following
from nmemory.system import os_calls
from tests import needs
from tests.support import InProcess

# Without nmemory.exe in between, so that a kill meets the process that writes.
SERVER = (sys.executable, "-c", "import sys; from nmemory.cli import main; sys.exit(main())")


def write_until_killed(sandbox, writer):
    """Send a server notes, and kill it amid them. Return the texts that it acknowledged."""
    chance = random.Random(writer)
    texts = [f"Writer {writer} wrote number {n}" for n in range(20)]
    calls = (
        tool_call(n, "ingest", content=text, source="user", anchor="a chat")
        for n, text in enumerate(texts, 1)
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(SERVER, env=sandbox.env, cwd=sandbox.cwd, **pipes) as server:
        server.stdin.write(OPENING + b"".join(calls))
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(chance.randint(3, 12))]
        time.sleep(chance.uniform(0, 0.02))
        server.kill()
    return {texts[reply["id"] - 1] for reply in replies[1:] if not reply["result"]["isError"]}


def test_racing_writers_that_are_killed_lose_nothing_and_leave_no_lock(sandbox):
    with ThreadPoolExecutor(3) as pool:
        acknowledged = set().union(*pool.map(write_until_killed, [sandbox] * 6, range(6)))
    memory = InProcess(sandbox.db)
    listed = {row["headline"]: row["id"] for row in memory.call("list", limit=200)["entries"]}
    assert len(acknowledged) >= 12 and acknowledged <= listed.keys()
    assert memory.call("check")["damage"] == []
    assert b"Writer 0 wrote number 0" in store_bytes(sandbox.db)
    assert "erasure" not in memory.forget(listed["Writer 0 wrote number 0"])
    assert b"Writer 0 wrote number 0" not in store_bytes(sandbox.db)
    memory.close()
    # Nothing keeps the file open.
    sandbox.db.unlink()


def test_a_lock_keeps_others_out_but_lets_them_read(tmp_path):
    (path := tmp_path / "lock").write_bytes(b"readable")
    with open(path, "rb") as second:
        with open(path, "r+b") as first:
            assert os_calls.lock(first.fileno(), wait=False)
            assert not os_calls.lock(second.fileno(), wait=False)
            assert first.read() == second.read() == b"readable"
        assert os_calls.lock(second.fileno(), wait=True)


def test_a_process_is_running_until_it_ends():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        assert os_calls.is_running(process.pid)
        process.communicate(b"\n")
        assert not os_calls.is_running(process.pid)


def test_every_spelling_of_a_path_finds_the_notes_on_its_file(sandbox, inside):
    folder = repository(sandbox, "Łódź api")
    (file := folder / "src/app.py").parent.mkdir()
    file.write_text("PORT = 8443\n")
    memory = inside(folder)
    spellings = ("src\\app.py", str(file), str(file).lower()[:2] + file.as_posix()[2:])
    notes = {memory.add(f"Łódź → port {n}", anchor=f"{path}:1") for n, path in enumerate(spellings)}
    for path in (*spellings, "src\\"):
        memory.call("bootstrap")
        results = memory.call("retrieve", path=path)["results"]
        assert {(r["id"], r["anchor_drift"]) for r in results} == {(n, "unchanged") for n in notes}
    event = {"hook_event_name": "PostToolUse", "tool_name": "Read", "cwd": str(folder)}
    event["tool_input"] = {"file_path": spellings[2]}
    assert "Łódź → port 1" in json.dumps(
        sandbox.json("hook", input=json.dumps(event, ensure_ascii=False)), ensure_ascii=False
    )


def test_a_drive_is_no_host(sandbox):
    mirror, other = sandbox.root / "sync/mirror.sqlite3", Sandbox(sandbox.root / "other")
    for side, text in ((sandbox, "Staging listens on port 8443"), (other, "Builds use bazel")):
        side.run("remember", text)
        side.run("sync", "--remote", mirror, "--push")
    assert other.json("digest")["total"] == 2
    assert not list(mirror.parent.glob("*.pushing*"))


def test_init_finds_appdata_and_its_hook_runs_in_a_shell(sandbox):
    apps, db = sandbox.root / "Roaming", sandbox.root / "my store/m.sqlite3"
    hosts = ("--host=claude-desktop", "--host=zed", "--host=copilot")
    sandbox.run("init", "--db", db, *hosts, env={"APPDATA": str(apps)})
    desktop = json.loads((apps / "Claude/claude_desktop_config.json").read_bytes())
    assert desktop["mcpServers"]["nmemory"]["command"] == NMEMORY
    assert (apps / "Zed/settings.json").exists()
    hooks = json.loads((sandbox.home / ".copilot/hooks/nmemory.json").read_bytes())["hooks"]
    line = hooks["sessionStart"][0]["powershell"]
    assert "\\" not in line and f'--db {db.drive}"/' in line
    memory = InProcess(db)
    memory.add("Never push on Fridays", kind="constraint")
    memory.close()
    event = json.dumps({"sessionId": "one", "source": "new", "cwd": str(sandbox.cwd)}).encode()
    done = subprocess.run(line, shell=True, input=event, env=sandbox.env, capture_output=True)
    assert b"Never push on Fridays" in done.stdout, done.stderr


def test_a_shared_note_names_no_folder_of_this_machine(sandbox):
    # `share` asks git whether the cited file is ignored.
    needs.program("git")
    remote = "https://forge.example/acme/shop.git"
    sandbox.cwd = repository(sandbox, "my shop", remote)
    (file := sandbox.cwd / "src/app.py").parent.mkdir()
    file.write_text("RETRIES = 3\n")
    source = f"{file}, and {sandbox.root / 'elsewhere/log.txt'}"
    sandbox.run("remember", "It retries 3 times", "--anchor", f"{file}:1", "--source", source)
    sandbox.run("remember", f"Its code is in {file}")
    sandbox.run("share", "cap-1")
    (shared,) = (sandbox.cwd / ".nmemory").glob("*retries*.md")
    assert "src/app.py:1" in shared.read_text() and "src/app.py, and log.txt" in shared.read_text()
    assert "only this machine has" in sandbox.run("share", "cap-2", status=1).err
    sandbox.run("share", "--check")


def test_an_imported_folder_is_followed_and_cited_with_slashes(sandbox, monkeypatch):
    sandbox.cwd = repository(sandbox, "shop")
    (file := sandbox.cwd / "docs/ops/staging.md").parent.mkdir(parents=True)
    file.write_text("Staging listens on port 8080.\n")
    sandbox.run("import", "docs")
    file.write_text("Staging now listens on port 8443.\n")
    file.with_name("backups.md").write_text("Staging is backed up nightly.\n")
    # Wine may need longer than a call gives to following.
    monkeypatch.setattr(following, "_SECONDS", 60)
    monkeypatch.chdir(sandbox.cwd)
    with Memory(sandbox.db, project="auto") as memory:
        memory.call("bootstrap")
        results = memory.call("memory_retrieve", terms=["staging"])["results"]
    assert {(r["provenance"]["anchor"], r["headline"]) for r in results} == {
        ("docs/ops/staging.md:1", "Staging now listens on port 8443."),
        ("docs/ops/backups.md:1", "Staging is backed up nightly."),
    }
