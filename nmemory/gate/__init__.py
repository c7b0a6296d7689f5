"""The path of every write: its text is checked, masked, scanned, stamped and journalled."""
