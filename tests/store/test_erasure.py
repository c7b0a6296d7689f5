import random

from conformance.harness import store_bytes


def test_no_copy_is_left_in_pages_that_sqlite_has_rearranged(memory):
    """Rows that change size are moved between pages, and `secure_delete` misses where they were."""
    chance = random.Random(0)
    words = [f"word{n}secret" for n in range(80)]
    items = [
        {"content": f"{word} " * chance.randrange(1, 20), "source": "u", "anchor": "a"}
        | {"proof_hint": word}
        for word in words
    ]
    memory.call("ingest", items=items)
    for _ in range(300):
        place = chance.randrange(80)
        hint = f"{words[place]} " * chance.randrange(1, 40)
        memory.call("classify", id=f"cap-{place + 1}", proof_hint=hint)
    for place in chance.sample(range(80), 80):
        memory.forget(f"cap-{place + 1}")
        assert words[place].encode() not in store_bytes(memory.db), place
