"""Notes that a team shares through git, as Markdown files in a repository's `.nmemory/`."""
