"""Pure functions of a string: words, stems, claims and globs."""
