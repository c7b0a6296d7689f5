from nmemory.store.connection import has_checkpoint_race


def test_the_race_is_fixed_in_new_versions_and_three_older_branches():
    assert all(map(has_checkpoint_race, [(3, 40, 1), (3, 44, 5), (3, 45, 9), (3, 51, 2)]))
    assert not any(map(has_checkpoint_race, [(3, 44, 6), (3, 50, 7), (3, 51, 3), (3, 53, 0)]))
