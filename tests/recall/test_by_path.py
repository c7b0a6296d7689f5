"""Recall by file: by `path`, and by the paths in a question or a prompt."""

import os
import sqlite3
from contextlib import closing

import pytest

from conformance.repositories import git, repository
from nmemory.hooks import adapters
from nmemory.hooks.prompt_notes import at_prompt
from nmemory.hooks.session_start import at_start
from tests.support import InProcess, tables

LAZY = "Keep the lazy loading: it breaks a cycle"


@pytest.fixture
def top(sandbox):
    top = repository(sandbox, "shop")
    for name in ("src/client.py", "src/server.py", "src2/client2.py", "web/app.ts", "README.md"):
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text(f"# {name}\nimport os\n")
    return top


@pytest.fixture
def shop(inside, top):
    shop = inside(top)
    shop.add(LAZY, anchor="src/client.py:2", kind="failure_pattern")
    shop.now += 10**12
    shop.add("Requests time out after 30 seconds", anchor="./src/client.py#L1")
    shop.add("It listens on 8443", anchor="src/server.py:1")
    shop.add("A second client", anchor="src2/client2.py")
    shop.add("No default exports", kind="constraint", applies_to=["web/**/*.ts"])
    return shop


def found(caller, **arguments):
    return [int(it["id"][4:]) for it in caller.call("retrieve", **arguments).get("results", [])]


def test_a_path_finds_the_notes_on_a_file_or_folder_with_warnings_first(shop, top, sandbox):
    (sandbox.root / "link").symlink_to(top)
    spellings = ("src/client.py", "./src//client.py", "src/client.py:7", "/app/src/client.py")
    for path in (*spellings, f"{top}/src/client.py", f"{sandbox.root}/link/src/client.py"):
        assert found(shop, path=path) == [1, 2], path
    assert found(shop, path="src") == found(shop, path=f"{top}/src/") == [1, 3, 2]
    assert found(shop, path="/src") == [1, 3, 2]
    assert found(shop, path="web/new/page.ts") == found(shop, path="web") == [5]
    assert found(shop, path=".") == found(shop, path=str(top)) == [5, 1, 4, 3, 2]
    first = shop.call("retrieve", path="src/client.py")["results"][0]
    assert (first["matched_terms"], first["anchor_drift"]) == (["path:src/client.py"], "unchanged")
    for path in ("src/client", "client.py", "web/app.css", "../src/client.py", "/etc/hosts"):
        reply = shop.call("retrieve", path=path)
        assert (reply["outcome"], reply["unmatched_terms"]) == ("abstain", [path])
    assert shop.error("retrieve", path="a\0b")["code"] == shop.error("retrieve", path=" ")["code"]


def test_a_checkout_may_have_any_name(inside, sandbox):
    caller = inside(repository(sandbox, os.fsdecode(b"caf\xe9")))
    caller.add("It is generated", anchor="lib/a.py:1")
    assert found(caller, path="lib/a.py") == found(caller, question="edit lib/a.py") == [1]


def test_a_path_narrows_words_and_lists(shop):
    assert found(shop, path="src", terms=["8443", "second"]) == [3]
    assert found(shop, path="src/client.py", question="when do requests time out") == [2]
    assert found(shop, path="src", kind="failure_pattern") == [1]
    shop.call("classify", id="cap-3", tier="archived")
    assert shop.call("retrieve", path="src/server.py")["excluded"] == {"archived": 1}
    listed = [it["id"] for it in shop.call("list", path="src")["entries"]]
    assert listed == ["cap-1", "cap-2", "cap-3"]
    assert shop.call("list", path="docs")["returned"] == 0


def test_a_path_may_start_at_the_working_folder_or_lie_in_another_worktree(shop, inside, top):
    below = inside(top / "src")
    assert found(below, path="client.py") == found(below, path="src/client.py") == [1, 2]
    assert found(below, path=".") == [1, 3, 2] and found(below, path="../web/app.ts") == [5]
    git(top, "add", "-A")
    git(top, "commit", "-m", "first")
    git(top, "worktree", "add", ".trees/fix")
    assert found(shop, path=f"{top}/.trees/fix/src/client.py") == [1, 2]
    assert found(inside(top.parent, None), path=f"{top}/src/client.py") == [1, 2]


def test_a_prompt_that_names_a_file_brings_its_notes(shop, top):
    for prompt in (
        "move the imports in src/client.py to the top",
        "client.py?",
        f"why does {top}/src/client.py:2 look odd?",
        'It crashed:\n  File "/srv/app/src/client.py", line 2, in get\nValueError',
        "--- a/src/client.py",
    ):
        said = at_prompt(shop.context, prompt, set())
        assert said.capsules == (1, 2) and LAZY in said.text, prompt


def test_a_bare_name_or_a_path_in_the_body_of_a_report_is_weak_evidence(shop):
    body = "It went wrong on our staging machine.\n" * 20 + "at src/client.py:2\n"
    assert not found(shop, question="tidy up client.py")
    assert not found(shop, question=f"The cart forgets its coupon\n{body}")
    assert not found(shop, question="why is the search lazy or eager?")
    assert found(shop, question="why is client.py lazy or eager?") == [1]


def test_any_other_prompt_brings_nothing(shop, top, sandbox):
    (sandbox.cwd / "src").mkdir()
    (sandbox.cwd / "src/client.py").touch()
    for prompt in (
        "write a poem and/or a song about Node.js",
        "edit docs/client.py",
        "edit web/app.css",
        f"create {top}/old/src/client.py",
        'File "/usr/lib/python3.11/http/client.py", line 2',
        "it fails in node_modules/x/src/client.py",
        "see https://git.example/other/repo/blob/main/src/client.py",
        f"compare with {sandbox.cwd}/src/client.py",
    ):
        assert not at_prompt(shop.context, prompt, set()).text, prompt


def test_a_common_name_and_a_full_folder_need_more_than_a_mention(shop):
    for n in range(11):
        shop.add(f"Part {n} is exported", anchor=f"lib/part{n}/index.ts:1")
    assert not found(shop, question="reformat index.ts") + found(shop, question="reformat lib/")
    assert found(shop, question="reformat part3/index.ts") == [9]
    assert shop.call("retrieve", question="what is in lib/?")["matched"] == 11


def test_the_answer_to_a_question_leads_the_other_notes_on_its_file(shop):
    for n in range(12):
        shop.add(f"Detail number {n}", anchor="src/client.py:1")
    reply = shop.call("retrieve", question="when do requests in src/client.py time out?", limit=2)
    assert {it["id"] for it in reply["results"]} == {"cap-1", "cap-2"}
    assert reply["unmatched_terms"] == [] and reply["matched"] == 14
    assert found(shop, terms=["src/server.py"]) == [3]


def test_a_global_note_comes_by_its_scope_but_not_by_another_repositorys_file(shop):
    other = {"project_id": "other", "scope": "global"}
    shop.add("Theirs", anchor="README.md:1", **other)
    assert not found(shop, path="README.md")
    shop.add("Wrap at 100 columns", applies_to=["*.md"], **other)
    assert found(shop, path="README.md") == found(shop, question="reword README.md") == [7]


def test_applies_to_is_replaced_shown_and_forgotten(shop):
    assert shop.call("classify", id="cap-3", applies_to=["db/"])["applies_to"] == ["db/"]
    assert shop.call("get", id="cap-3")["applies_to"] == ["db/"]
    assert found(shop, path="api/db/seed.sql") == [3]
    shop.call("classify", id="cap-3", applies_to=[])
    assert not found(shop, path="api/db/seed.sql")
    for number in range(1, 6):
        shop.forget(f"cap-{number}")
    assert tables(shop.db)["paths"] == []


def test_a_glob_is_stored_from_the_top_or_refused(shop, top):
    name = shop.add("Be careful", applies_to=[f"{top}/src/*.py", f"!{top}/README.md"])
    assert shop.call("get", id=name)["applies_to"] == ["/src/*.py", "!/README.md"]
    assert "top" in shop.offer("Be bold", applies_to=["../src"])["error"]


def test_check_finds_and_repairs_a_wrong_index(shop, sandbox):
    with closing(sqlite3.connect(shop.db)) as connection, connection:
        connection.execute("DELETE FROM paths WHERE capsule = 3")
    assert "`paths` differs" in sandbox.run("check", status=None).out
    sandbox.run("check", "--repair")
    assert found(shop, path="src/server.py") == [3]


def test_a_store_with_an_older_index_is_searched_too(shop, top, sandbox):
    older = sandbox.root / "older"
    shop.store.copy_to(str(older))
    with closing(sqlite3.connect(older)) as connection, connection:
        connection.execute("DROP TABLE paths")
        connection.execute("UPDATE meta SET value = 1 WHERE name = 'index_version'")
    with closing(InProcess(sandbox.root / "new", "auto", cwd=top, NMEMORY_ALSO=str(older))) as new:
        for asked, count in (({"path": "src"}, 3), ({"question": "tidy web/app.ts"}, 1)):
            assert new.call("retrieve", **asked)["matched"] == count


def test_a_scoped_constraint_starts_only_the_sessions_that_can_meet_it(shop, inside, top):
    for folder, shown in ((top, 1), (top / "web", 1), (top / "src", 0)):
        pack = inside(folder).call("bootstrap")
        assert pack["constraints_total"] == shown
        assert [it["applies_to"] for it in pack.get("constraints", [])] == [["web/**/*.ts"]] * shown
        assert (
            at_start(inside(folder).context, set(), adapters.named()).text.count(
                'applies to "web/**/*.ts"'
            )
            == shown
        )


def test_many_scoped_constraints_do_not_crowd_the_top_of_a_monorepo(shop):
    for n in range(14):
        shop.add(f"Rule {n}", kind="constraint", applies_to=[f"services/s{n}/"])
    everywhere = shop.add("Sign commits", kind="constraint", confidence=0.1)
    pack = shop.call("bootstrap")
    assert (len(pack["constraints"]), pack["constraints_total"]) == (11, 16)
    assert pack["constraints"][0]["id"] == everywhere


def test_notes_with_disjoint_scopes_do_not_conflict(memory):
    memory.add("The request timeout is 30 seconds", applies_to=["api/"])
    other = memory.add("The request timeout is 60 seconds")
    for scope, count in ((["web/"], 0), (["*.py"], 2), ([], 2)):
        memory.call("classify", id=other, applies_to=scope)
        results = memory.call("retrieve", terms=["timeout"])["results"]
        assert sum("conflicts_with" in it for it in results) == count
        assert (other in str(memory.call("check"))) == bool(count)
