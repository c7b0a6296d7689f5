"""The programs that run agents: the settings that make them start nMEMORY, and their hooks."""
