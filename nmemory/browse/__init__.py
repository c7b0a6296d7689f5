"""Tools that show what the store holds: get, list, traverse, digest and bootstrap."""
