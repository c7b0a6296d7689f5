"""The verbs for people: in a pipe, and on a real terminal."""

import json
import re
import subprocess

import pytest

from conformance.harness import NMEMORY, store_bytes
from conformance.repositories import repository
from conformance.terminal import on_terminal, uncoloured
from nmemory.records.times import instant
from tests.support import InProcess

WORDS = "Łódź → готово ✅"


@pytest.fixture
def stored(sandbox):
    memory = InProcess(sandbox.db)
    memory.now = instant("2020-06-01T12:00:00Z")
    memory.environ["NMEMORY_ANCHOR_ROOT"] = str(sandbox.cwd)
    yield memory
    memory.close()


def live(stored):
    return [row["id"] for row in stored.call("list")["entries"]]


def test_remember_gives_provenance_and_list_keeps_to_the_repository(sandbox):
    one, two = repository(sandbox, "one/api"), repository(sandbox, "two/api")
    sandbox.run("remember", "Indent", "with tabs", "--kind", "Constraint", cwd=one)
    sandbox.run("remember", "--global", "-", "--tags", "a, b", input="\ufeffBe brief\r\n", cwd=two)
    sandbox.run("remember", "Indent with spaces", cwd=two)
    capsule = sandbox.json("get", "cap-1")["capsule"]
    assert capsule["provenance"]["source"] == "user" and capsule["authority_class"] == "user-stated"
    assert capsule["provenance"]["anchor"] == f"shell, {capsule['freshness']['valid_from'][:10]}"

    def listed(*flags):
        return [row["headline"] for row in sandbox.json("list", *flags, cwd=one)["entries"]]

    assert listed() == ["Indent with tabs", "Be brief"]
    assert listed("--all", "--limit", "1") == ["Indent with spaces"]
    assert listed("--tags", "b") == ["Be brief"]
    assert sandbox.json("bootstrap", cwd=two)["constraints_total"] == 0


def test_recall_from_a_subfolder_sees_that_a_remembered_source_changed(sandbox):
    folder = repository(sandbox, "api")
    (folder / "src").mkdir()
    (folder / "src/app.py").write_text("PORT = 8443\n")
    sandbox.run("remember", "It listens on 8443", "--anchor", "src/app.py:1", cwd=folder / "src")
    (folder / "src/app.py").write_text("PORT = 9443\n")
    for flags in ([], ["--project", "auto"]):
        found = sandbox.json("recall", "--terms", "8443", *flags, cwd=folder / "src")
        assert found["results"][0]["anchor_drift"] == "drifted"


def test_a_refused_fact_fails_and_a_doubtful_anchor_warns(sandbox):
    assert "unknown_capsule" in sandbox.run("remember", "x", "--supersedes", "cap-9", status=1).err
    assert "UTF-8" in sandbox.run("remember", "-", input=b"caf\xe9", status=1).err
    assert "no file app.py" in sandbox.run("remember", "x", "--anchor", "app.py:3").err
    (sandbox.cwd / "app.py").write_text("PORT = 8443\n")
    assert "no such lines" in sandbox.run("remember", "y", "--anchor", "app.py:3").err
    assert not sandbox.run("remember", "z", "--anchor", "app.py:1").err


def test_a_question_may_stand_on_both_sides_of_a_flag(sandbox, stored):
    stored.add("Staging listens on port 8443")
    found = sandbox.json("recall", "staging", "--limit", "1", "zeppelin")
    assert found["unmatched_terms"] == ["zeppelin"]
    assert "--limt" in sandbox.run("recall", "staging", "--limt", "1", status=1).err


def test_advice_in_the_shell_names_verbs_and_not_tools(sandbox, stored):
    stored.add(WORDS)
    assert "from `nmemory recall` or `nmemory list`" in sandbox.run("get", "7", status=1).err
    assert "memory_get" in sandbox.run("call", "get", status=1).err


def test_a_server_started_by_hand_says_what_it_waits_for(sandbox):
    assert "`nmemory --help`" in on_terminal(sandbox, typed="\x04")
    assert "--help" not in sandbox.run(input="").err


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-"])
def test_a_closed_stream_is_an_empty_one(sandbox, stored, closing):
    command = ["sh", "-c", f'"$0" remember Staging is up --anchor app.py:1 {closing}', NMEMORY]
    done = subprocess.run(command, env=sandbox.env, cwd=sandbox.cwd, capture_output=True)
    assert (done.returncode, live(stored)) == (0, ["cap-1"])


def test_a_narrow_terminal_loses_no_word(sandbox, stored):
    text = "The staging server listens on 8443"
    stored.add(text)
    assert text in " ".join(uncoloured(on_terminal(sandbox, "list", columns=40)).split())


def test_a_digest_says_nothing_twice(sandbox, stored):
    stored.add("Redis is the cache")
    stored.found("redis")
    stored.call("session_finish", handoff="Next: the rollout")
    shown = uncoloured(on_terminal(sandbox, "digest"))
    assert [shown.count(text) for text in ("cap-1", "cap-2", "default", "2 notes")] == [1] * 4
    assert "recalled 1×" in shown and "active" not in shown


def test_a_listing_names_a_shared_notes_author_and_file(sandbox):
    folder = repository(sandbox, "api")
    (folder / ".nmemory").mkdir()
    (folder / ".nmemory/cache.md").write_text("---\nauthor: Teammate\n---\nRedis is the cache\n")
    sandbox.run("share", "--trust", cwd=folder)
    shown = uncoloured(on_terminal(sandbox, "list", cwd=folder, columns=110))
    assert "Redis is the cache  shared by Teammate in .nmemory/cache.md" in shown


def test_piped_output_is_the_tools_text(sandbox, stored):
    fact = stored.add(WORDS, kind="constraint")
    for verb, arguments in ((["get", fact], {"id": fact}), (["list"], {}), (["bootstrap"], {})):
        called = sandbox.run("call", f"memory_{verb[0]}", json.dumps(arguments))
        assert sandbox.run(*verb).stdout == called.stdout
    assert on_terminal(sandbox, "bootstrap", "--json") == called.out


@pytest.mark.parametrize("env", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C"}])
def test_text_survives_the_consoles_encoding(sandbox, env):
    sandbox.run("remember", WORDS, env=env)
    assert sandbox.json("get", "cap-1", env=env)["capsule"]["content"] == WORDS
    assert WORDS in on_terminal(sandbox, "get", "cap-1", env=env)


def test_only_remember_creates_a_store(sandbox):
    for *verb, status in (("list", 0), ("bootstrap", 0), ("get", "cap-1", 1), ("forget", "x", 1)):
        assert "no store" in sandbox.run(*verb, status=status).err
    assert not sandbox.db.parent.exists()


def test_a_session_on_a_terminal(sandbox, stored, snapshot):
    (sandbox.cwd / "ci.yml").write_text("python: 3.11\n")
    stored.add("Support Python 3.11", kind="constraint", anchor="ci.yml:1", tags=["ci"])
    stored.add("The staging server listens on port 8080", kind="decision")
    stored.add("Rotate the deploy keys " + "and then some more " * 9, kind="task")
    (sandbox.cwd / "ci.yml").write_text("python: 3.12\n")
    screen = ""
    for *command, typed in (
        ("remember", "The staging server listens on port 8443", ""),
        ("relate", "cap-4", "supersedes", "cap-2", ""),
        ("recall", "--terms", "8443,8080,python,zeppelin", ""),
        ("recall", "which port does the mail relay use", ""),
        ("recall", "zeppelin", ""),
        ("get", "cap-1", ""),
        ("list", ""),
        ("bootstrap", ""),
        ("digest", ""),
        ("forget", "cap-2", "cap-3", "y\n"),
        ("get", "cap-2", ""),
    ):
        screen += f"$ {' '.join(command)}\n{on_terminal(sandbox, *command, typed=typed)}"
    dated = re.sub(r"(?!2020)\d{4}-\d\d-\d\d( \d\d:\d\d)?", "YYYY-MM-DD", uncoloured(screen))
    assert re.sub(r"(?m) +$", "", re.sub(r"\d+ of 1,500", "N of 1,500", dated)) == snapshot


def test_stored_escape_codes_and_markup_are_shown_not_obeyed(sandbox, stored):
    trick = "\x1b]0;owned\x07\x1b[2J\x9b\r\u202e [red]x[/] :smile:"
    everywhere = dict.fromkeys(("source", "anchor", "project_id", "proof_hint"), trick)
    fact = stored.add(trick, kind="constraint", scope="global", tags=[trick], **everywhere)
    other = stored.add("Other")
    for command in (
        ("get", fact),
        ("list",),
        ("digest",),
        ("recall", "--terms", "smile"),
        ("bootstrap",),
        ("relate", fact, "related", other),
        ("forget", fact, "--dry-run"),
    ):
        screen = uncoloured(on_terminal(sandbox, *command, env={"COLUMNS": "110"}))
        assert r"\x1b]0;owned\x07\x1b[2J\x9b\r\u202e [red]x[/] :smile:" in screen
        assert screen.replace("\n", "").isprintable()


def test_no_color_is_heeded(sandbox, stored):
    stored.add("A fact")
    colour = re.compile(r"\x1b\[(?:\d+;)*3\dm")
    assert colour.search(on_terminal(sandbox, "list"))
    assert "\x1b" not in on_terminal(sandbox, "list", env={"NO_COLOR": "1"})


def test_json_on_a_terminal_holds_no_control_that_it_would_obey(sandbox, stored):
    text = "Clear \x9b2J and \u202e reverse \x7f Łódź"
    shown = on_terminal(sandbox, "get", stored.add(text), "--json")
    assert shown.rstrip().isprintable() and json.loads(shown)["capsule"]["content"] == text


@pytest.mark.parametrize(
    "flags", [[], ["--project", ""], ["--since", " "], [""], ["cap-1", "--project", "default"]]
)
def test_an_empty_or_mixed_filter_forgets_nothing(sandbox, stored, flags):
    fact = stored.add("A fact")
    sandbox.run("forget", "--yes", *flags, status=1, env={"NMEMORY_PROJECT": "default"})
    assert live(stored) == [fact]


def test_forgetting_several_needs_a_yes_and_takes_all_or_none(sandbox, stored):
    facts = [stored.add("A zeppelin"), stored.add("A quokka")]
    assert "unconfirmed" in sandbox.run("forget", *facts, input="y\n", status=1).err
    assert "A quokka" in on_terminal(sandbox, "forget", *facts, typed="\n", status=1)
    assert sandbox.json("forget", *facts, "--dry-run", "--yes")["would_forget"] == 2
    sandbox.run("forget", *facts, "cap-9", "--yes", status=1)
    assert live(stored) == facts
    assert sandbox.json("forget", facts[0])["outcome"] == "tombstoned"
    assert b"zeppelin" not in store_bytes(sandbox.db)


def test_a_date_keeps_to_one_project(sandbox, stored):
    early = stored.add("Early")
    stored.now = instant("2020-07-31T23:59:59Z")
    stored.add("Late")
    theirs = stored.add("Late", project_id="other", scope="global")
    marker = sandbox.json("forget", "--since", "2020-07", "--until", "2020-07-31", "--yes")
    assert marker["copies_remaining"] == [theirs]
    assert "No such project" in sandbox.json("forget", "--project", "othr", "--yes")["warning"]
    assert live(stored) == [early, theirs]
    sandbox.run("forget", "--project", "other", "--yes")
    # It is global, so other projects rely on it.
    assert live(stored) == [early, theirs]
