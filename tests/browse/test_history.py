"""The order of a capsule's versions."""


def test_a_version_follows_all_that_it_supersedes_from_wherever_it_is_seen(memory):
    versions = [memory.add(f"The {name} draft") for name in ("first", "second", "third", "last")]
    for newer, older in ((1, 0), (2, 1), (3, 2), (3, 0)):
        memory.relate(versions[newer], "supersedes", versions[older])
    for seen_from in versions:
        assert [row["id"] for row in memory.call("get", id=seen_from)["history"]] == versions
