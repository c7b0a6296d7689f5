"""Pure functions of a string: words, stems, claims, globs and front matter."""
