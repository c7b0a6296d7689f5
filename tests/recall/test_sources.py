"""A recall over several stores, one of which is damaged."""

import sqlite3
from contextlib import closing

import pytest

from tests.support import InProcess, notes

PORT = "Staging listens on port 8443"


@pytest.fixture
def both(memory, other):
    """A caller of the first store that also reads the second."""
    with closing(InProcess(memory.db, NMEMORY_ALSO=str(other.db))) as caller:
        yield caller


def damage(store, sql):
    with closing(sqlite3.connect(store.db)) as connection, connection:
        connection.execute(sql)


@pytest.mark.parametrize("table", ["aliases", "labels", "subjects", "tombstones"])
def test_a_store_that_fails_at_any_step_is_named_and_passed_over(both, other, table):
    both.call("ingest", items=notes(12, "staging"))
    other.add(PORT)
    damage(other, f"DROP TABLE {table}")
    reply = both.call("retrieve", terms=["staging", "cap-99"], limit=2)
    assert [failure["store"] for failure in reply["unreadable_stores"]] == [str(other.db)]
    assert (reply["matched"], {result["store"] for result in reply["results"]}) == (
        12,
        {str(both.db)},
    )


def test_damage_to_the_users_store_is_not_blamed_on_another(both, other):
    both.add(PORT)
    other.add("Staging is rebuilt nightly")
    damage(both, "DROP TABLE labels")
    reply, is_error = both.raw("retrieve", {"terms": ["staging"]})
    assert is_error
    assert str(both.db) in reply["error"]["message"]


def test_a_corrupt_note_does_not_hide_another_stores_copy(both, other):
    both.add(PORT)
    other.add(PORT)
    damage(both, "UPDATE capsules SET content = 'Staging listens on port 1'")
    reply = both.call("retrieve", terms=["staging"])
    assert [(result["headline"], result["store"]) for result in reply["results"]] == [
        (PORT, str(other.db))
    ]
    assert reply["excluded"] == {"corrupt": 1}
