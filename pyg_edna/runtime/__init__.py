"""Running jobs: whole writes, resuming, memory and workers."""
