"""Converts a store written by the Rust nMEMORY."""

from nmemory.model.errors import NMemoryError
from nmemory.store.transaction import Transaction


def convert(tx: Transaction, path: str, writer: str) -> None:
    raise NMemoryError(
        "unsupported_store",
        f"{path} is a Rust nMEMORY store, which this version cannot convert.",
        "Point --db at a new path. The file was not changed.",
    )
