"""Declares the records, ids, errors and limits. Nothing here uses a file, clock or database."""
