"""What the examples share: flags, environments, the run folder and logging."""
