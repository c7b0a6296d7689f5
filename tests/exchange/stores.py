"""What the tests of merge and sync share."""

from nmemory.exchange.dump import dump_lines
from nmemory.exchange.merge import merge_file


def dump_of(store):
    return b"".join(dump_lines(store.context))


def merge(store, source, **more):
    """`source` is a path, or another store."""
    return store.call("merge", **{"from": str(getattr(source, "db", source))}, **more)


def merge_from_shell(store, source):
    """Merge as the owner does, which brings approvals too."""
    merge_file(store.context, str(source.db), "the other store")


def texts(store):
    return [row["headline"] for row in store.call("list")["entries"]]


def with_every_record(store):
    store.call("session_start")
    said = store.call("transcript", turns=[{"role": "user", "text": "Use port 8443, Łódź"}])
    old = store.add("Staging listens on 8080", kind="fact", tags=["ops"])
    new = store.add("Staging listens on 8443", supersedes=old, anchor=said["anchor"])
    cache = store.add("The cache is safe to delete", project_id="acme")
    store.forget(store.add("The zanzibar host is retired"), "redacted")
    store.call("outcome", description="It broke", actor="ci", capsule_id=cache)
    store.relate("out-1", "falsifies", cache)
    store.call("preference", preferred_id=new, rejected_id=old, context="ports", actor="user")
    store.call("alias", term="preprod", alias="staging")
    store.call("session_finish", handoff="Next: the rollout", summary="wrapped up")
    return store
