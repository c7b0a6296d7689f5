"""Notes that a team shares through git, as Markdown files in a repository's `.nmemory/`.

They never enter the user's store. Each trusted checkout has an index beside that store, which
`serving.reading` brings in step with the files before every use.
"""
