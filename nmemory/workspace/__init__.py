"""The checkout that a call runs in: its repository, and the files that anchors cite."""
