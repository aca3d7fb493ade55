"""Applying a model to documents and corpora."""
