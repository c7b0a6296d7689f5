import random
from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from nmemory.records.cycles import reachable, successors
from nmemory.text.similarity import SIMILAR, Group, Grouping, similarity

WORDS = [f"word{number}" for number in range(40)]


@given(st.lists(st.sets(st.sampled_from(WORDS), min_size=4, max_size=12), max_size=25))
def test_few_texts_group_as_comparing_every_pair_would(texts):
    scores = {
        (a, b): score
        for a, b in combinations(range(len(texts)), 2)
        if (score := similarity(texts[a], texts[b])) >= SIMILAR
    }
    following = successors([*scores, *(pair[::-1] for pair in scores)])
    components = {frozenset(reachable(following, [start])) for start in following}
    wanted = [
        Group(sorted(group), max(score for (a, _), score in scores.items() if a in group))
        for group in components
    ]
    grouping = Grouping(dict(enumerate(map(sorted, texts))))
    assert grouping.exhaustive
    assert grouping.groups() == sorted(wanted)


def test_a_near_copy_is_found_far_away_among_many_texts():
    texts = {n: ["deploy", "service", "port", f"host{n}", f"team{n % 50}"] for n in range(10_000)}
    texts = {n: [*words, f"job{n}", f"key{n}", f"log{n}", f"db{n}"] for n, words in texts.items()}
    texts[10_000] = ["other", *texts[7][1:]]
    assert [group.members for group in Grouping(texts).groups()] == [[7, 10_000]]


def test_a_near_copy_is_found_far_away_among_texts_with_no_rare_word():
    chance = random.Random(1)
    vocabulary = [f"word{number}" for number in range(200)]
    texts = {number: chance.sample(vocabulary, 14) for number in range(10_000)}
    for number in range(50):
        other = next(word for word in chance.sample(vocabulary, 15) if word not in texts[number])
        texts[10_000 + number] = [other, *texts[number][1:]]
    grouping = Grouping(texts)
    group_of = {member: group for group in grouping.groups() for member in group.members}
    assert not grouping.exhaustive
    assert all(10_000 + number in group_of[number].members for number in range(50))
