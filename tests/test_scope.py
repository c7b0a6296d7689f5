"""A project confines every call, and what is personal leaves in no dump, export or shared file."""

import json
import sqlite3
from contextlib import closing

import pytest

from conformance.repositories import git, repository
from nmemory.records.ids import capsule_key, content_hash

REMOTE = "https://git.example/acme/{}".format


@pytest.fixture
def blog(inside, sandbox):
    """A caller in `blog`, beside a `shop` whose every text holds `zebra`."""
    shop = inside(sandbox.cwd, "shop")
    shop.call("session_start")
    turn = shop.call("transcript", turns=[{"role": "user", "text": "zebra payouts"}])["anchor"]
    rule = shop.add("zebra payouts run on Tuesdays", kind="constraint", topic="payouts")
    task = shop.add("zebra payouts need a retry", kind="task")
    everywhere = shop.add("Answer in English", scope="global", supersedes=shop.add("zebra talk"))
    shop.add("Answer in English", anchor=turn)
    shop.relate(everywhere, "related", rule)
    shop.relate(task, "blocks", everywhere)
    shop.call("outcome", description="zebra broke", actor="ci")
    shop.call("outcome", description="zebra was rude", actor="ci", capsule_id=everywhere)
    shop.relate("out-1", "falsifies", task)
    shop.call("preference", preferred_id=rule, rejected_id=task, context="zebra", actor="ci")
    shop.call("alias", term="payouts", alias="zebra")
    shop.call("retrieve", terms=["zebrafrog"])
    shop.call("session_finish", summary="zebra", handoff="zebra is next")
    caller = inside(sandbox.cwd, "blog")
    assert caller.add("Posts are in Markdown") == "cap-6"
    return caller


LISTS = {"outcome": "outcomes", "preference": "preferences", "alias": "aliases"}
READS = [
    *((tool, {}) for tool in ("list", "digest", "bootstrap", "export", "consolidate", "vector")),
    *((tool, {}) for tool in ("outcome", "preference", "alias")),
    *(("visual", {"view": view}) for view in ("dag", "relations", "tiers")),
    *(("get", {"id": name}) for name in ("cap-1", "cap-4", "sess-1:1")),
    *(("traverse", {"id": name, "suggest": True}) for name in ("cap-1", "cap-4")),
    ("get", {"topic": "payouts"}),
    ("transcript", {"session_id": "sess-1"}),
    ("retrieve", {"question": "when do payouts run", "include_transcripts": True}),
]


def test_no_read_shows_another_projects_text(blog):
    for tool, arguments in READS:
        assert "zebra" not in json.dumps(blog.raw(tool, arguments)), (tool, arguments)


def test_a_read_is_widened_by_naming_a_project_and_an_empty_one_counts(blog):
    assert (
        "Other projects have 2" in blog.call("retrieve", terms=["run", "talk", "next"])["warning"]
    )
    assert "Other projects have 1" in blog.call("list", kind="constraint")["warning"]
    assert "warning" not in blog.call("retrieve", terms=["giraffe"])
    for tool, arguments in (("get", {"id": "cap-1"}), ("traverse", {"id": "cap-4"}), ("list", {})):
        assert "zebra" in json.dumps(blog.call(tool, project_prefix="shop", **arguments))
    assert blog.call("get", id="cap-4")["capsule"]["content"] == "Answer in English"


def test_no_write_reaches_another_project_by_id(blog):
    gone = {"mode": "purged", "reason": "outdated"}
    for tool, arguments in [
        *(("forget", {"id": name, **gone}) for name in ("cap-1", "sess-1", "sess-1:1")),
        ("classify", {"id": "cap-1", "tier": "archived"}),
        ("relate", {"from": "cap-6", "kind": "supersedes", "to": "cap-1"}),
        ("relate", {"from": "cap-1", "kind": "blocks", "to": "cap-6"}),
        ("vector", {"id": "cap-1", "embedding": [1.0], "model_tag": "m"}),
        ("outcome", {"description": "Broke", "actor": "ci", "capsule_id": "cap-1"}),
        ("session_finish", {"session_id": "sess-1"}),
    ]:
        reply, failed = blog.raw(tool, arguments)
        assert failed and "another project" in reply["error"]["message"], (tool, arguments)
    refused = blog.raw(
        "ingest", {"content": "x", "source": "a", "anchor": "b", "supersedes": "cap-1"}
    )
    assert "another project" in json.dumps(refused)


def test_an_alias_and_an_outcome_stay_with_the_project_that_gave_them(blog, inside, sandbox):
    shop = inside(sandbox.cwd, "shop")
    assert blog.raw("relate", {"from": "out-1", "kind": "falsifies", "to": "cap-6"})[1]
    assert not blog.call("alias", term="payouts", alias="zebra", retract=True)["retracted"]
    shop.call("alias", term="articles", alias="posts")
    assert blog.found("articles") == []
    assert [len(shop.call(tool)[name]) for tool, name in LISTS.items()] == [2, 1, 2]
    assert "zebrafrog" in json.dumps(shop.call("consolidate"))
    blog.call("alias", term="articles", alias="posts")
    assert blog.found("articles") == ["cap-6"] and len(shop.call("alias")["aliases"]) == 2


def test_a_verb_in_a_repository_keeps_to_it_unless_all_is_given(sandbox, inside):
    shop, site = (repository(sandbox, name, REMOTE(name)) for name in ("shop", "site"))
    (shop / "old.md").write_text("- zebra payouts run on Tuesdays\n")
    sandbox.run("import", "old.md", cwd=shop)
    inside(site).add("Posts are in Markdown")
    for verb in (["recall", "payouts"], ["export"], ["export", "--format", "dump"]):
        assert "zebra" not in sandbox.run(*verb, cwd=site).out
        assert "zebra" in sandbox.run(*verb, "--all", cwd=site).out
    for verb in (["archive", "cap-1"], ["forget", "cap-1"], ["import", "--undo"]):
        assert "another project" in sandbox.run(*verb, cwd=site, status=1).err
    assert sandbox.json("import", "--undo", "--all", cwd=site)["removed"] == 1


def test_an_undone_import_hides_nothing_in_another_store(sandbox):
    (sandbox.cwd / "CLAUDE.md").write_text("- Never push to main\n")
    sandbox.run("import", "--db", "team.db", "CLAUDE.md")
    sandbox.run("import", "CLAUDE.md")
    sandbox.run("import", "--undo")
    assert "Never push" in sandbox.run("recall", "--also", "team.db", "--terms", "push").out


def test_nothing_personal_is_dumped_or_shared(sandbox, inside):
    top = repository(sandbox, "api", REMOTE("api"))
    (top / "scratch").mkdir()
    (top / "scratch" / "issues.jsonl").touch()
    (top / ".gitignore").write_text("*.local.md\nscratch/\nforced.md\n")
    files = {
        top / "CLAUDE.local.md": "- zebra interview\n",
        top / "scratch" / "my ideas.md": "- zebra startup\n",
        sandbox.home / "diary.md": "- zebra diary\n\n- Never push to main\n",
        top / "CLAUDE.md": "- Never push to main\n",
        top / "forced.md": "- Tracked all the same\n",
    }
    for path, text in files.items():
        path.write_text(text)
        sandbox.run("import", path, cwd=top)
    git(top, "add", "--force", "forced.md")
    (top / "scratch" / "my ideas.md").unlink()
    agent = inside(top)
    agent.add("zebra is global", scope="global")
    agent.add("zebra came by sync", anchor="/Users/me/notes.md:3")
    agent.add("zebra is an issue", anchor="scratch/issues.jsonl#bd-1")
    tied = agent.add("zebra is tied", anchor="CLAUDE.md:1", also_at=["CLAUDE.local.md:1"])
    agent.add("Tied to a tracked file", anchor="CLAUDE.md:1", also_at=["forced.md:1"])
    agent.call("session_start")
    agent.call("transcript", turns=[{"role": "user", "text": "zebra is to be fired"}])
    dump = sandbox.run("export", "--format", "dump", cwd=top)
    assert "Never push" in dump.out and "Tracked all the same" in dump.out
    assert "zebra" not in dump.out and "diary" not in dump.out
    assert "7 global or personal notes" in dump.err and "Tied to a tracked" in dump.out
    for name in ("cap-1", "cap-3", tied):
        assert "home folder or" in sandbox.run("share", name, cwd=top, status=1).err
    elsewhere = sandbox.run(
        "export", "--format", "dump", "--project", agent.context.project, status=1
    )
    assert "checkout" in elsewhere.err


def test_prose_and_a_plain_folder_under_home_are_not_personal(sandbox):
    (folder := sandbox.home / "work").mkdir()
    for place, text in ((folder, "Posts are in Markdown"), (sandbox.home, "zebra diary")):
        (place / "notes.md").write_text(f"- {text}\n")
        sandbox.run("import", "notes.md", "--project", place.name, cwd=place)
        sandbox.run("remember", "Said in a shell", "--project", place.name, cwd=place)
        dump = sandbox.run("export", "--format", "dump", "--project", place.name, cwd=place).out
        assert "Said in a shell" in dump and (text in dump) == (place == folder)


@pytest.mark.parametrize("form", [["markdown"], ["markdown", "--tags", "pay"], ["html"], ["dump"]])
def test_an_export_is_masked_anew_and_holds_local_notes_only_if_asked(sandbox, inside, form):
    memory = inside(sandbox.cwd, None)
    memory.add("zebra salary", local_only=True, tags=["pay"])
    memory.add("placeholder", tags=["pay"])
    old = "Connect with password=Xk9fQ2mLp7Zr"
    with closing(sqlite3.connect(sandbox.db)) as file, file:
        sql = "UPDATE capsules SET content = ?, source_hash = ?, key = ? WHERE id = 2"
        file.execute(sql, (old, content_hash(old), capsule_key("default", content_hash(old))))
    out = sandbox.run("export", "--format", *form).out
    assert "Connect with" in out and "Xk9fQ2mLp7Zr" not in out and "zebra" not in out
    if form != ["dump"]:
        assert "zebra" in sandbox.run("export", "--format", *form, "--include-local-only").out
