"""Finds turns by their words. What is sought comes from the splitter, and is never syntax."""

from collections.abc import Iterable

from nmemory.model.times import timestamp
from nmemory.model.turns import Placed
from nmemory.store import turns
from nmemory.store.fences import inside
from nmemory.store.search import Choices, Filter
from nmemory.store.transaction import Transaction
from nmemory.text.stems import stem

# The end of the year 9998. No time that SQLite can compare lies much later.
_LAST_INSTANT = 253_370_764_799_000_000


def size(tx: Transaction) -> int:
    return tx.value("SELECT max(id) FROM turns") or 0


def forms(tx: Transaction, stems: Iterable[str]) -> dict[str, int]:
    """The indexed words with these stems, and how many turns hold each."""
    tx.run("CREATE VIRTUAL TABLE IF NOT EXISTS temp.spoken USING fts5vocab(main, turn_search, row)")
    sql = "SELECT term, doc FROM spoken WHERE term BETWEEN ? AND ?"
    return {
        word: holders
        for wanted in stems
        for word, holders in tx.rows(sql, _span(wanted))
        if stem(word) == wanted
    }


def best(tx: Transaction, within: Filter, choices: Choices, most: int) -> list[tuple[int, str]]:
    """The session and uid of the turns inside the view that match best by bm25."""
    where, params = inside(within.fence._replace(with_global=False))
    for name, test, bound in (("since", ">=", within.since), ("until", "<=", within.until)):
        if bound is not None:
            where += f" AND julianday(s.at) {test} julianday(:{name})"
            params[name] = timestamp(min(max(bound, 0), _LAST_INSTANT))
    return tx.rows(
        f"""SELECT s.session, s.uid FROM turn_search CROSS JOIN turns s ON s.id = turn_search.rowid
        WHERE turn_search MATCH :sought AND s.forgotten_at IS NULL AND {where}
        ORDER BY bm25(turn_search), s.id DESC LIMIT :most""",
        {**params, "sought": within.query(choices), "most": most},
    )


def load(tx: Transaction, names: list[tuple[int, str]]) -> list[Placed]:
    """These turns, in the order given."""
    found = {
        (session, placed.turn.uid): placed
        for session in {session for session, _ in names}
        for placed in turns.named(tx, session, [uid for each, uid in names if each == session])
    }
    return [found[name] for name in names]


def _span(word_stem: str) -> tuple[str, str]:
    """The first and last in the index of the words that may have a stem."""
    if len(word_stem) < 2 or not word_stem.isalpha():
        return word_stem, word_stem
    # Its last letter may not be the word's: "copi" is of "copy", and "hope" of "hoping".
    start = word_stem[:-1] if len(word_stem) > 2 and word_stem[-1] in "eil" else word_stem
    return start, start + "{"
