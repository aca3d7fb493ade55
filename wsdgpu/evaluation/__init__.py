"""Scores, significance and the papers' experiments."""
