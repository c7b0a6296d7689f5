from contextlib import closing

import pytest

from tests.support import InProcess


@pytest.fixture
def other(tmp_path):
    """A second store, in a folder of its own."""
    with closing(InProcess(tmp_path / "other" / "memory.sqlite3")) as store:
        yield store
