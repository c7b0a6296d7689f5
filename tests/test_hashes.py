"""The hashes that spare the hook OpenSSL must be the ones that stores already hold."""

import hashlib

import pytest

from nmemory.system.hashes import blake2b, sha256_hex


@pytest.mark.parametrize("size", [0, 64, 199_999, 200_000])
def test_small_and_large_data_hash_as_in_hashlib(size):
    data = b"\xe9" * size
    assert sha256_hex(data) == hashlib.sha256(data).hexdigest()
    assert blake2b(data).digest() == hashlib.blake2b(data).digest()
