"""Exports policies and modules as SavedModels, and imports modules again."""
