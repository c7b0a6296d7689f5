"""Moves records between stores: merge, sync, dumps and backups."""
