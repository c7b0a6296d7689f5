"""The project, fence and anchor roots that each kind of command resolves to."""

import pytest

from nmemory.context import read_settings, resolve
from nmemory.records.fences import EVERYTHING, Fence
from nmemory.store.store import Store
from nmemory.workspace.repositories import Repository

HERE = Repository("/top", "clone", None, "derived")
OWN = Fence("bound", with_global=True, may_be_new=True)


def resolved(caller, flag=None, here=HERE, **environ):
    settings = read_settings("db", flag, caller, cwd="/top/src", environ=environ)
    return resolve(settings, here, here and "bound")


@pytest.mark.parametrize(
    ("caller", "unnamed", "outside"),
    [
        ("server", EVERYTHING, EVERYTHING),
        ("shell", OWN, EVERYTHING),
        ("hook", OWN, OWN._replace(project="default")),
    ],
)
def test_a_project_confines_whoever_has_one(caller, unnamed, outside):
    named = Fence("acme", with_global=True, may_be_new=caller == "server")
    assert resolved(caller)[:2] == (unnamed.project or "default", unnamed)
    assert resolved(caller, here=None)[:2] == ("default", outside)
    assert resolved(caller, "acme")[:2] == ("acme", named)
    assert resolved(caller, NMEMORY_PROJECT="acme")[:2] == ("acme", named)
    assert resolved(caller, "auto")[:2] == ("bound", OWN)


@pytest.mark.parametrize("caller", ["server", "shell", "hook"])
def test_anchors_start_at_the_same_folders_for_every_caller(caller):
    assert resolved(caller, "auto")[2].folders == ("/top",)
    assert resolved(caller, "acme")[2].folders == ("/top/src", "/top")
    assert resolved(caller, "auto", None)[2].folders == ("/top/src",)
    assert resolved(caller, "acme", NMEMORY_ANCHOR_ROOT="/set")[2].folders == ("/set",)


def test_another_store_learns_nothing_of_this_clone(memory, tmp_path):
    context, other = memory.context._replace(repository=HERE), Store(str(tmp_path / "other"))
    for place, recorded in ((context, 1), (context.on(other), 0)):
        with place.store.write() as tx:
            place.record_clone(tx)
            assert tx.value("SELECT count(*) FROM clones") == recorded
    other.close()
