"""Checkpoints, variable files and atomic writes."""
