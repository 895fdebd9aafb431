"""Checkpoints, variable files, policy files and export."""
