"""Finds turns by their words. What is sought comes from the splitter, and is never syntax."""

from collections.abc import Iterable

from nmemory.model.times import timestamp
from nmemory.model.turns import Placed
from nmemory.store import index, turns
from nmemory.store.fences import inside
from nmemory.store.search import Choices, View
from nmemory.store.transaction import Transaction

# The end of the year 9998. No time that SQLite can compare lies much later.
_LAST_INSTANT = 253_370_764_799_000_000


def query(choices: Choices, beginnings: Iterable[str] = ()) -> str:
    """Matches all the words of any one choice, or any word with one of these beginnings."""
    whole = [f"({index.all_of(words)})" for words in choices]
    return " OR ".join(whole + [f'"{beginning}"*' for beginning in beginnings])


def size(tx: Transaction) -> int:
    return tx.value("SELECT max(id) FROM turns") or 0


def holders(tx: Transaction, sought: str) -> int:
    return int(tx.value("SELECT count(*) FROM turn_search WHERE turn_search MATCH ?", (sought,)))


def best(tx: Transaction, view: View, sought: str, most: int) -> list[tuple[int, str]]:
    """The session and uid of the turns inside the view that match best by bm25."""
    where, params = inside(view.fence._replace(with_global=False))
    if view.required:
        sought = f"({sought}) AND {index.all_of(view.required)}"
    for name, test, bound in (("since", ">=", view.since), ("until", "<=", view.until)):
        if bound is not None:
            where += f" AND julianday(s.at) {test} julianday(:{name})"
            params[name] = timestamp(min(max(bound, 0), _LAST_INSTANT))
    return tx.rows(
        f"""SELECT s.session, s.uid FROM turn_search CROSS JOIN turns s ON s.id = turn_search.rowid
        WHERE turn_search MATCH :sought AND s.forgotten_at IS NULL AND {where}
        ORDER BY bm25(turn_search), s.id DESC LIMIT :most""",
        {**params, "sought": sought, "most": most},
    )


def load(tx: Transaction, names: list[tuple[int, str]]) -> list[Placed]:
    """These turns, in the order given."""
    found = {
        (session, placed.turn.uid): placed
        for session in {session for session, _ in names}
        for placed in turns.named(tx, session, [uid for each, uid in names if each == session])
    }
    return [found[name] for name in names]
