"""Under `auto`, a store keeps its projects, and an empty one points to those related to it."""

import pytest

from conformance.repositories import git, repository
from nmemory.hooks import adapters
from nmemory.hooks.session_start import at_start

UPSTREAM = "git.example/acme/api"


def start_of(caller):
    return at_start(caller.context, set(), adapters.named()).text


def test_a_fork_is_told_of_its_upstream_until_it_has_capsules(sandbox, inside):
    inside(repository(sandbox, "api", f"https://{UPSTREAM}")).add("Uses tabs")
    folder = repository(sandbox, "fork", "git@git.example:me/api")
    fork = inside(folder)
    assert UPSTREAM not in fork.call("list")["warning"] + start_of(fork)
    git(folder, "remote", "add", "upstream", "git@git.example:acme/api.git")
    replies = list(map(fork.call, ("list", "bootstrap", "digest")))
    replies.append(fork.call("retrieve", terms=["tabs"]))
    for said in (start_of(fork), *(reply["warning"] for reply in replies)):
        assert f"'{UPSTREAM}' (the upstream remote) has 1 note" in said
        assert f"`nmemory project use {UPSTREAM}`" in said
    fork.add("Uses spaces")
    assert "warning" not in fork.call("list")
    assert f"kept apart: '{UPSTREAM}'" in sandbox.run("project", cwd=folder).err


@pytest.mark.parametrize("filled", [0, 1])
def test_a_submodule_and_its_parent_are_told_of_each_other(sandbox, inside, filled):
    library, top = repository(sandbox, "library"), repository(sandbox, "app")
    git(library, "commit", "--allow-empty", "-m", "first")
    git(top, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor/lib")
    callers = [inside(top), inside(top / "vendor/lib")]
    writer = callers.pop(filled)
    writer.add("Uses tabs")
    relation = ("the repository around this one", "a submodule")[filled]
    assert f"'{writer.context.project}' ({relation})" in start_of(callers[0])


def test_a_write_outside_a_repository_says_where_it_went(sandbox, inside):
    shop, far = inside(repository(sandbox, "clients/shop")), inside(repository(sandbox, "far"))
    above, item = inside(sandbox.root / "clients"), {"source": "user", "anchor": "chat"}
    assert "'default'" in above.call("ingest", content="Prices are net", **item)["warning"]
    assert "'default'" in above.call("session_finish", handoff="Next: taxes")["warning"]
    assert "warning" not in above.call("ingest", content="Be brief", scope="global", **item)
    assert "warning" not in above.call("ingest", content="Be kind", project_id="x", **item)
    assert "'default' (written outside any repository) has 3" in start_of(shop)
    # The hook speaks unasked, so only where the folders are known to be related.
    assert "'default'" not in start_of(far) and "'default'" in far.call("list")["warning"]
    assert "warning" not in shop.call("ingest", content="Uses tabs", **item)


def test_a_folder_of_repositories_and_home_are_told_where_the_capsules_are(sandbox, inside):
    inside(repository(sandbox, "clients/api", f"https://{UPSTREAM}")).add("Uses tabs")
    said = start_of(inside(sandbox.root / "clients"))
    assert "(a repository in this folder)" in said and f"`--project {UPSTREAM}`" in said
    assert f"'{UPSTREAM}' (a repository elsewhere)" in start_of(inside(sandbox.home))
    assert not start_of(inside(sandbox.cwd))
    inside(sandbox.home).add("Said to a server that was started in HOME")
    assert "`nmemory project use default`" in start_of(inside(repository(sandbox, "new")))
