"""Provides SHA-256 and BLAKE2b without loading OpenSSL, which takes 5% of the hook's time."""

import sys
from importlib import import_module

try:
    from _blake2 import blake2b as blake2b

    _sha256 = import_module("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:
    from hashlib import blake2b as blake2b
    from hashlib import sha256 as _sha256

# From this many bytes on, OpenSSL's faster hash is worth loading.
_LARGE = 200_000


def sha256_hex(data: bytes) -> str:
    """Return the SHA-256 of some bytes, in hexadecimal."""
    sha256 = _sha256 if len(data) < _LARGE else import_module("hashlib").sha256
    return str(sha256(data).hexdigest())
