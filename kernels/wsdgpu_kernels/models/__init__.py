"""Applying an all-words model."""
