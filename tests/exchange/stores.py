"""What the tests of merge and sync share."""

import io

from nmemory.exchange.dump import write_dump


def dump_of(store):
    out = io.BytesIO()
    write_dump(store.context, out)
    return out.getvalue()


def merge(store, source, **more):
    """`source` is a path, or another store."""
    return store.call("merge", **{"from": str(getattr(source, "db", source))}, **more)


def texts(store):
    return [row["headline"] for row in store.call("list")["entries"]]
