"""Seeded notes whose words follow Zipf's law, as words in natural text do."""

import random
from collections.abc import Iterator
from itertools import accumulate, product

FUNCTION_WORDS = [
    *("the", "of", "and", "to", "a", "in", "is", "it", "for", "that"),
    *("with", "on", "as", "be", "this", "by", "not", "or", "from", "at"),
]
VOCABULARY = 60_000
PROJECTS = ("acme/api", "acme/web", "acme/infra", "tools", "personal")
NOTES_PER_SESSION = 50
CONSTRAINTS = 20
# A word's class, by its rank: about 1 note in 20,000, 1 in 200 and 1 in 15 holds such a word.
RANKS = {"rare": range(30_000, 50_000), "middling": range(300, 600), "common": range(20, 50)}

_SYLLABLES = [c + v for c, v in product("bdfgklmnprstvz", "aiou")]


def _words() -> list[str]:
    made = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
    return FUNCTION_WORDS + random.Random(0).sample(made, VOCABULARY)


WORDS = _words()
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text(chance: random.Random) -> str:
    """From 10 to 60 words, about 25 on average."""
    length = int(chance.triangular(10, 60, 10))
    return " ".join(chance.choices(WORDS, cum_weights=_WEIGHTS, k=length)).capitalize() + "."


def items(count: int) -> Iterator[dict[str, object]]:
    """Ingest items in sessions and projects. One in ten ends up superseded or expired."""
    chance = random.Random(1)
    kinds = ["decision", "failure_pattern", "task", "fact", None]
    for place in range(count):
        session = place // NOTES_PER_SESSION
        item: dict[str, object] = {
            "content": text(chance),
            "source": "agent",
            "anchor": f"src/module{place % 300}.py:{place % 400 + 1}",
            "project_id": PROJECTS[session % len(PROJECTS)],
            "session_id": f"sess-{session + 1}",
        }
        (kind,) = chance.choices(kinds, weights=[5, 2, 3, 10, 80])
        if kind := "constraint" if place < CONSTRAINTS else kind:
            item["kind"] = kind
        if place % 50 in (25, 31, 37, 43):
            item["supersedes"] = f"cap-{place - 3}"
        if place % 50 == 49:
            item |= {"valid_from": "2024-01-01T00:00:00Z", "valid_to": "2024-06-01T00:00:00Z"}
        yield item


def edges(count: int) -> Iterator[dict[str, str]]:
    """One more edge for every hundred notes."""
    chance = random.Random(2)
    for _ in range(count // 100):
        start = chance.randrange(1, count - 40)
        yield {
            "kind": chance.choice(["blocks", "witnesses", "derived_from", "related"]),
            "from": f"cap-{start}",
            "to": f"cap-{start + chance.randrange(1, 40)}",
        }


def terms(frequency: str, count: int) -> list[str]:
    return [WORDS[rank] for rank in random.Random(3).choices(RANKS[frequency], k=count)]


def topics(frequency: str, count: int, stored: list[str]) -> list[list[str]]:
    """Three words that one of the stored notes holds, one of them of this frequency."""
    chance = random.Random(4)
    wanted = {WORDS[rank] for rank in RANKS[frequency]}
    found = []
    for note in chance.sample(stored, len(stored)):
        words = sorted(set(note.lower().rstrip(".").split()) - set(FUNCTION_WORDS))
        if (chosen := sorted(wanted.intersection(words))) and len(words) >= 3:
            found.append([chosen[0], *chance.sample([w for w in words if w != chosen[0]], 2)])
        if len(found) == count:
            break
    return found
