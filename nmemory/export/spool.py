"""Holds a long document between the read that makes it and the writes that send it."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from tempfile import SpooledTemporaryFile

_IN_MEMORY_BYTES = 16 << 20
_PIECE_BYTES = 1 << 18


class Spool:
    """A buffer for a document's lines, which hashes them and spills to a nameless file.

    So memory stays flat, and a slow reader of the output keeps no transaction open.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self.sha256 = sha256()
        self.close = self._file.close

    def add(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.sha256.update(raw := f"{line}\n".encode())
            self._file.write(raw)

    def pieces(self) -> Iterator[str]:
        """Return the text from its start, in pieces of whole lines."""
        self._file.seek(0)
        return iter(lambda: b"".join(self._file.readlines(_PIECE_BYTES)).decode(), "")
