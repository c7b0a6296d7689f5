"""The lifecycle plane: sessions, forgetting and upkeep."""
