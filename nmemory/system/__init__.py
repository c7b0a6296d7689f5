"""What depends on the operating system: its calls, and files that are atomic or temporary."""
