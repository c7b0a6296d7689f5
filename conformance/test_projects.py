"""`--project auto` and `nmemory project`, on repositories that git itself made."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from conformance.harness import store_bytes
from conformance.repositories import git, repository


def project(sandbox, folder, **options):
    return sandbox.run("project", cwd=folder, **options).out.strip()


def store(sandbox, folder, *words):
    sandbox.run("remember", *words, cwd=folder)


def test_reads_keep_to_the_repository_and_what_is_global(sandbox):
    one, two = repository(sandbox, "one/api"), repository(sandbox, "two/api")
    store(sandbox, one, "One uses tabs")
    store(sandbox, one, "Answer in English", "--global")
    store(sandbox, two, "Two uses spaces")
    store(sandbox, sandbox.cwd, "Said outside any repository")

    def seen(folder):
        return [row["headline"] for row in sandbox.json("list", cwd=folder)["entries"]]

    assert seen(one) == ["One uses tabs", "Answer in English"]
    assert seen(two) == ["Answer in English", "Two uses spaces"]
    assert len(seen(sandbox.cwd)) == 4
    assert sandbox.json("call", "memory_list", "--project", "auto", cwd=one)["returned"] == 2
    assert sandbox.json("digest", "--all", cwd=one)["total"] == 4
    assert sandbox.json("digest", cwd=one)["total"] == 2
    assert "No such project" in sandbox.json("digest", "--project", "apy")["warning"]


def test_a_project_outlives_a_new_remote_and_a_move(sandbox):
    first = repository(sandbox, "api")
    store(sandbox, first, "A fact")
    name, password = project(sandbox, first), "hunter" + "2-of-the-day"
    git(first, "remote", "add", "origin", f"https://me:{password}@git.example/acme/api.git")
    moved = first.rename(sandbox.root / "moved")
    assert project(sandbox, moved) == name
    assert project(sandbox, repository(sandbox, "again", "git@git.example:acme/api")) == name
    assert password.encode() not in store_bytes(sandbox.db)


def test_another_repository_in_the_same_folder_is_another_project(sandbox):
    folder = repository(sandbox, "api", "git@git.example:acme/api")
    store(sandbox, folder, "A fact")
    shutil.rmtree(folder)
    repository(sandbox, "api", "git@git.example:rival/api")
    assert project(sandbox, folder) == "git.example/rival/api"


def test_use_rebinds_every_clone_and_a_running_server(sandbox, launch):
    one, two = (repository(sandbox, name, "git@git.example:acme/api") for name in "ab")
    (two / "src").mkdir()
    server = launch("--project", "auto", env={"CLAUDE_PROJECT_DIR": str(two / "src")})
    server.add("Before")
    done = sandbox.run("project", "use", "billing", cwd=one)
    assert done.out == "billing\n"
    assert "was git.example/acme/api, which keeps its 1 note" in done.err
    server.add("After")
    assert [row["project_id"] for row in server.call("list")["entries"]] == ["billing"]
    assert sandbox.run("project", "use", "auto", cwd=two).out == "git.example/acme/api\n"


def test_looking_creates_nothing_and_waits_for_no_lock(sandbox):
    folder = repository(sandbox, "api")
    name = project(sandbox, folder)
    assert not sandbox.db.parent.exists()
    store(sandbox, folder, "A fact")
    git(folder, "remote", "add", "origin", "git@git.example:acme/api")
    with closing(sqlite3.connect(sandbox.db, isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert project(sandbox, folder) == name


def test_outside_a_repository_there_is_nothing_to_bind(sandbox):
    assert project(sandbox, sandbox.cwd) == "default"
    assert "no_repository" in sandbox.run("project", "use", "x", status=1).err
    assert not sandbox.db.exists()


@pytest.mark.parametrize("verb", [(), ("digest",), ("call", "memory_list")])
def test_a_placeholder_that_the_host_left_is_refused(sandbox, verb):
    done = sandbox.run(*verb, "--project", "${workspaceFolder}", status=1)
    assert "was not expanded" in done.err


def session_start(sandbox, folder, *flags):
    event = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)})
    return sandbox.run("hook", *flags, input=event).out


def test_a_named_project_finds_its_files_from_a_subfolder(sandbox):
    top, flags = repository(sandbox, "api"), ("--project", "acme")
    (top / "src").mkdir()
    for name in ("deploy.toml", "src/own.toml", "both.toml", "src/both.toml"):
        (top / name).write_text(f"# {name}\n")
    for folder, name in ((top, "deploy"), (top / "src", "own"), (top, "both")):
        anchor = ("--anchor", f"{name}.toml:1", "--kind", "constraint")
        store(sandbox, folder, f"Keep {name} in step", *anchor, *flags)

    def drift():
        found = sandbox.json("recall", "--terms", "step", *flags, cwd=top / "src")["results"]
        return {row["id"]: (row["anchor_live"], row["anchor_drift"]) for row in found}

    assert drift() == {f"cap-{n}": (True, "unchanged") for n in (1, 2, 3)}
    assert "CHECK" not in session_start(sandbox, top / "src", *flags)
    (top / "deploy.toml").write_text("edited\n")
    assert session_start(sandbox, top / "src", *flags).count("CHECK") == 1
    assert drift()["cap-1"] == (True, "drifted")


def test_bootstrap_and_the_hook_agree_on_a_named_project(sandbox):
    for text, flag in (("Answer in English", "--global"), ("Never deploy", "--project=other")):
        store(sandbox, sandbox.cwd, text, "--kind", "constraint", flag)
    pack = sandbox.json("bootstrap", "--project", "acme")
    assert [row["id"] for row in pack["constraints"]] == ["cap-1"]
    assert "No such project" in pack["warning"]
    shown = session_start(sandbox, sandbox.cwd, "--project", "acme")
    assert "Answer in English" in shown and "Never deploy" not in shown
