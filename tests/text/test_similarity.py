import pytest

from nmemory.text.similarity import only_repeats


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("The job timeout is 30 s.", "Job timeout: 30 s"),
        ("Run  `make test`\nbefore a push!", "run make test before the push"),
    ],
)
def test_the_same_said_again(new, old):
    assert only_repeats(new, old)


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("Job timeout is 90 s", "Job timeout is 30 s"),
        ("Job timeout is 30 ms", "Job timeout is 30 s"),
        ("Job timeout was 30 s", "Job timeout is 30 s"),
        ("Do not run the tests", "Do run the tests"),
        ("The cache isn't shared", "The cache is shared"),
        ("web calls api", "api calls web"),
        ("keep retries < 5", "keep retries > 5"),
        ("the offset is -1", "the offset is 1"),
        ("the ratio is .5", "the ratio is 5"),
        ("see src/App.py", "see src/app.py"),
        ("the limit is 5 Mb", "the limit is 5 MB"),
        ("Is the cache shared?", "The cache is shared"),
    ],
)
def test_a_change_is_never_a_repeat(new, old):
    assert not only_repeats(new, old)
