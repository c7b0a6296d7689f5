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


def test_no_copy_is_left_of_a_text_whose_every_word_another_capsule_holds(memory):
    chance = random.Random(2)
    common = "alice bob carol owes hired fired the money left team was because salary review of is"
    provenance = {"source": "user", "anchor": "chat"}
    memory.add(f"{common} user chat", **provenance)
    sizes = (chance.randrange(8, chance.choice([20, 60, 250])) for _ in range(250))
    texts = [" ".join(chance.choices(common.split(), k=size)) for size in sizes]
    memory.call("ingest", items=[{"content": text, **provenance} for text in texts])
    for place in chance.sample(range(250), 250):
        memory.forget(f"cap-{place + 2}")
        assert texts[place].encode() not in store_bytes(memory.db), place


def test_no_copy_of_an_anchor_is_left_in_the_index_of_attestations(memory):
    chance = random.Random(0)
    words = [f"word{n}secret" for n in range(80)]
    for place in [*range(80), *chance.choices(range(80), k=300)]:
        memory.add(f"Note {place}", anchor=f"{words[place]} " * chance.randrange(1, 30))
    for place in chance.sample(range(80), 80):
        memory.forget(f"cap-{place + 1}")
        assert words[place].encode() not in store_bytes(memory.db), place
