"""Collects the replies to JSON-RPC batches, which protocol version 2025-03-26 alone has."""

from collections import Counter
from collections.abc import Iterable

VERSION = "2025-03-26"


class Batches:
    def __init__(self) -> None:
        # For each open batch, the ids that it still waits for and the replies that it has.
        self._open: list[tuple[Counter[int | str], list[bytes]]] = []

    def open(self, requests: Iterable[int | str], refusals: list[bytes]) -> bytes:
        """Returns what to send now: nothing, unless the batch has no request to wait for."""
        if waiting := Counter(requests):
            self._open.append((waiting, refusals))
            return b""
        return _array(refusals)

    def settle(self, request: int | str | None, reply: bytes) -> bytes:
        """What to send for this reply, which is empty if its request was cancelled."""
        for place, (waiting, replies) in enumerate(self._open):
            if request is not None and request in waiting:
                replies.append(reply)
                waiting[request] -= 1
                if not waiting[request]:
                    del waiting[request]
                return b"" if waiting else _array(self._open.pop(place)[1])
        return reply


def _array(replies: list[bytes]) -> bytes:
    members = b",".join(reply.rstrip() for reply in replies if reply)
    return b"[" + members + b"]\n" if members else b""
