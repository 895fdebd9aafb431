"""Returns, schedules, episodes, multi-agent helpers and trajectories."""
