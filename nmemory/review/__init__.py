"""What the owner does from the shell: the review queue, its verbs, and git-scan."""
