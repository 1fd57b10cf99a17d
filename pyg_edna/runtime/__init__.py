"""Running jobs: whole writes, resuming, memory and threads."""
