"""Records, errors and limits. Pure: no file, clock or database."""
