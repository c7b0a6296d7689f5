"""Tools that look after the store: check, consolidate and forget."""
