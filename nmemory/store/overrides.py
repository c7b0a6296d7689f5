"""What this store says of texts that another store holds too."""

from collections.abc import Iterable

from nmemory.model.fences import Fence
from nmemory.model.ids import KEY_PREFIX
from nmemory.store.fences import inside
from nmemory.store.transaction import IDS, Transaction, listed


def keys(tx: Transaction, numbers: Iterable[int]) -> dict[str, int]:
    return dict(tx.rows(f"SELECT key, id FROM capsules WHERE id IN {IDS}", listed(numbers)))


def against(tx: Transaction, wanted: Iterable[str], fence: Fence) -> dict[str, tuple[int, str]]:
    """By key, the capsule here whose forgetting or barring speaks against that text, and why.

    The capsule with the very key decides. With none, the text counts as forgotten if it was in
    any project, and as barred if it is in a project inside the fence.
    """
    where, params = inside(fence)
    rows = tx.rows(
        f"""SELECT j.value, c.key = j.value, c.id, iif(s.id IS NULL, 'tombstoned', s.barred)
        FROM json_each(:ids) j CROSS JOIN capsules c
            ON c.key > substr(j.value, 1, {KEY_PREFIX})
            AND c.key < substr(j.value, 1, {KEY_PREFIX}) || '~'
        LEFT JOIN state s ON s.id = c.id
        WHERE c.key = j.value OR s.id IS NULL OR (s.barred IS NOT NULL AND {where})
        ORDER BY 2, s.id IS NULL""",
        {**params, **listed(wanted)},
    )
    last_word = {key: (number, reason) for key, _, number, reason in rows}
    return {key: verdict for key, verdict in last_word.items() if verdict[1]}
