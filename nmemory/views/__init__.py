"""The store as Markdown, Mermaid and HTML."""
