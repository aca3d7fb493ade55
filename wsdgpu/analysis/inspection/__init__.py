"""Showing what a model has learned, on a terminal and as a web page."""
