"""Proposals, topics and the owner's verbs, at random on three machines whose clocks disagree."""

import random
from contextlib import ExitStack, closing, suppress

import pytest

from nmemory.records.errors import NMemoryError
from nmemory.records.times import DAY
from nmemory.review import owner_verbs
from tests.exchange.stores import dump_of, merge_from_shell
from tests.support import InProcess


def current(store):
    """The texts that recall gives, each with its topic."""
    replies = (store.call("get", id=name) for name in store.found("release", token_budget=9_000))
    return sorted((it["capsule"]["content"], it.get("topic", "")) for it in replies)


def step(chance, store, others):
    store.now += 1
    name = f"cap-{chance.randint(1, 6)}"
    text = f"Release in way {chance.choice('abcdefgh')}"
    topic = chance.choice(["one", "one", "two", None])
    replaced = chance.choice([None, None, name])
    match chance.choice(["store"] * 3 + ["propose", "merge", "confirm"] * 2 + ["undo", "retire"]):
        case "store":
            store.offer(text, topic=topic, supersedes=replaced)
        case "propose":
            before = current(store)
            store.offer(text, topic=topic, supersedes=replaced, staged=True)
            assert current(store) == before
        case "merge":
            merge_from_shell(store, chance.choice(others))
        case "confirm":
            owner_verbs.confirm(store.context, [name])
        case "undo":
            owner_verbs.unconfirm(store.context, [name])
        case "retire":
            owner_verbs.archive(store.context, [name], undo=chance.random() < 0.5)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(8))
def test_a_topic_has_one_current_version_and_all_agree_on_it(tmp_path, seed):
    chance = random.Random(seed)
    with ExitStack() as stack:
        paths = (tmp_path / name / "memory.sqlite3" for name in "abc")
        stores = [stack.enter_context(closing(InProcess(path))) for path in paths]
        for store, days in zip(stores, (0, -1, -30), strict=True):
            store.now += days * DAY
            store.add("A first note")
        for _ in range(60):
            store, *others = chance.sample(stores, 3)
            with suppress(NMemoryError):
                step(chance, store, others)
            topics = [topic for _, topic in current(store) if topic]
            assert len(topics) == len(set(topics))
        for store, other in ((0, 1), (0, 2), (1, 0), (2, 0)):
            merge_from_shell(stores[store], stores[other])
        for store in stores:
            store.now = stores[0].now
            assert current(store) == current(stores[0]) and store.call("check")["damage"] == []
        assert len({dump_of(store).partition(b"\n")[2] for store in stores}) == 1
