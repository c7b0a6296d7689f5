"""Snapshots in the age format, under the user's passphrase."""

from typing import Any

from nmemory.model.errors import NMemoryError

VARIABLE = "NMEMORY_SYNC_PASSPHRASE"


def encrypt(data: bytes, passphrase: str) -> bytes:
    return bytes(_library(passphrase).passphrase.encrypt(data, passphrase))


def decrypt(data: bytes, passphrase: str, shown: str) -> bytes:
    pyrage = _library(passphrase)
    try:
        return bytes(pyrage.passphrase.decrypt(data, passphrase))
    except pyrage.DecryptError as error:
        # The library has one exception. This wording means a whole header that did not unlock.
        if str(error) == "Decryption failed":
            raise NMemoryError(
                "wrong_passphrase",
                f"{VARIABLE} does not open {shown}.",
                "Nothing was changed. Use the same passphrase on every machine; to change it, "
                "delete the snapshots and sync each machine again.",
            ) from None
        message = f"{shown} is cut short or damaged ({error})."
        raise NMemoryError("invalid_dump", message, "Wait for it to arrive whole.") from None


def _library(passphrase: str) -> Any:
    if any("\ud800" <= char <= "\udfff" for char in passphrase):
        raise NMemoryError("invalid_setting", f"{VARIABLE} is not UTF-8.", "Set it again.")
    try:
        import pyrage
    except ImportError:
        raise NMemoryError(
            "missing_extra",
            f"{VARIABLE} is set, but encryption is not installed.",
            "Nothing was written. Install nMEMORY with the extra: nmemory[encrypt].",
        ) from None
    return pyrage
