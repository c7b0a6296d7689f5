"""The MCP stdio edge."""
