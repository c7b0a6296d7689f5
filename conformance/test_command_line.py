import json
import os
import re
import sqlite3
import sys
from contextlib import closing

import pytest

from conformance.harness import NMEMORY, OPENING, at_instant, is_private, tool_call
from nmemory import __version__
from nmemory.cli.verbs import VERBS
from nmemory.system.os_calls import HOME_VARIABLE, IS_WINDOWS

ITEM = {"content": "Łódź → готово ✅ on staging", "source": "user", "anchor": "a chat"}


def ingest(sandbox, *flags, **options):
    return sandbox.json("call", "memory_ingest", json.dumps(ITEM), *flags, **options)


def test_version_and_help_go_to_stdout_and_make_no_store(sandbox):
    assert sandbox.run("-V").out.splitlines() == [f"nmemory {__version__}"]
    assert "recall" in sandbox.run("--help").out
    assert "--project-prefix" in sandbox.run("digest", "-h").out
    assert not sandbox.db.parent.exists()


def test_help_groups_the_verbs(sandbox):
    shown = sandbox.run("--help").out.replace("\r\n", "\n")
    groups = dict(re.findall(r"(?m)^(.+):\n((?:  [a-z].*\n)+)", shown))
    del groups["examples"]
    assert list(groups) == ["everyday", "looking after notes", "moving notes", "set-up"]
    assert re.findall(r"(?m)^  (\S+)", "".join(groups.values())) == list(VERBS)


@pytest.mark.parametrize(
    "args",
    [
        ["recal"],
        ["--db"],
        ["digest", "--db="],
        ["digest", "--proj", "x"],
        ["recall"],
        ["recall", "--terms", "a", "--limit", "-1"],
        ["--db", "x", "digest"],
    ],
)
def test_a_mistake_exits_1_with_usage(sandbox, args):
    done = sandbox.run(*args, status=1)
    assert done.out == "" and done.err.startswith("nmemory: ") and "usage:" in done.err


@pytest.mark.parametrize("env", [{"LC_ALL": "C"}, {"PYTHONIOENCODING": "cp1252"}])
def test_piped_output_is_the_text_of_the_tool(sandbox, env):
    frozen = {"env": env, "command": at_instant(1_800_000_000)}
    sandbox.run("call", "memory_ingest", json.dumps(ITEM, ensure_ascii=False), **frozen)
    recall = sandbox.run("recall", "--terms", " ,łódź", "--terms=absent", **frozen).out
    digest = sandbox.run("digest", **frozen).out
    calls = tool_call(1, "digest") + tool_call(2, "retrieve", terms=["łódź", "absent"])
    lines = sandbox.run(input=OPENING + calls, **frozen).stdout.splitlines()[1:]
    texts = [json.loads(line)["result"]["content"][0]["text"] + "\n" for line in lines]
    assert texts == [digest, recall]
    assert ITEM["content"] in recall


def test_text_and_paths_keep_their_accents_in_an_ascii_locale(sandbox):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    (sandbox.cwd / "łódź.md").write_text("ready\n")
    sandbox.run("remember", ITEM["content"], "--anchor", "łódź.md:1", env=env)
    (found,) = sandbox.json("recall", "--terms", "готово", env=env)["results"]
    assert (found["headline"], found["anchor_drift"]) == (ITEM["content"], "unchanged")


def test_a_term_may_begin_with_a_dash(sandbox):
    sandbox.run("remember", "Push with --force-with-lease")
    assert sandbox.json("recall", "--terms", "--force-with-lease", "--limit", "1")["returned"] == 1
    assert "expected one" in sandbox.run("recall", "--terms", "--limit=1", status=1).err


def test_a_choice_may_be_in_any_case_and_a_late_verb_is_explained(sandbox):
    ingest(sandbox)
    assert sandbox.run("export", "--format", "HTML").out.startswith("<!doctype html>")
    assert sandbox.json("forget", "cap-1", "--mode", "Redacted")["mode"] == "redacted"
    assert "verb goes first" in sandbox.run("--db", "x", "digest", status=1).err


def test_outside_a_repository_bootstrap_prints_what_the_tool_does(sandbox):
    sandbox.run("remember", "Never push to main", "--kind", "constraint", "--project", "acme")
    assert sandbox.run("bootstrap").out == sandbox.run("call", "memory_bootstrap").out
    assert sandbox.json("bootstrap")["constraints_total"] == 1
    assert sandbox.json("bootstrap", "--project", "auto")["constraints_total"] == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's full device")
@pytest.mark.parametrize("verb", ["digest", "export", "export --format dump"])
def test_output_to_a_full_disk_is_a_named_failure(sandbox, verb):
    ingest(sandbox)
    done = sandbox.run("-c", f'"$0" {verb} > /dev/full', NMEMORY, command=("sh",), status=1)
    assert done.err.endswith("[disk_full]\n")


def test_a_failed_call_prints_the_tools_error_and_exits_1(sandbox):
    for args, code in (
        (["memory_get", '{"id": "cap-1"}'], "unknown_capsule"),
        (["memory_get", "{id}"], "invalid_arguments"),
        (["memory_get", "[]"], "invalid_arguments"),
        (["memory_dance"], "unknown_tool"),
    ):
        assert sandbox.json("call", *args, status=1)["error"]["code"] == code


def test_where_the_store_is(sandbox):
    state = sandbox.root / "state"
    odd = "a dir#%20/m.db" if IS_WINDOWS else "a dir?#%20/m.db"
    for flags, env, path in (
        ([], {"NMEMORY_DB": " "}, sandbox.home / ".local/state/nmemory/memory.sqlite3"),
        ([], {"NMEMORY_DB": "", "XDG_STATE_HOME": str(state)}, state / "nmemory/memory.sqlite3"),
        (["--db", "ignored", f"--db={odd}"], {}, sandbox.cwd / odd),
    ):
        sandbox.run("remember", "Staging is up", *flags, env=env)
        assert is_private(path)
    nowhere = sandbox.run("digest", env={"NMEMORY_DB": "", HOME_VARIABLE: ""}, status=1)
    assert "--db" in nowhere.err


def test_recall_on_a_mistyped_path_warns_and_creates_nothing(sandbox):
    done = sandbox.run("recall", "--terms", "staging")
    assert json.loads(done.out)["outcome"] == "abstain"
    assert sandbox.db.as_posix() in done.err and not sandbox.db.parent.exists()


def test_a_folder_or_a_pipe_is_no_store(sandbox):
    os.mkfifo(sandbox.cwd / "pipe")
    for path in (".", "pipe"):
        assert "is not a file" in sandbox.run("digest", "--db", path, status=1).err
        assert "is not a file" in sandbox.run("recall", "port", "--also", path, status=1).err


def test_a_rollback_journal_on_request(sandbox):
    ingest(sandbox)
    env = {"NMEMORY_JOURNAL": "delete"}
    forget = json.dumps({"id": "cap-1", "mode": "purged", "reason": "asked to"})
    assert "erasure" not in sandbox.json("call", "memory_forget", forget, env=env)
    with closing(sqlite3.connect(sandbox.db)) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert b"staging" not in sandbox.db.read_bytes()
    assert "invalid_setting" in sandbox.run("digest", env={"NMEMORY_JOURNAL": "off"}, status=1).err


@pytest.mark.parametrize("verb", [[], ["digest"], ["recall", "--terms", "x"]])
def test_a_file_that_is_not_ours_is_named_and_left_untouched(sandbox, verb):
    ingest(sandbox)
    files = {code: sandbox.cwd / code for code in ("newer_store", "foreign_store", "store_damaged")}
    files["newer_store"].write_bytes(sandbox.db.read_bytes())
    files["store_damaged"].write_bytes(sandbox.db.read_bytes()[:5000])
    for code, sql in (
        ("newer_store", "PRAGMA user_version = 1099"),
        ("foreign_store", "CREATE TABLE t (x)"),
    ):
        with closing(sqlite3.connect(files[code])) as db:
            db.execute(sql)
    notes = sandbox.cwd / "notes.md"
    notes.write_text("# Not a database\n")
    for code, path in (*files.items(), ("foreign_store", notes)):
        before = path.read_bytes()
        assert f"[{code}]" in sandbox.run(*verb, "--db", path, status=1).err
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "args",
    [
        ["recall", "--terms", "staging"],
        ["recall", "what is on staging"],
        ["digest"],
        ["bootstrap"],
        ["hook"],
    ],
)
def test_quick_verbs_load_nothing_heavy(sandbox, args):
    ingest(sandbox)
    prompt = {"hook_event_name": "UserPromptSubmit", "cwd": str(sandbox.cwd), "prompt": "staging"}
    command = (sys.executable, "-X", "importtime", "-m", "nmemory")
    done = sandbox.run(*args, command=command, input=json.dumps(prompt))
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.err.splitlines()}
    assert "sqlite3" in loaded and done.out
    assert not loaded & {
        "mcp",
        "mcp_types",
        "pydantic",
        "pydantic_core",
        "numpy",
        "rich",
        "asyncio",
    }


def test_the_demo_leaves_the_users_store_alone(sandbox):
    shown = sandbox.run("demo", env={"OTEL_PROPAGATORS": "b3"}).out
    assert all(word in shown for word in ("grounded", "drifted", "missing_evidence", "abstain"))
    assert not sandbox.db.parent.exists() and not list(sandbox.home.iterdir())
