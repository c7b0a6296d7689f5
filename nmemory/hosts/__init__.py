"""The programs that run agents, and the settings that make them start nMEMORY."""
