from nmemory.records.times import DAY
from nmemory.store import usage


def test_a_superseded_capsule_is_archived_after_180_days_unless_it_was_recalled(memory):
    unused, used = memory.add("Unused"), memory.add("Used")
    memory.store.note(lambda tx: usage.record(tx, [2], memory.now))
    newer = memory.add("Newer", supersedes=unused)
    memory.relate(newer, "supersedes", used)
    memory.now += 181 * DAY - 1
    assert memory.call("consolidate")["plan"]["tier_moves"] == []
    memory.now += 1
    assert [move["id"] for move in memory.call("consolidate")["plan"]["tier_moves"]] == [unused]


def test_missed_terms_without_an_alias_get_words_that_start_alike(memory):
    memory.add("Postgres and PostGIS run in k8s")
    memory.forget(memory.add("A postcard"))
    memory.call("alias", term="kube", alias="k8s")
    for terms in (["zebra", "postgresql", "kube"], ["zebra"]):
        memory.store.note(lambda tx, terms=terms: usage.record_misses(tx, terms, memory.now, None))
    assert [tuple(p.values()) for p in memory.call("consolidate")["plan"]["alias_proposals"]] == [
        ("zebra", None, 2),
        ("postgresql", "postgres", 1),
    ]


def test_a_word_that_only_starts_alike_is_no_alias(memory):
    memory.add("Write the config compactly; the contract has Kubernetes migrations to read")
    terms = ["company", "configuration", "contrast", "kubernets", "migrating", "readme"]
    memory.store.note(lambda tx: usage.record_misses(tx, terms, memory.now, None))
    proposals = memory.call("consolidate")["plan"]["alias_proposals"]
    assert {p["term"]: p["candidate"] for p in proposals if p["candidate"]} == {
        "configuration": "config",
        "kubernets": "kubernetes",
        "migrating": "migrations",
    }
