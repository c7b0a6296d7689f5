"""The code that every write goes through: it validates text, masks secrets and logs the change."""
