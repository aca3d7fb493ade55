"""Helping people to look into a model, and to choose what to label next."""
