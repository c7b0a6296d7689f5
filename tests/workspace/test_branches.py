"""Handoffs and corrections on parallel branches, in worktrees that git made."""

import pytest

from conformance.repositories import git, repository
from nmemory.hooks import adapters
from nmemory.hooks.prompt_notes import at_prompt
from nmemory.hooks.session_start import at_start


@pytest.fixture
def top(sandbox):
    top = repository(sandbox, "shop")
    (top / "app.py").write_text("PORT = 8080\nHOST = 'localhost'\n")
    git(top, "switch", "-c", "main")
    git(top, "add", "-A")
    git(top, "commit", "-m", "first")
    return top


@pytest.fixture
def worktree(top, inside):
    def add(name, *flags):
        git(top, "worktree", "add", *flags, f"../{name}")
        return inside(top.parent / name)

    return add


def handoff(caller):
    row = caller.call("bootstrap")["handoff"]
    return row["headline"], row.get("branch"), row.get("other_branch")


def test_a_session_starts_with_the_handoff_of_its_branch_or_else_the_newest(top, inside, worktree):
    search, billing = worktree("search"), worktree("billing")
    first = search.call("session_finish", handoff="Next: stemming")["handoff_capsule"]
    billing.call("session_finish", handoff="Next: drop the old table")
    assert handoff(search) == ("Next: stemming", "search", None)
    assert handoff(inside(top)) == ("Next: drop the old table", "billing", True)
    said = at_start(search.context, set(), adapters.named()).text
    assert 'on the branch "search"' in said and "drop" not in said
    assert (
        'on another branch "billing"' in at_start(inside(top).context, set(), adapters.named()).text
    )
    (result,) = search.call("retrieve", question="where did we leave off?")["results"]
    assert (result["id"], result["branch"]) == (first, "search")
    search.forget(first)
    assert handoff(search) == ("Next: drop the old table", "billing", True)


@pytest.mark.parametrize("merge", [("merge", "dark"), ("pull", "--ff-only", ".", "dark")])
def test_a_merged_branchs_handoff_counts_for_the_branch_it_went_into(top, inside, worktree, merge):
    main, dark, idle = inside(top), worktree("dark"), worktree("idle")
    main.call("session_finish", handoff="Next: the switch")
    git(top.parent / "dark", "commit", "--allow-empty", "-m", "The switch")
    dark.call("session_finish", handoff="Next: tell support")
    idle.call("session_finish", handoff="Next: taxes")
    assert handoff(main) == ("Next: the switch", "main", None)
    git(top, *merge)
    assert handoff(main) == ("Next: tell support", "main", None)
    main.call("session_finish", handoff="Next: release")
    git(top.parent / "idle", "merge", "main")
    assert [handoff(caller)[0] for caller in (main, idle)] == ["Next: release", "Next: taxes"]


def test_a_worktree_without_a_branch_keeps_its_own_handoff(worktree):
    one, two = worktree("one", "--detach"), worktree("two", "--detach")
    one.call("session_finish", handoff="Next: stemming")
    two.call("session_finish", handoff="Next: taxes")
    assert [handoff(it)[0] for it in (one, two)] == ["Next: stemming", "Next: taxes"]


def test_recall_points_to_the_version_whose_lines_this_checkout_has(top, inside, worktree):
    main, other = inside(top), worktree("tls")
    names = [main.add("The port is 8080", anchor="app.py:1", kind="constraint")]
    for port in (8443, 9443):
        (top.parent / "tls/app.py").write_text(f"PORT = {port}\n")
        names.append(other.add(f"The port is {port}", anchor="app.py:1", supersedes=names[-1]))

    def result(caller):
        (only,) = caller.call("retrieve", terms=["port"])["results"]
        return only["id"], only.get("predecessor_stands"), only.get("branch")

    assert result(main) == ("cap-3", "cap-1", "tls") and result(other) == ("cap-3", None, None)
    assert main.call("bootstrap")["constraints"][0]["predecessor_stands"] == "cap-1"
    said = at_prompt(main.context, "which port is it?", set()).text
    assert "still has the lines of cap-1" in said and "8080" not in said
    main.call("classify", id="cap-1", tier="quarantined")
    assert result(main) == ("cap-3", None, None)
    main.call("classify", id="cap-1", tier="active")
    (top / "app.py").write_text("PORT = 9443\n")
    assert result(main) == ("cap-3", None, None)


def test_a_note_is_found_under_its_new_path_after_a_scan(top, inside, sandbox):
    main = inside(top)
    name = main.add("The port is fixed", anchor="app.py:1")
    (top / "src").mkdir()
    git(top, "mv", "app.py", "src/server.py")
    git(top, "commit", "-m", "move")
    assert main.call("retrieve", path="src")["outcome"] == "abstain"
    sandbox.run("git-scan", cwd=top)
    for asked in ({"path": "src"}, {"path": "app.py"}, {"question": "tidy src/server.py"}):
        (result,) = main.call("retrieve", **asked)["results"]
        assert (result["id"], result["anchor_now"]) == (name, "src/server.py:1")
