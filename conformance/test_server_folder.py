"""How a server that was started elsewhere finds the folder that the agent works in."""

import asyncio
import json
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ListRootsResult, Root

from conformance import real_hosts
from conformance.harness import ERAS, NMEMORY, OPENING, tool_call
from conformance.repositories import git, repository
from nmemory.workspace.agent_folder import choose_folder, server_start_folder

ITEM = {"source": "user", "anchor": "a chat"}


@pytest.mark.filterwarnings("ignore:The roots capability is deprecated")
@pytest.mark.parametrize("era", ERAS)
def test_a_server_started_in_home_takes_the_project_from_the_roots(sandbox, era):
    api = repository(sandbox, "the api é", "git@git.example:acme/api")
    web = repository(sandbox, "web", "git@git.example:acme/web")
    folders, asked = [sandbox.root / "missing", sandbox.cwd, api], []

    async def roots(_):
        asked.append(True)
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    async def session():
        process = StdioServerParameters(
            command=NMEMORY, args=["--project", "auto"], env=sandbox.env, cwd=sandbox.home
        )
        async with Client(process, mode=era, list_roots_callback=roots) as client:
            for content in ("First", "Second"):
                await client.call_tool("memory_ingest", {"content": content, **ITEM})
            assert len(asked) == (1 if era == "legacy" else 2)
            folders[:] = [web]
            if era == "legacy":
                await client.send_roots_list_changed()
            await client.call_tool("memory_ingest", {"content": "Third", **ITEM})

    asyncio.run(session())
    rows = sandbox.json("call", "memory_list", "{}")["entries"]
    later = ["git.example/acme/web"]
    assert [row["project_id"] for row in rows] == ["git.example/acme/api"] * 2 + later


@pytest.mark.long
def test_a_host_that_never_gives_its_roots_is_still_answered(sandbox):
    opening = OPENING.replace(b'"capabilities": {}', b'"capabilities": {"roots": {}}')
    done = sandbox.run("--project", "auto", input=opening + tool_call(7, "digest"))
    assert json.loads(done.stdout.splitlines()[-1])["id"] == 7


def test_the_server_follows_its_own_hosts_hook_after_cd_and_into_a_worktree(sandbox, launch):
    api, web = (repository(sandbox, it, f"git@git.example:acme/{it}") for it in ("api", "web"))
    git(api, "commit", "--allow-empty", "-m", "First")
    git(api, "worktree", "add", "../feature")
    (sandbox.root / "feature/new.py").write_text("LIMIT = 3\n")
    told = {"CLAUDE_PROJECT_DIR": str(api)}
    server = launch("--project", "auto", env=told)

    def project_after(folder, command=(NMEMORY,), **more):
        sent = {"hook_event_name": "UserPromptSubmit", "cwd": str(folder), "prompt": "Go", **more}
        sandbox.run("hook", env=told, input=json.dumps(sent), command=command)
        server.add(f"Written after {folder.name} {more}")
        return server.call("list")["entries"][-1]["project_id"].removeprefix("git.example/acme/")

    assert project_after(web, ("sh", "-c", f'{NMEMORY} "$0"; true')) == "web"
    assert project_after(sandbox.home) == "api"
    assert project_after(web, agent_id="helper") == "api"
    # This hook's host is another process, launched in the same folder.
    assert project_after(web, ("timeout", "60", NMEMORY), session_id="other") == "api"
    assert project_after(sandbox.root / "feature") == "api"
    server.add("The limit is three", anchor="new.py:1")
    assert server.call("retrieve", terms=["limit"])["results"][0]["anchor_drift"] == "unchanged"
    server.close()
    assert not list(sandbox.db.parent.glob("*.folder-*"))


@pytest.mark.long
def test_the_real_claude_code_writes_to_the_repository_that_it_moved_to(sandbox):
    if subprocess.run([*real_hosts.ISOLATED, "true"], capture_output=True).returncode:
        pytest.skip("a real host runs only in a network namespace, and none can be made here")
    outer = repository(sandbox, "api", "git@git.example:acme/api")
    inner = repository(sandbox, "api/web", "git@git.example:acme/web")
    (inner / "app.py").write_text("LIMIT = 3\n")
    host = real_hosts.ClaudeCode(real_hosts.installed(), sandbox.home, outer)
    sandbox.run("init", "--host=claude-code")
    before, after = (host.ours("ingest", content=it, **ITEM) for it in ("Before", "After"))
    host.run("Go", [before, ["Bash", {"command": "cd web"}], host.read(inner / "app.py"), after])
    rows = sandbox.json("call", "memory_list", "{}")["entries"]
    assert [row["project_id"] for row in rows] == ["git.example/acme/api", "git.example/acme/web"]


def test_which_folder_of_a_workspace_is_chosen(sandbox):
    one, two = (repository(sandbox, name).as_posix() for name in ("one", "t,wo"))
    plain, home = sandbox.cwd.as_posix(), sandbox.home.as_posix()
    assert choose_folder([plain, one, two], home) == one
    assert choose_folder([one, two], two) == two
    assert choose_folder([str(sandbox.root)], two) == two
    assert choose_folder([plain], home) == plain
    assert choose_folder(["/on/another/machine", "relative", "/nul\0"], home) == home
    assert server_start_folder(home, {"WORKSPACE_FOLDER_PATHS": f"{plain},{one}"}) == one
    assert server_start_folder(home, {"WORKSPACE_FOLDER_PATHS": two}) == two
    assert (
        server_start_folder(home, {"WORKSPACE_FOLDER_PATHS": "", "CLAUDE_PROJECT_DIR": " "}) == home
    )
