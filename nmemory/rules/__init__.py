"""Rules files such as AGENTS.md: which of them a host loads itself, and how it gets the others."""
