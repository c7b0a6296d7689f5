"""Tools for sessions, forgetting and upkeep."""
