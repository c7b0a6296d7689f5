"""The project, fence and anchor roots that each kind of command resolves to."""

import pytest

from nmemory.context import read_settings, resolve
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.store.store import Store
from nmemory.workspace.repositories import Repository

HERE = Repository("/top", "clone", None, "derived")
OWN = Fence("bound", with_global=True, may_be_new=True)


def resolved(policy, flag=None, here=HERE, **environ):
    settings = read_settings("db", flag, policy, cwd="/top/src", environ=environ)
    return resolve(settings, here, here and "bound")


@pytest.mark.parametrize(
    ("policy", "unnamed", "by_flag", "by_variable"),
    [
        ("server", EVERYTHING, EVERYTHING, EVERYTHING),
        ("search", EVERYTHING, Fence("acme"), EVERYTHING),
        ("shell", OWN, Fence("acme"), Fence("acme")),
        ("hook", OWN, Fence("acme", with_global=True), Fence("acme", with_global=True)),
        ("bootstrap", OWN, Fence("acme", with_global=True), Fence("acme", with_global=True)),
    ],
)
def test_each_policy_has_its_fence(policy, unnamed, by_flag, by_variable):
    assert resolved(policy)[:2] == (unnamed.project or "default", unnamed)
    assert resolved(policy, "acme")[:2] == ("acme", by_flag)
    assert resolved(policy, NMEMORY_PROJECT="acme")[:2] == ("acme", by_variable)
    assert resolved(policy, "auto")[:2] == ("bound", OWN)


@pytest.mark.parametrize("policy", ["server", "search", "shell", "hook", "bootstrap"])
def test_anchors_start_at_the_same_folders_under_every_policy(policy):
    assert resolved(policy, "auto")[2].folders == ("/top",)
    assert resolved(policy, "acme")[2].folders == ("/top/src", "/top")
    assert resolved(policy, "auto", None)[2].folders == ("/top/src",)
    assert resolved(policy, "acme", NMEMORY_ANCHOR_ROOT="/set")[2].folders == ("/set",)


def test_another_store_learns_nothing_of_this_clone(memory, tmp_path):
    context, other = memory.context._replace(repository=HERE), Store(str(tmp_path / "other"))
    for place, recorded in ((context, 1), (context.on(other), 0)):
        with place.store.write() as tx:
            place.record_clone(tx)
            assert tx.value("SELECT count(*) FROM clones") == recorded
    other.close()
